package ops

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/tuple"
)

// StaticMap is a state that holds a copy of entries. K is the type of the key's only field, or a struct with a member
// for each of its fields. A key with a null in it is a miss. All workers share the values, so no function may change
// what one points to.
func StaticMap[K comparable, V any](name string, entries map[K]V) Static {
	static, binding := newStatic[K, V](name)
	if static.Err != nil {
		return static
	}
	keys, table := make([]K, 0, len(entries)), &staticTable[V]{ids: keytable.New(), keys: static.Key.Columns()}
	for key, value := range entries {
		keys, table.values = append(keys, key), append(table.values, value)
	}
	binding.Store(table.keys, keys)
	var texts keyTexts
	texts.open(table.keys)
	for row, key := range keys {
		text, _, err := texts.at(row)
		if err == nil && int(table.ids.Add(text)) != row {
			err = errors.New("another key has the same fields")
		}
		if err != nil {
			static.Err = fmt.Errorf("its key %v: %w", key, err)
			return static
		}
	}
	static.New = func() State { return &mapView[V]{staticTable: table} }
	return static
}

func newStatic[K comparable, V any](name string) (Static, tuple.Binding[K]) {
	binding, err := tuple.BindKey[K]()
	static := Static{Name: name, Key: binding.Schema(), Value: reflect.TypeFor[V](), Err: err}
	if static.Value.Kind() == reflect.Pointer {
		static.Err = errors.Join(err, fmt.Errorf("its values are pointers: make them %v, and leave out the keys that have none", static.Value.Elem()))
	}
	return static, binding
}

// A staticTable is never written once it is made. A key's id is its row in keys and values.
type staticTable[V any] struct {
	ids    *keytable.Table
	keys   []*tuple.Column
	values []V
}

type mapView[V any] struct {
	*staticTable[V]
	texts keyTexts
}

func (v *mapView[V]) Get(_ context.Context, key []*tuple.Column, rows int, values *tuple.Column) error {
	first := values.Len()
	found := tuple.Extend[V](values, rows)
	v.texts.open(key)
	for row := range found {
		text, ok, err := v.texts.at(row)
		if err != nil {
			return err
		}
		if id := v.ids.Find(text); ok && id >= 0 {
			found[row] = v.values[id]
		} else {
			values.SetNull(first + row)
		}
	}
	return nil
}

func (v *mapView[V]) Scan(_ context.Context, key []*tuple.Column, values *tuple.Column) error {
	all := new(counting).upTo(len(v.values))
	for i, column := range key {
		column.Gather(v.keys[i], all)
	}
	copy(tuple.Extend[V](values, len(all)), v.values)
	return nil
}

// keyTexts gives a text for each row of a key's columns, equal where the rows are.
type keyTexts struct {
	columns []*tuple.Column
	bare    []string // the column, if the key is one string
	text    []byte
}

func (k *keyTexts) open(columns []*tuple.Column) {
	if k.columns, k.bare = columns, nil; len(columns) == 1 && columns[0].Type().Kind() == reflect.String {
		k.bare = tuple.Values[string](columns[0])
	}
}

// at gives a text that lasts until the next call. A key with a null in it has none.
func (k *keyTexts) at(row int) (text string, ok bool, err error) {
	for _, column := range k.columns {
		if column.IsNull(row) {
			return "", false, nil
		}
	}
	if k.bare != nil {
		return k.bare[row], true, nil
	}
	if k.text, err = tuple.AppendKey(k.text[:0], k.columns, row); err != nil {
		return "", false, Reject(err)
	}
	return keytable.View(k.text), true, nil
}
