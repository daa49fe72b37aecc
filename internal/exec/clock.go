package exec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
)

// The clocks are stored among the positions, under these names.
const (
	eventName      = "event"
	processingName = "processing"
	counterPrefix  = "counter:"
	dueName        = "due"
	sendersName    = "senders"
)

func clockName(n *plan.Node) string {
	switch n.Op {
	case plan.EventTime:
		return eventName
	case plan.ProcessingTime:
		return processingName
	}
	return counterPrefix + n.Name
}

// A reading is a clock as one batch sees it, in milliseconds or rows.
type reading struct {
	// Rows before before are late, and windows that end by after close. Both are never once event time has ended.
	before, after int64
	// committed is the watermark of the batch before, which expiry goes by.
	committed int64
	// now is the time of the batch's rows, for processing time.
	now int64
	due due
}

// due is when a clock's indexes next have work.
type due struct {
	Close  int64 `json:"close"`
	Expire int64 `json:"expire"`
}

func newReading(committed int64) *reading {
	return &reading{before: committed, after: committed, committed: committed, due: due{never, never}}
}

type processingClock struct {
	Now       int64 `json:"now"`
	Watermark int64 `json:"watermark"`
}

// clocks are a term's. Like the positions, they run ahead of the log, and a failure takes them back to it.
type clocks struct {
	used bool
	// These pass from batch to batch in the parallel phase.
	event      eventClock
	processing processingClock
	senders    []int64 // the watermark of each lane that sends to this one
	// These belong to the ordered phase. stored has every clock as of the last commit, also those no longer in the plan.
	stored   spouts.Positions
	counters map[string]int64
	due      map[string]due
}

func loadClocks(p *program, stored spouts.Positions) (*clocks, error) {
	c := &clocks{
		used: p.has(plan.EventTime, plan.ProcessingTime, plan.Number) || p.lane.carried() != "", stored: spouts.Positions{}, counters: map[string]int64{},
		event: eventClock{Watermark: math.MinInt64},
	}
	maps.Copy(c.stored, stored)
	errs := []error{c.adopt(stored), loadClock(stored, dueName, &c.due)}
	if p.lane.carried() != "" {
		c.senders = slices.Repeat([]int64{noMark}, p.lane.senders)
		if errs = append(errs, loadClock(stored, sendersName, &c.senders)); len(c.senders) != p.lane.senders {
			errs = append(errs, fmt.Errorf("%w: the log has the watermarks of %d senders, and the layout has %d", ledger.ErrIncompatible, len(c.senders), p.lane.senders))
		}
	}
	for _, n := range p.all(plan.Number) {
		var next int64
		errs = append(errs, loadClock(stored, clockName(n.Node), &next))
		c.counters[clockName(n.Node)] = next
	}
	return c, errors.Join(errs...)
}

// adopt sets the clocks of the parallel phase.
func (c *clocks) adopt(stored spouts.Positions) error {
	if stored[eventName] != nil {
		c.event = eventClock{}
	}
	return errors.Join(loadClock(stored, eventName, &c.event), loadClock(stored, processingName, &c.processing))
}

func loadClock[T any](stored spouts.Positions, name string, clock *T) error {
	if data := stored[name]; data != nil {
		if err := json.Unmarshal(data, clock); err != nil {
			return fmt.Errorf("%w: the log's clock %q: %w", ledger.ErrIncompatible, name, err)
		}
	}
	return nil
}

// startClocks gives a batch that begins its readings. A whole replay then gets the clocks that its first try ended
// with, so that it closes the same windows.
func (t *term) startClocks(b *batch) error {
	c := t.clocks
	if !c.used {
		return nil
	}
	event, processing := newReading(c.event.Watermark), newReading(c.processing.Watermark)
	event.before = c.event.bound()
	b.memory.clocks[eventName], b.memory.clocks[processingName] = event, processing
	c.processing.Now = max(time.Now().UnixMilli(), c.processing.Watermark)
	var err error
	if logged := b.open[ledger.Clocks]; logged != nil && !b.partial {
		b.timeIsFixed, err = true, c.adopt(logged)
	}
	processing.now = c.processing.Now
	return err
}

