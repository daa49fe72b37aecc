package ops

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/tuple"
)

// Peek shows f the field of each row, and passes the row on. It is for logs and gauges: f sees a row again when its
// batch is retried.
func Peek[T any](in tuple.Field[T], f func(T)) Function {
	return peeking("Peek", tuple.BindField(in), f, nil)
}

// PeekFunc is [Peek] over the fields that the members of the struct In name.
func PeekFunc[In any](f func(In)) Function {
	in, err := tuple.BindStruct[In]()
	return peeking("PeekFunc", in, f, err)
}

func peeking[T any](name string, in tuple.Binding[T], f func(T), err error) Function {
	return Function{Name: name, In: in.Schema(), Shape: OneToOne, Err: errors.Join(err, errIfNil(f == nil)), New: func() Kernel {
		var inputs []T
		return func(_ context.Context, call *Call) error {
			for i, row := range in.Load(call.In, call.Rows, &inputs) {
				call.Row = i
				f(row)
			}
			return nil
		}
	}}
}
