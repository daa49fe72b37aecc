package ops

import (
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
