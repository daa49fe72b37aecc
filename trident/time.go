package trident

import (
	"cmp"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A TimedStream is a stream with event time. One of its methods must say what becomes of its late records.
type TimedStream struct{ stream *Stream }

// A TimeOption changes how a stream moves the watermark.
type TimeOption func(*timing)

type timing plan.Timing

// IdleAfter sets how long a partition that has been read to its end must stay empty before it stops holding the
// watermark back. The default is 10 s.
func IdleAfter(d time.Duration) TimeOption { return func(t *timing) { t.Idle = d } }

// MaxLeap sets how far a time may lie ahead of both its neighbours in its partition, or of the wall clock, and still
// move the watermark. A record further ahead is counted all the same. The default is the lateness, and at least 1 minute.
func MaxLeap(d time.Duration) TimeOption { return func(t *timing) { t.Leap = d } }

// CloseAtEnd closes every window once all timed streams have ended, as a file does. Every later record of the same
// job is then late. By default the windows stay open for the next run.
func CloseAtEnd() TimeOption { return func(t *timing) { t.CloseAtEnd = true } }

// EventTime makes the field the time of the stream's records, for Window and Dedupe.
//
// The topology has one watermark: the least, over the partitions of its timed streams, of the latest time seen less
// the lateness. It moves between batches, and is stored with each. A record whose time is before it is late, and a
// window whose end it has reached is closed.
func (s *Stream) EventTime(at Field[time.Time], lateness time.Duration, options ...TimeOption) *TimedStream {
	n := &plan.Node{
		Op: plan.EventTime, Site: site(), Timing: plan.Timing{Lateness: lateness, Idle: 10 * time.Second, Leap: max(lateness, time.Minute)},
		Function: ops.Function{Name: "EventTime", In: tuple.SchemaOf(at), Shape: ops.Selects, Borrows: true},
	}
	for _, option := range options {
		if option != nil {
			option((*timing)(&n.Timing))
		}
	}
	if least := min(lateness, n.Timing.Idle, n.Timing.Leap); least < 0 {
		n.Err = fmt.Errorf("EventTime was given %v: no duration may be negative", least)
	}
	return &TimedStream{s.then(n)}
}

// DropLate gives the records that are on time. Late ones are only counted.
func (t *TimedStream) DropLate() *Stream { return t.choose(plan.DropLate) }

// RejectLate gives the records that are on time. Late ones go to the topology's [Topology.DeadLetters].
func (t *TimedStream) RejectLate() *Stream { return t.choose(plan.RejectLate) }

// SplitLate gives the records that are on time, and the late ones.
func (t *TimedStream) SplitLate() (onTime, late *Stream) {
	return t.choose(plan.TapLate), t.stream.then(&plan.Node{Op: plan.Tap, Site: site(), Port: plan.Late})
}

func (t *TimedStream) choose(policy plan.LatePolicy) *Stream {
	n := t.stream.node
	if n.Timing.Late = cmp.Or(n.Timing.Late, policy); n.Timing.Late != policy {
		n.Err = fmt.Errorf("the late records of %q have two fates: call one of DropLate, SplitLate and RejectLate", n.TimeField().Name)
	}
	return t.stream
}

// ProcessingTime adds the time at which the row's batch began, and makes that its time for Window and Dedupe. It never
// goes back, so no record is late. Windows close by the wall clock, also while no records come.
func (s *Stream) ProcessingTime(at Field[time.Time]) *Stream {
	f := ops.Function{Name: "ProcessingTime", Out: tuple.SchemaOf(at), Shape: ops.OneToOne}
	return s.then(&plan.Node{Op: plan.ProcessingTime, Site: site(), Function: f})
}

// Number gives the rows the numbers 0, 1, 2 and so on, with no gap or repeat across batches and restarts, for windows
// by count. The counter is stored under the name. Within a batch the order is that of the workers, not of the input.
func (s *Stream) Number(counter string, number Field[int64]) *Stream {
	f := ops.Function{Name: "Number", Out: tuple.SchemaOf(number), Shape: ops.OneToOne}
	return s.then(&plan.Node{Op: plan.Number, Site: site(), Name: counter, Function: f})
}

// Dedupe keeps one record of those that agree in the id's fields, in the same commit as all that follows. The stream
// must have a time. An id stays in the state until the watermark is more than within past its time, so with 0 it drops
// every copy that has the same time. A null in the id is a bad record.
func (s *Stream) Dedupe(seen states.Map, within time.Duration, id tuple.Ref, more ...tuple.Ref) *Stream {
	key, err := schemaOf(append([]tuple.Ref{id}, more...))
	return s.then(&plan.Node{Op: plan.Dedupe, Site: site(), State: seen, Keep: within, Fields: key, Err: err})
}
