package ops

import (
	"context"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// Collect gathers a group's rows, in no order, each as the struct Row. It holds them all in memory, and in a state it
// grows without end.
func Collect[Row any](out tuple.Field[[]Row]) Combiner { return collecting("Collect", out) }

func collecting[Row any](name string, out tuple.Field[[]Row]) Combiner {
	size := sizer[Row]()
	merger := func(_ context.Context, m *Merge) error {
		values, totals := tuple.Values[[]Row](m.Values), tuple.Values[[]Row](m.Totals)
		for i, group := range m.Groups {
			for j := range values[i] {
				m.Grew += size(&values[i][j])
			}
			if totals[group] == nil {
				totals[group] = slices.Clip(values[i]) // Clipped, so that no append writes into the value's memory.
			} else {
				totals[group] = append(totals[group], values[i]...)
			}
		}
		return nil
	}
	return Combiner{Init: singletons(name, out), NewMerger: func() Merger { return merger }, ZeroIfEmpty: true}
}

// singletons turns each row into a list of one. A chunk's lists share one allocation.
func singletons[Row any](name string, out tuple.Field[[]Row]) Function {
	in, err := tuple.BindStruct[Row]()
	kernel := func(_ context.Context, call *Call) error {
		var fresh []Row
		rows, lists := in.Load(call.In, call.Rows, &fresh), tuple.Extend[[]Row](call.Out[0], call.Rows)
		for i := range lists {
			lists[i] = rows[i : i+1 : i+1]
		}
		return nil
	}
	return Function{
		Name: name, In: in.Schema(), Out: tuple.SchemaOf(out), Shape: OneToOne, Pure: true, Err: err,
		New: func() Kernel { return kernel },
	}
}
