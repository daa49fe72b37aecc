package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gotrident/go-trident/tuple"
)

// A WindowedState is a [State] whose keys end in a window.
type WindowedState interface {
	// Windows appends the start, the end and the value of each window of one row's key that starts in [from, to) and
	// has a value, in order. The key lacks the window.
	Windows(ctx context.Context, key []*tuple.Column, row int, from, to int64, starts, ends, values *tuple.Column) error
}

// WindowsGet makes a row for each window of the key that starts at or after from and before to, and has a value. It
// adds [WindowStart], [WindowEnd] and the value as out. It reads just those windows' keys, at most 100,000 of them.
func WindowsGet[T time.Time | int64, V any](from, to tuple.Field[T], out tuple.Field[V], key ...tuple.Ref) Query {
	fields, err := nullable(key)
	results := tuple.SchemaOf(WindowStart, WindowEnd, out)
	newKernel := func() Kernel {
		unread, columns := results.Columns(), make([]*tuple.Column, len(results))
		return func(ctx context.Context, call *Call) error {
			state, ok := call.State.(WindowedState)
			if !ok {
				return errors.New("the state has no windows")
			}
			for i := range columns {
				if columns[i] = call.Out[i]; columns[i] == nil {
					unread[i].Reset()
					columns[i] = unread[i]
				}
			}
			for call.Row = 0; call.Row < call.Rows; call.Row++ {
				first, last := instant[T](call.In[0], call.Row), instant[T](call.In[1], call.Row)
				if err := state.Windows(ctx, call.In[2:], call.Row, first, last, columns[0], columns[1], columns[2]); err != nil {
					if err = call.failed(err); err != nil {
						return err
					}
				}
				for len(call.From) < columns[0].Len() {
					call.From = append(call.From, int32(call.Row))
				}
			}
			return nil
		}
	}
	return Query{Key: slices.Concat(fields, results[:1]), Value: results[2].Type, Function: Function{
		Name: "WindowsGet", In: slices.Concat(tuple.SchemaOf(from, to), fields), Out: results, Borrows: true, Err: err, New: newKernel,
	}}
}

// instant is the first millisecond that is not before a row's time.
func instant[T time.Time | int64](c *tuple.Column, row int) int64 {
	if _, isTime := any(*new(T)).(time.Time); isTime {
		return tuple.Values[time.Time](c)[row].Add(time.Millisecond - 1).UnixMilli()
	}
	return tuple.Values[int64](c)[row]
}
