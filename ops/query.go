package ops

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// A Query is a function that reads a state, through [Call.State].
type Query struct {
	Function Function
	// Key and Value are what it expects of the state. Building the plan checks their types.
	Key   tuple.Schema
	Value reflect.Type
	// Scans says that it calls [State.Scan], so that a store which cannot list its keys is refused with the plan.
	Scans bool
}

// State is a state as a query sees it: as of one txid.
type State interface {
	// Get appends to values the value of each of the rows' keys, or null for a key that has none.
	Get(ctx context.Context, key []*tuple.Column, rows int, values *tuple.Column) error
	// Scan appends every key and its value, in no order.
	Scan(ctx context.Context, key []*tuple.Column, values *tuple.Column) error
}

// MapGet looks up each row's key, and appends its value as the field out, which is null for a miss.
func MapGet[K, V any](key tuple.Field[K], out tuple.Field[V]) Query {
	return get("MapGet", out, key)
}

// MapGetBy is [MapGet] for a state grouped by several fields, given in the state's order.
func MapGetBy[V any](out tuple.Field[V], key ...tuple.Ref) Query {
	query := get("MapGet", out, key...)
	if len(key) == 0 {
		query.Function.Err = errors.New("it has no key: give the key's fields, or read an ungrouped state with ops.SnapshotGet")
	}
	return query
}

// SnapshotGet appends to each row the value of an ungrouped state, as the field out. It is null until there is one.
func SnapshotGet[V any](out tuple.Field[V]) Query { return get("SnapshotGet", out) }

func get[V any](name string, out tuple.Field[V], key ...tuple.Ref) Query {
	in, err := nullable(key)
	value := out.Spec()
	value.Nullable = true
	kernel := func(ctx context.Context, call *Call) error {
		if call.Out[0] == nil {
			return nil
		}
		return call.State.Get(ctx, call.In, call.Rows, call.Out[0])
	}
	return Query{Key: in, Value: value.Type, Function: Function{
		Name: name, In: in, Out: tuple.Schema{value}, Shape: OneToOne, Borrows: true, Err: err,
		New: func() Kernel { return kernel },
	}}
}

// Entries gives, for each row, a row for each of a state's entries, in no order: the fields of its key, given in the
// state's order, and its value as the field out. It holds the whole state in memory at once, and
// fails for a state of the topology that has more than 1,000,000 keys.
func Entries[V any](out tuple.Field[V], key ...tuple.Ref) Query {
	keys, err := nullable(key)
	value := out.Spec()
	value.Nullable = false
	fields := append(slices.Clip(keys), value)
	kernel := func(ctx context.Context, call *Call) error {
		found := fields.Columns()
		if err := call.State.Scan(ctx, found[:len(keys)], found[len(keys)]); err != nil {
			return err
		}
		all := new(counting).upTo(found[len(keys)].Len())
		for row := range call.Rows {
			for i, column := range call.Out {
				if column != nil {
					column.Gather(found[i], all)
				}
			}
			for range all {
				call.From = append(call.From, int32(row))
			}
		}
		return nil
	}
	return Query{Key: keys, Value: value.Type, Scans: true, Function: Function{
		Name: "Entries", Out: fields, Shape: OneToMany, Err: err, New: func() Kernel { return kernel },
	}}
}
