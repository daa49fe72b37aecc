package trident

import (
	"fmt"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
)

// A WindowedStream is a stream whose key ends in a window.
type WindowedStream struct {
	grouped GroupedStream
	window  *ops.Window
	keep    time.Duration
}

// Window puts each row in its windows. The stream must have been through EventTime, ProcessingTime or Number.
func (s *Stream) Window(w ops.Window) *WindowedStream {
	at := site()
	return s.ungrouped(at).window(at, w)
}

// Window puts each row in its key's windows. The stream must have been through EventTime, ProcessingTime or Number.
func (g *GroupedStream) Window(w ops.Window) *WindowedStream { return g.window(site(), w) }

func (g *GroupedStream) window(at string, w ops.Window) *WindowedStream {
	assigned := g.use().then(&plan.Node{Op: plan.Each, Site: at, Window: &w, Overwrites: g.key.Index(string(ops.WindowStart)) < 0})
	key := append(slices.Clone(g.key), ops.WindowStart.Spec())
	return &WindowedStream{GroupedStream{assigned, key, g.site, g.err, assigned.awaitAggregate(at, "Window")}, &w, -1}
}

// KeepFor deletes a window's keys once it has closed and the watermark is that far past its end. It goes by the
// committed watermark, so an outage expires nothing. For windows by count, a millisecond stands for a row. By default
// the keys stay for ever.
func (w *WindowedStream) KeepFor(d time.Duration) *WindowedStream {
	kept := *w
	if kept.keep = d; d < 0 {
		kept.grouped.err = fmt.Errorf("KeepFor(%v): give a duration of 0 or more", d)
	}
	return &kept
}

// PersistAggregate keeps a running value for each key and window in the state, under the key's fields and
// [ops.WindowStart]. [State.Closed] has the final values. The job also keeps a state of the same name with ".index"
// added, which lists the open windows' keys.
func (w *WindowedStream) PersistAggregate(state states.Map, c ops.Combiner) *State {
	persisted := w.grouped.persist(site(), state, c)
	persisted.stream.node.Window, persisted.stream.node.Keep = w.window, w.keep
	return persisted
}
