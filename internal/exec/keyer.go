package exec

import (
	"encoding"
	"encoding/binary"
	"iter"
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A keyer turns the rows of its columns into keys, which last until its next call.
type keyer struct {
	columns []*tuple.Column
	// bare says that the key is one string, which can be grouped as it is.
	bare bool
	// packed has the fields of a key that is made of strings and whole numbers alone.
	packed []packedField
	text   []byte
	ends   []int
	keys   []string
}

// A packedField has one of its slices set.
type packedField struct {
	texts  []string
	int64s []int64
	ints   []int
}

func newKeyer(fields tuple.Schema) keyer {
	k := keyer{columns: make([]*tuple.Column, len(fields)), bare: len(fields) == 1 && fields[0].Type.Kind() == reflect.String}
	if !k.bare && !slices.ContainsFunc(fields, func(field tuple.Spec) bool {
		return !slices.Contains([]reflect.Kind{reflect.String, reflect.Int64, reflect.Int}, field.Type.Kind())
	}) {
		k.packed = make([]packedField, len(fields))
	}
	return k
}

// forGrouping gives keys that are equal where the rows are, except for rows of which isNull is true.
func (k *keyer) forGrouping(rows int) (keys []string, bad int, err error) {
	if k.bare {
		return tuple.Values[string](k.columns[0]), 0, nil
	}
	return k.stored(rows, "")
}

// forTable is forGrouping for keys that never leave the process, and so need not be text.
func (k *keyer) forTable(rows int) (keys []string, bad int, err error) {
	if len(k.packed) == 0 {
		return k.forGrouping(rows)
	}
	for i, column := range k.columns {
		switch column.Type().Kind() {
		case reflect.String:
			k.packed[i].texts = tuple.Values[string](column)
		case reflect.Int64:
			k.packed[i].int64s = tuple.Values[int64](column)
		default:
			k.packed[i].ints = tuple.Values[int](column)
		}
	}
	text := k.text[:0]
	k.ends = k.ends[:0]
	for row := range rows {
		for i := range k.packed {
			switch field := &k.packed[i]; {
			case k.columns[i].IsNull(row):
				text = append(text, 0x80, 0) // No number is written so.
			case field.texts != nil:
				text = append(binary.AppendUvarint(text, uint64(len(field.texts[row]))), field.texts[row]...)
			case field.int64s != nil:
				text = binary.AppendVarint(text, field.int64s[row])
			default:
				text = binary.AppendVarint(text, int64(field.ints[row]))
			}
		}
		k.ends = append(k.ends, len(text))
	}
	k.text = text
	return k.cut(), 0, nil
}

func (k *keyer) isNull(row int) bool { return k.bare && k.columns[0].IsNull(row) }

// stored gives the keys as a state has them. With no columns, each is the global key.
func (k *keyer) stored(rows int, global string) (keys []string, bad int, err error) {
	k.text, k.ends = k.text[:0], k.ends[:0]
	for row := range rows {
		if len(k.columns) == 0 {
			k.text = append(k.text, global...)
		} else if k.text, err = tuple.AppendKey(k.text, k.columns, row); err != nil {
			return nil, row, ops.Reject(err)
		}
		k.ends = append(k.ends, len(k.text))
	}
	return k.cut(), 0, nil
}

func (k *keyer) cut() []string {
	start := 0
	k.keys = k.keys[:0]
	for _, end := range k.ends {
		k.keys, start = append(k.keys, keytable.View(k.text[start:end])), end
	}
	return k.keys
}

// A keyCheck finds the rows whose key has no text, such as a time past the year 9999. It has work only for a key with a
// type that marshals itself.
type keyCheck struct {
	places  []int
	columns []*tuple.Column
	text    []byte
}

func newKeyCheck(schema, key tuple.Schema) keyCheck {
	marshals := func(field tuple.Spec) bool {
		return reflect.PointerTo(field.Type).Implements(reflect.TypeFor[encoding.TextMarshaler]())
	}
	places := placesIn(schema, key)
	if !slices.ContainsFunc(key, marshals) || slices.Contains(places, -1) {
		return keyCheck{}
	}
	return keyCheck{places: places, columns: make([]*tuple.Column, len(key))}
}

func (k *keyCheck) faults(c chunk) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		c.pick(k.columns, k.places)
		for row := 0; row < c.rows && len(k.places) > 0; row++ {
			var err error
			if k.text, err = tuple.AppendKey(k.text[:0], k.columns, row); err != nil && !yield(row, ops.Reject(err)) {
				return
			}
		}
	}
}
