package exec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// The times that RFC 3339 can write, in Unix milliseconds. Sums of these and a duration cannot overflow.
const (
	earliestTime = -62167219200000
	latestTime   = 253402300799999
)

// eventTime is the step that notes its rows' times, and parts the late ones from the others. The watermark that it goes
// by is that after the batch before, so it needs no order within its own.
type eventTime struct {
	*function
	late    []int32
	lateTap fanout
}

func newEventTime(w *worker, n *node, next fanout) *eventTime {
	e := &eventTime{function: newFunction(w, n, next), lateTap: w.taps(n, plan.Late)}
	e.run = e.keepOnTime
	return e
}

func (e *eventTime) keepOnTime(_ context.Context, call *ops.Call) error {
	watermark, leap := e.worker.memory.clocks[eventName].before, e.node.Timing.Leap.Milliseconds()
	horizon, seen := time.Now().UnixMilli()+leap, e.worker.sighting
	for row, at := range tuple.Values[time.Time](call.In[0]) {
		if seconds := at.Unix(); seconds < earliestTime/1000 || seconds > latestTime/1000 {
			call.Row = row
			if err := call.Reject(errors.New("its time is not in the years 0 to 9999")); err != nil {
				return err
			}
			continue
		}
		t := at.UnixMilli()
		if t <= horizon {
			seen.see(t, leap)
		}
		if t >= watermark {
			call.From = append(call.From, int32(row))
		} else {
			e.late = append(e.late, int32(row))
		}
	}
	return nil
}

func (e *eventTime) push(in chunk) error {
	e.late = e.late[:0]
	if err := e.function.push(in); err != nil || len(e.late) == 0 {
		return err
	}
	m := e.worker.memory
	m.late.Add(int64(len(e.late)))
	if e.node.Timing.Late == plan.RejectLate {
		watermark := "the end of the input"
		if before := m.clocks[eventName].before; before != never {
			watermark = "the watermark, " + time.UnixMilli(before).UTC().Format(time.RFC3339Nano)
		}
		for _, row := range e.late {
			at := tuple.Values[time.Time](e.in.columns[e.places[0]])[row]
			m.addLetter(letter{e.in.whence(int(row)), fmt.Sprintf("late: %s is before %s", at.Format(time.RFC3339Nano), watermark), true})
		}
	}
	return e.send(e.late, len(e.late), e.lateTap)
}

func newProcessingTime(w *worker, n *node, next fanout) *function {
	f := newFunction(w, n, next)
	f.run = func(_ context.Context, call *ops.Call) error {
		if call.Out[0] != nil {
			now, times := time.UnixMilli(w.memory.clocks[processingName].now).UTC(), tuple.Extend[time.Time](call.Out[0], call.Rows)
			for row := range times {
				times[row] = now
			}
		}
		return nil
	}
	return f
}

func newNumber(w *worker, n *node, next fanout) *function {
	f, name := newFunction(w, n, next), clockName(n.Node)
	f.run = func(_ context.Context, call *ops.Call) error {
		counter := w.memory.clocks[name]
		if call.Out[0] != nil {
			numbers := tuple.Extend[int64](call.Out[0], call.Rows)
			for row := range numbers {
				numbers[row] = counter.after + int64(row)
			}
		}
		counter.after += int64(call.Rows)
		return nil
	}
	return f
}
