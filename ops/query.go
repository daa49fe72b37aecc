package ops

import (
	"context"
	"reflect"

	"github.com/gotrident/go-trident/tuple"
)

// A Query is a function that reads a state, through [Call.State].
type Query struct {
	Function Function
	// Key and Value are what it expects of the state. Building the plan checks their types.
	Key   tuple.Schema
	Value reflect.Type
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
	return MapGetBy(out, key)
}

// MapGetBy is [MapGet] for a state grouped by several fields, given in the state's order, or by none.
func MapGetBy[V any](out tuple.Field[V], key ...tuple.Ref) Query {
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
		Name: "MapGet", In: in, Out: tuple.Schema{value}, Shape: OneToOne, Borrows: true, Err: err,
		New: func() Kernel { return kernel },
	}}
}
