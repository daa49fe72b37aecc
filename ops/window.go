package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/tuple"
)

// The fields that say which window a row is of. They are Unix milliseconds, or row numbers for a window by count. A
// window holds its start and not its end. In a struct they are the members WindowStart and WindowEnd.
const (
	WindowStart tuple.Field[int64] = "window_start"
	WindowEnd   tuple.Field[int64] = "window_end"
)

// A Window divides a stream by time, in Unix milliseconds, or by row number.
type Window struct {
	// Name shows in plans, and is stored with a state, whose windows can then not change.
	Name string
	// ByCount says that it divides row numbers, and not times.
	ByCount bool
	// Gap, if positive, makes it a session window, which needs no Start or End.
	Gap int64
	// Start gives the last start of a window that is not after t. Later starts have later ends.
	Start func(t int64) int64
	End   func(start int64) int64
	// Err is a mistake in how the window was made. Building the plan reports it.
	Err error
}

// maxOverlap bounds the windows that one row is in.
const maxOverlap = 10_000

// Tumbling windows have one size, and follow each other from the Unix epoch on.
func Tumbling(size time.Duration) Window { return timed(fmt.Sprintf("tumbling %v", size), size, size) }

// Sliding windows have one size, and one starts at every multiple of slide. A row is in about size/slide of them.
func Sliding(size, slide time.Duration) Window {
	return timed(fmt.Sprintf("sliding %v every %v", size, slide), size, slide)
}

func timed(name string, size, slide time.Duration) Window {
	w := regular(name, size.Milliseconds(), slide.Milliseconds(), 0)
	if size%time.Millisecond != 0 || slide%time.Millisecond != 0 {
		w.Err = fmt.Errorf("%s is not in whole milliseconds: give a time.Duration such as 10*time.Second", name)
	}
	return w
}

// TumblingCount windows have so many rows each.
func TumblingCount(rows int64) Window {
	return counted(fmt.Sprintf("tumbling %d rows", rows), rows, rows)
}

// SlidingCount windows have so many rows each, and one ends after every slide rows. The first ones have fewer.
func SlidingCount(rows, slide int64) Window {
	return counted(fmt.Sprintf("sliding %d rows every %d", rows, slide), rows, slide)
}

func counted(name string, rows, slide int64) Window {
	w := regular(name, rows, slide, -rows)
	w.ByCount = true
	return w
}

func regular(name string, size, slide, origin int64) Window {
	w := Window{
		Name:  name,
		Start: func(t int64) int64 { return t - ((t-origin)%slide+slide)%slide },
		End:   func(start int64) int64 { return start + size },
	}
	switch {
	case size < 1 || size > 1<<53:
		w.Err = fmt.Errorf("%s: the size must be positive, and at most 2^53", name)
	case slide < 1 || size < slide:
		w.Err = fmt.Errorf("%s: the slide must be positive, and no longer than the size", name)
	case size/slide > maxOverlap:
		w.Err = fmt.Errorf("%s puts each row in more than %d windows: slide further", name, maxOverlap)
	}
	return w
}

// Session windows are a key's runs of rows that are less than gap apart. One starts at its first row, and ends gap after
// its last. A row that comes out of order can move a session's start, and can join two sessions.
func Session(gap time.Duration) Window {
	w := Window{Name: fmt.Sprintf("sessions with a gap of %v", gap), Gap: gap.Milliseconds()}
	if w.Gap < 1 || gap%time.Millisecond != 0 {
		w.Err = fmt.Errorf("%s: give a positive whole number of milliseconds", w.Name)
	}
	return w
}

// Assign is the function that makes a row for each window that a row is in, with [WindowStart]. The field at is a
// time.Time, or an int64 for a window by count. For a session the start is the row's own time.
func (w Window) Assign(at string) Function {
	f := Function{
		Name: w.Name, In: tuple.SchemaOf(tuple.Field[time.Time](at)), Out: tuple.SchemaOf(WindowStart), Pure: true, Borrows: true, Err: w.Err,
	}
	if w.ByCount {
		f.In = tuple.SchemaOf(tuple.Field[int64](at))
	}
	f.New = func() Kernel {
		a := &assigner{Window: w}
		return func(_ context.Context, call *Call) error {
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
			tuple.BindField(WindowStart).Store(call.Out, a.out)
			return nil
		}
	}
	return f
}

// An assigner remembers the windows of the last row, which are most often the next one's too.
type assigner struct {
	Window
	starts      []int64
	from, until int64 // the times that have just those windows
	out         []int64
}

func (a *assigner) assign(call *Call, row int, t int64) {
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
