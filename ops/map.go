package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// Map computes the field out from the field in. f must have no effect but its result, since the planner may spare it
// rows that a later filter drops.
func Map[A, B any](in tuple.Field[A], out tuple.Field[B], f func(A) B) Function {
	fn := oneToOne("Map", tuple.BindField(in), tuple.BindField(out), func(_ context.Context, call *Call, in []A, out []B) error {
		for i, a := range in {
			call.Row = i
			out[i] = f(a)
		}
		return nil
	})
	fn.Pure, fn.Err = true, errIfNil(f == nil)
	return fn
}

// TryMap is [Map] for a function that can fail.
func TryMap[A, B any](in tuple.Field[A], out tuple.Field[B], f func(A) (B, error)) Function {
	fn := oneToOne("TryMap", tuple.BindField(in), tuple.BindField(out), tryEach(f))
	fn.Err = errIfNil(f == nil)
	return fn
}

// Func computes the members of the struct Out from the fields that the members of the struct In name.
func Func[In, Out any](f func(In) (Out, error)) Function {
	return overStructs("Func", f == nil, tryEach(f))
}

// FuncContext is [Func] for a function that takes a context, which ends when the batch or the query is given up.
func FuncContext[In, Out any](f func(context.Context, In) (Out, error)) Function {
	return overStructs("Func", f == nil, func(ctx context.Context, call *Call, in []In, out []Out) error {
		return tryEach(func(row In) (Out, error) { return f(ctx, row) })(ctx, call, in, out)
	})
}

// A mapper fills out[i] from in[i].
type mapper[A, B any] func(ctx context.Context, call *Call, in []A, out []B) error

func tryEach[A, B any](f func(A) (B, error)) mapper[A, B] {
	return func(_ context.Context, call *Call, in []A, out []B) (err error) {
		for i := range in {
			call.Row = i
			if out[i], err = f(in[i]); err != nil {
				if err = call.failed(err); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func overStructs[In, Out any](name string, isNil bool, m mapper[In, Out]) Function {
	in, inErr := tuple.BindStruct[In]()
	out, outErr := tuple.BindStruct[Out]()
	fn := oneToOne(name, in, out, m)
	fn.Err = errors.Join(inErr, outErr, errIfNil(isNil))
	return fn
}

func oneToOne[A, B any](name string, in tuple.Binding[A], out tuple.Binding[B], m mapper[A, B]) Function {
	return Function{Name: name, In: in.Schema(), Out: out.Schema(), Shape: OneToOne, New: func() Kernel {
		var inputs []A
		var results []B
		return func(ctx context.Context, call *Call) error {
			results = slices.Grow(results[:0], call.Rows)[:call.Rows]
			if err := m(ctx, call, in.Load(call.In, call.Rows, &inputs), results); err != nil {
				return err
			}
			out.Store(call.Out, results)
			return nil
		}
	}}
}
