package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/tuple"
)

// ErrOverflow is in the chain of the error for a total that does not fit its type.
var ErrOverflow = errors.New("overflow")

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Count counts the rows.
func Count(out tuple.Field[int64]) Combiner {
	return summing("Count", nil, out, func(_ *Call, ones []int64) {
		for i := range ones {
			ones[i] = 1
		}
	})
}

// Sum adds up a field. A sum that leaves the range of an integer type is an error, never a wrong total. A sum of
// floats depends in its last digits on the order of the additions, so keep money in integers.
func Sum[N Number](in, out tuple.Field[N]) Combiner {
	return summing("Sum", tuple.SchemaOf(in), out, func(call *Call, values []N) {
		copy(values, tuple.Values[N](call.In[0]))
	})
}

func summing[N Number](name string, in tuple.Schema, out tuple.Field[N], fill func(*Call, []N)) Combiner {
	kernel := func(_ context.Context, call *Call) error {
		fill(call, tuple.Extend[N](call.Out[0], call.Rows))
		return nil
	}
	return Combiner{
		Init: Function{
			Name: name, In: in, Out: tuple.SchemaOf(out), Shape: OneToOne, Pure: true, Borrows: true,
			New: func() Kernel { return kernel },
		},
		NewMerger:   func() Merger { return add[N] },
		ZeroIfEmpty: true,
	}
}

func add[N Number](_ context.Context, m *Merge) error {
	values, totals := tuple.Values[N](m.Values)[:len(m.Groups)], tuple.Values[N](m.Totals)
	for i, group := range m.Groups {
		total, value := totals[group], values[i]
		sum := total + value
		if sum < total && value > 0 || sum > total && value < 0 {
			m.Row = i
			return fmt.Errorf("%w: %v + %v does not fit in %T", ErrOverflow, total, value, sum)
		}
		totals[group] = sum
	}
	return nil
}
