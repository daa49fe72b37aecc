package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// Filter keeps the rows whose field passes keep. keep must have no effect but its result, since the planner may run
// it ahead of other operators.
func Filter[T any](in tuple.Field[T], keep func(T) bool) Function {
	fn := selecting("Filter", tuple.BindField(in), func(call *Call, rows []T) error {
		for i, row := range rows {
			if call.Row = i; keep(row) {
				call.From = append(call.From, int32(i))
			}
		}
		return nil
	})
	fn.Pure, fn.Err = true, errIfNil(keep == nil)
	return fn
}

// FilterFunc keeps the rows that pass keep, which reads the fields that the members of the struct In name.
func FilterFunc[In any](keep func(In) (bool, error)) Function {
	in, err := tuple.BindStruct[In]()
	fn := selecting("FilterFunc", in, func(call *Call, rows []In) error {
		for i := range rows {
			call.Row = i
			if kept, err := keep(rows[i]); err != nil {
				if err = call.failed(err); err != nil {
					return err
				}
			} else if kept {
				call.From = append(call.From, int32(i))
			}
		}
		return nil
	})
	fn.Err = errors.Join(err, errIfNil(keep == nil))
	return fn
}

func selecting[T any](name string, in tuple.Binding[T], choose func(*Call, []T) error) Function {
	return Function{Name: name, In: in.Schema(), Shape: Selects, New: func() Kernel {
		var inputs []T
		return func(_ context.Context, call *Call) error {
			return choose(call, in.Load(call.In, call.Rows, &inputs))
		}
	}}
}

// FilterNull drops the rows in which any of the fields is null.
func FilterNull(field tuple.Ref, more ...tuple.Ref) Function {
	in, err := nullable(append([]tuple.Ref{field}, more...))
	kernel := func(_ context.Context, call *Call) error {
		for i := range call.Rows {
			if !slices.ContainsFunc(call.In, func(c *tuple.Column) bool { return c.IsNull(i) }) {
				call.From = append(call.From, int32(i))
			}
		}
		return nil
	}
	return Function{Name: "FilterNull", In: in, Shape: Selects, Pure: true, Borrows: true, Err: err, New: func() Kernel { return kernel }}
}

// nullable lists fields as inputs that accept null.
func nullable(fields []tuple.Ref) (tuple.Schema, error) {
	if slices.Contains(fields, nil) {
		return nil, errors.New("one of its fields is nil")
	}
	schema := tuple.SchemaOf(fields...)
	for i := range schema {
		schema[i].Nullable = true
	}
	return schema, nil
}
