package exec

import (
	"encoding"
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
	text []byte
	ends []int
	keys []string
}

func newKeyer(fields tuple.Schema) keyer {
	return keyer{columns: make([]*tuple.Column, len(fields)), bare: len(fields) == 1 && fields[0].Type.Kind() == reflect.String}
}

// forGrouping gives keys that are equal where the rows are, except for rows of which isNull is true.
func (k *keyer) forGrouping(rows int) (keys []string, bad int, err error) {
	if k.bare {
		return tuple.Values[string](k.columns[0]), 0, nil
	}
	return k.stored(rows, "")
}

func (k *keyer) isNull(row int) bool { return k.bare && k.columns[0].IsNull(row) }

// stored gives the keys as a state has them. With no columns, each is the global key.
func (k *keyer) stored(rows int, global string) (keys []string, bad int, err error) {
	k.text, k.ends, k.keys = k.text[:0], k.ends[:0], k.keys[:0]
	for row := range rows {
		if len(k.columns) == 0 {
			k.text = append(k.text, global...)
		} else if k.text, err = tuple.AppendKey(k.text, k.columns, row); err != nil {
			return nil, row, ops.Reject(err)
		}
		k.ends = append(k.ends, len(k.text))
	}
	start := 0
	for _, end := range k.ends {
		k.keys, start = append(k.keys, keytable.View(k.text[start:end])), end
	}
	return k.keys, 0, nil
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
