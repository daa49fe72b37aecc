// Package accumulate makes combiners of values that take others in, as sketches and decimals do.
package accumulate

import (
	"context"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// Combiner is for a V whose zero value stands for no rows. add merges a value into a total, which must not then share
// memory that either may change, and returns about the bytes that the total gained.
func Combiner[V any](init ops.Function, add func(total, value *V) (grew int, err error)) ops.Combiner {
	merger := func(_ context.Context, m *ops.Merge) error {
		values, totals := tuple.Values[V](m.Values), tuple.Values[V](m.Totals)
		for i, group := range m.Groups {
			m.Row = i
			grew, err := add(&totals[group], &values[i])
			if err != nil {
				return err
			}
			m.Grew += grew
		}
		return nil
	}
	return ops.Combiner{Init: init, NewMerger: func() ops.Merger { return merger }, ZeroIfEmpty: true}
}
