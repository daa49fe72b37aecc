package plan

import (
	"context"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// assign is the function that makes a row for each window that a row is in, with [ops.WindowStart]. The field at is a
// time.Time, or an int64 for a window by count. For a session the start is the row's own time.
func assign(w ops.Window, at string) ops.Function {
	f := ops.Function{
		Name: w.Name, In: tuple.SchemaOf(tuple.Field[time.Time](at)), Out: tuple.SchemaOf(ops.WindowStart), Pure: true, Borrows: true, Err: w.Err,
	}
	if w.ByCount {
		f.In = tuple.SchemaOf(tuple.Field[int64](at))
	}
	f.New = func() ops.Kernel {
		a := &assigner{Window: w}
		return func(_ context.Context, call *ops.Call) error {
			a.out = a.out[:0]
			if w.ByCount {
				for row, n := range tuple.Values[int64](call.In[0]) {
					a.assign(call, row, n)
				}
			} else {
				for row, t := range tuple.Values[time.Time](call.In[0]) {
					a.assign(call, row, t.UnixMilli())
				}
			}
			tuple.BindField(ops.WindowStart).Store(call.Out, a.out)
			return nil
		}
	}
	return f
}

// An assigner remembers the windows of the last row, which are most often the next one's too.
type assigner struct {
	ops.Window
	starts      []int64
	from, until int64 // the times that have just those windows
	out         []int64
}

func (a *assigner) assign(call *ops.Call, row int, t int64) {
	if t < a.from || t >= a.until {
		a.find(t)
	}
	for _, start := range a.starts {
		a.out, call.From = append(a.out, start), append(call.From, int32(row))
	}
}

func (a *assigner) find(t int64) {
	if a.Gap > 0 {
		a.starts, a.from, a.until = append(a.starts[:0], t), t, t+1
		return
	}
	latest := a.Start(t)
	a.starts, a.from, a.until = a.starts[:0], latest, a.End(latest)
	for start := latest; ; start = a.Start(start - 1) {
		end := a.End(start)
		if end <= t {
			a.from = max(a.from, end)
			break
		}
		a.starts, a.until = append(a.starts, start), min(a.until, end)
	}
	if a.Start(a.until-1) != latest {
		a.until = t + 1 // Another window starts first, at a time that Start cannot tell.
	}
}
