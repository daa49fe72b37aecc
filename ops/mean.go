package ops

import (
	"context"
	"fmt"
	"math"

	"github.com/gotrident/go-trident/tuple"
)

// An Average is a mean in a form that can take more values.
type Average[N Number] struct {
	Sum   N     `json:"sum"`
	Count int64 `json:"count"`
}

// Mean is the sum over the count. That of no values is NaN.
func (a Average[N]) Mean() float64 { return float64(a.Sum) / float64(a.Count) }

// Mean averages a field. A sum that leaves the range of the field's type is an error, never a wrong mean.
func Mean[N Number](in tuple.Field[N], out tuple.Field[Average[N]]) Combiner {
	init := oneToOne("Mean", tuple.BindField(in), tuple.BindField(out), func(_ context.Context, _ *Call, in []N, out []Average[N]) error {
		for i, n := range in {
			out[i] = Average[N]{n, 1}
		}
		return nil
	})
	init.Pure, init.Borrows = true, true
	return combining(init, func(a, b Average[N]) (Average[N], error) {
		sum := Average[N]{a.Sum + b.Sum, a.Count + b.Count}
		switch {
		case sum.Sum < a.Sum && b.Sum > 0, sum.Sum > a.Sum && b.Sum < 0, math.IsInf(float64(sum.Sum), 0):
			return a, fmt.Errorf("%w: %v + %v does not fit in %T", ErrOverflow, a.Sum, b.Sum, sum.Sum)
		case sum.Count < a.Count:
			return a, fmt.Errorf("%w: a count of %d + %d does not fit in int64", ErrOverflow, a.Count, b.Count)
		}
		return sum, nil
	})
}