// advanceClocks follows the batch's last piece.
func (t *term) advanceClocks(b *batch) {
	c := t.clocks
	if !c.used {
		return
	}
	carried := t.program.lane.carried()
	if !b.timeIsFixed {
		if t.advanceEventTime(b); carried != processingName {
			c.processing.Watermark = max(time.Now().UnixMilli(), c.processing.Now)
		}
	}
	after := spouts.Positions{}
	if carried != "" {
		c.follow(carried, b.memory.marks)
		after[sendersName] = mustJSON(c.senders)
	}
	b.memory.clocks[eventName].after, b.memory.clocks[processingName].after = c.event.bound(), c.processing.Watermark
	if c.event.Watermark > math.MinInt64 {
		b.watermark = time.UnixMilli(c.event.Watermark).UTC()
	}
	if t.program.has(plan.EventTime) || carried == eventName {
		after[eventName] = mustJSON(c.event)
	}
	if t.program.has(plan.ProcessingTime) || carried == processingName {
		after[processingName] = mustJSON(c.processing)
	}
	if b.positions[ledger.Clocks] = after; b.open != nil {
		b.open = maps.Clone(b.open)
		b.open[ledger.Clocks] = after
		t.history.remember(b.txid, b.open)
	}
}

// follow moves a clock as far as the slowest sender's. No sender has a row before its own watermark, and each sends that
// behind the rows of its batch, so no row comes for a window that has closed here.
func (c *clocks) follow(clock string, heard []header) {
	for _, h := range heard {
		c.senders[h.sender] = max(c.senders[h.sender], h.mark)
	}
	switch least := slices.Min(c.senders); {
	case clock == processingName:
		c.processing.Watermark = max(c.processing.Watermark, least)
	case least == never:
		c.event.Ended = true
	default:
		c.event.Watermark = max(c.event.Watermark, least)
	}
}

// startCounters begins the ordered phase.
func (c *clocks) startCounters(m *memory) {
	for name, next := range c.counters {
		m.clocks[name] = newReading(next)
	}
}

// record ends the ordered phase, by putting every clock among the batch's positions.
func (c *clocks) record(b *batch) {
	c.stored = maps.Clone(c.stored)
	maps.Copy(c.stored, b.positions[ledger.Clocks])
	c.due = map[string]due{}
	for name, r := range b.memory.clocks {
		if _, counts := c.counters[name]; counts {
			c.counters[name], c.stored[name] = r.after, mustJSON(r.after)
		}
		if r.due != (due{never, never}) {
			c.due[name] = r.due
		}
	}
	if delete(c.stored, dueName); len(c.due) > 0 {
		c.stored[dueName] = mustJSON(c.due)
	}
	if len(c.stored) > 0 {
		b.positions[ledger.Clocks] = c.stored
	}
}

// watchEvery is how often a job with no input looks whether partitions have turned idle.
const watchEvery = 250 * time.Millisecond

// sendTimeEvery is how often a lane with no input sends its processing time on.
const sendTimeEvery = time.Second

// nextTick says how long to wait before asking again whether a batch with no input has work: a window to close, keys
// to expire, or a watermark to send. That is 0 if it has now, and negative if only input can give it any. No batch may be open before it.
func (t *term) nextTick() time.Duration {
	event, pulse := t.withWatermark(t.clocks.event)
	var waits []time.Duration
	lane := t.program.lane
	if pulse != nil {
		lane.pulses.rests(lane.String(), *pulse)
		waits = append(waits, watchEvery)
	}
	if event.Ended != t.clocks.event.Ended {
		return 0
	}
	for _, n := range t.program.all(plan.Send) {
		switch {
		case n.Carries == nil || clockName(n.Carries) == lane.carried():
		case n.Carries.Op == plan.ProcessingTime && lane.lasts():
			waits = append(waits, max(0, time.Until(time.UnixMilli(t.clocks.processing.Watermark).Add(sendTimeEvery))))
		case event.Watermark > t.clocks.event.Watermark:
			return 0
		}
	}
	for name, d := range t.clocks.due {
		switch next := min(d.Close, d.Expire); name {
		case eventName:
			if next <= event.Watermark || event.Ended && d.Close != never {
				return 0
			}
			if slices.ContainsFunc(t.streams, func(s *stream) bool { return s.timing != nil && s.watched }) {
				waits = append(waits, watchEvery)
			}
		case processingName:
			if next <= t.clocks.processing.Watermark {
				return 0
			}
			if lane.carried() != processingName {
				waits = append(waits, max(0, time.Until(time.UnixMilli(next))))
			}
		default:
			if next <= t.clocks.counters[name] {
				return 0
			}
		}
	}
	if len(waits) == 0 {
		return -1
	}
	return slices.Min(waits)
}
