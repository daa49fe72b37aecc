package exec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
)

// A crew is the lanes that one member runs. It is used from the member's goroutine.
type crew struct {
	*Engine
	signal func()
	hands  map[string]*hand // by the lane's name
	// pulses is that of the last layout to have had a lane here, and pulsing trades them.
	pulses  *pulses
	pulsing *errand
}

// A hand is one run of a lane. It stays after its end for as long as the lane must not be run again.
type hand struct {
	*errand
	at        ledger.Place
	dismissed bool
	judged    bool
	// again is when a lane that was taken from us may be taken back. By then we know whether it is still ours.
	again time.Time
}

const retakeAfter = 1500 * time.Millisecond

func newCrew(e *Engine, signal func()) *crew {
	return &crew{Engine: e, signal: signal, hands: map[string]*hand{}}
}

// assign starts the lanes that do not run, and stops all others.
func (c *crew) assign(ctx context.Context, y *ledger.Layout, lanes []groups.Lane) {
	wanted := map[string]ledger.Place{}
	for _, lane := range lanes {
		if at, known := placeOf(y, lane); known {
			wanted[at.String()] = at
		}
	}
	for name, h := range c.hands {
		if at, ok := wanted[name]; !ok || at.Layout.ID != h.at.Layout.ID {
			h.dismissed = true
			h.cancel()
		}
		if h.judged && (h.dismissed || !h.again.IsZero() && time.Now().After(h.again)) {
			h.cancel()
			delete(c.hands, name)
			c.monitor.forget(name)
		}
	}
	for name, at := range wanted {
		if c.hands[name] == nil {
			lane := c.division.share(at, c.division.segment(y.Inputs[at.Input].Name), false)
			if lane.segment.Has(plan.EventTime) {
				lane.pulses = c.pulsesOf(ctx, y)
			}
			c.hands[name] = &hand{at: at, errand: startErrand(ctx, c.signal, func(ctx context.Context) error { return c.runLane(ctx, lane) })}
		}
	}
}

func (c *crew) pulsesOf(ctx context.Context, y *ledger.Layout) *pulses {
	if c.pulses != nil && c.pulses.layout.ID == y.ID {
		return c.pulses
	}
	c.pulsing.stop()
	p := &pulses{layout: y, own: map[string]ledger.Pulse{}}
	for i, input := range y.Inputs {
		if c.division.segment(input.Name).Has(plan.EventTime) {
			for _, at := range y.Places(i) {
				p.lanes = append(p.lanes, at.String())
			}
		}
	}
	c.pulses, c.pulsing = p, startErrand(ctx, func() {}, func(ctx context.Context) error { p.keep(ctx, c.home); return nil })
	return p
}

func (c *crew) runLane(ctx context.Context, lane *share) error {
	e, err := c.engineOf(lane)
	if err != nil {
		return err
	}
	if lane.pulses != nil {
		defer lane.pulses.leave(lane.String())
	}
	r := &runner{Engine: e, ledger: ledger.New(e.ledgerConfig(lane.Place, lane.segment.Log))}
	defer r.ledger.Close()
	return r.run(ctx)
}

// engineOf makes an engine for one lane. A copy may come to hold every lane of an input, so they divide the workers and
// the bytes of a batch.
func (e *Engine) engineOf(lane *share) (*Engine, error) {
	cfg, lanes := e.cfg, len(lane.Layout.Inputs[lane.Input].Partitions)
	cfg.Logger = cfg.Logger.With("lane", lane.String())
	cfg.Workers, cfg.BatchBytes = (cfg.Workers-1)/lanes+1, max(1, cfg.BatchBytes/min(lanes, 8))
	if lane.spout != nil {
		cfg.Workers = 1 // Its rows reach their state with no shuffle.
	}
	prog, err := compile(e.division.plan, cfg.Workers, lane)
	return &Engine{
		cfg: cfg, name: e.name, member: e.member, program: prog, monitor: e.monitor, committed: e.committed, writing: semaphore.NewWeighted(everyone),
	}, err
}

// reap gives the lanes that have ended and have not been judged.
func (c *crew) reap() (ended []*hand) {
	for _, h := range c.hands {
		if !h.judged && h.ended() {
			ended = append(ended, h)
		}
	}
	return ended
}

// judge returns the fault of a lane that must end the job. None does if its layout has been given up.
func (c *crew) judge(ended []*hand, now *ledger.Layout) error {
	for _, h := range ended {
		switch h.judged = true; {
		case h.err == nil || now.Moving || now.ID != h.at.Layout.ID:
		case errors.Is(h.err, ledger.ErrClosed):
			return errLayoutBehind
		case errors.Is(h.err, ledger.ErrReplaced):
			h.again = time.Now().Add(retakeAfter)
		default:
			return fmt.Errorf("lane %s: %w", h.at, h.err)
		}
	}
	return nil
}

// stop ends all lanes, and returns the first fault of those that it ended.
func (c *crew) stop() (first error) {
	running := map[string]*hand{}
	for name, h := range c.hands {
		if !h.ended() {
			running[name] = h
		}
		h.cancel()
	}
	for name, h := range running {
		if h.stop(); first == nil && h.err != nil && !errors.Is(h.err, ledger.ErrReplaced) {
			first = fmt.Errorf("lane %s: %w", name, h.err)
		}
	}
	c.pulsing.stop()
	return first
}
