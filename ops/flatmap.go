package ops

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/tuple"
)

// FlatMap makes a row for each value that f returns, with that value as the field out. None drops the row.
func FlatMap[A, B any](in tuple.Field[A], out tuple.Field[B], f func(A) []B) Function {
	fn := oneToMany("FlatMap", tuple.BindField(in), tuple.BindField(out), func(_ context.Context, a A, emit func(B)) error {
		for _, b := range f(a) {
			emit(b)
		}
		return nil
	})
	fn.Err = errIfNil(f == nil)
	return fn
}

// FlatFunc makes a row for each struct that f emits. If f then fails, none of them counts.
func FlatFunc[In, Out any](f func(ctx context.Context, in In, emit func(Out)) error) Function {
	in, inErr := tuple.BindStruct[In]()
	out, outErr := tuple.BindStruct[Out]()
	fn := oneToMany("FlatFunc", in, out, f)
	fn.Err = errors.Join(inErr, outErr, errIfNil(f == nil))
	return fn
}

func oneToMany[A, B any](name string, in tuple.Binding[A], out tuple.Binding[B], f func(context.Context, A, func(B)) error) Function {
	return Function{Name: name, In: in.Schema(), Out: out.Schema(), Shape: OneToMany, New: func() Kernel {
		var inputs []A
		var results []B
		emit := func(b B) { results = append(results, b) }
		return func(ctx context.Context, call *Call) error {
			results = results[:0]
			for i, a := range in.Load(call.In, call.Rows, &inputs) {
				call.Row = i
				if err := f(ctx, a, emit); err != nil {
					results = results[:len(call.From)]
					if err = call.failed(err); err != nil {
						return err
					}
				}
				for len(call.From) < len(results) {
					call.From = append(call.From, int32(i))
				}
			}
			out.Store(call.Out, results)
			return nil
		}
	}}
}
