package ops

import (
	"context"

	"github.com/gotrident/go-trident/tuple"
)

// completing makes the Complete of the combiner with that Init. f gets each group's value, or nil for the null of an
// empty batch. An error is never put down to a bad record that may be skipped, since the whole group would go with it.
func completing[V, Out any](init Function, out tuple.Binding[Out], f func(value *V, emit func(Out)) error) Function {
	in := init.Out[0]
	in.Nullable = true
	return Function{Name: init.Name, In: tuple.Schema{in}, Out: out.Schema(), Shape: OneToMany, New: func() Kernel {
		var results []Out
		emit := func(row Out) { results = append(results, row) }
		return func(_ context.Context, call *Call) error {
			results = results[:0]
			values := tuple.Values[V](call.In[0])
			for i := range call.Rows {
				value := &values[i]
				if call.Row = i; call.In[0].IsNull(i) {
					value = nil
				}
				if err := f(value, emit); err != nil {
					return err
				}
				for len(call.From) < len(results) {
					call.From = append(call.From, int32(i))
				}
			}
			out.Store(call.Out, results)
			clear(results)
			return nil
		}
	}}
}

// orNone is the list, or none for the null of an empty batch.
func orNone[Row any](list *[]Row) []Row {
	if list == nil {
		return nil
	}
	return *list
}
