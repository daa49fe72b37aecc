package simulation

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gotrident/go-trident/states"
)

var errInjected = fmt.Errorf("injected: %w", states.ErrUnavailable)

// An actor is one run of the job, or one query. Its calls carry it in their context.
type actor struct {
	name   string
	cancel func()
	dead   atomic.Bool // its calls fail at once, with no effect
	done   chan error

	paused delay
	reset  bool // its calls of a store fail until it reads the log again
}

type actorKey struct{}

// A call waits at the gate. Only the scheduler's goroutine gives it effect, so the stores need no lock.
type call struct {
	actor *actor
	what  string // tells it from the actor's other calls, in the same way on every run
	// advance does some or all of the work.
	advance func() (done bool, err error)
	store   bool
	write   *write // nil for any other call
	ctx     context.Context
	reply   chan error

	stalled delay
}

// A delay ends at a step, or once the log has been written so many times. The latter wakes a sleeper just as its
// successor has taken over or committed. The zero delay is over.
type delay struct{ step, logWrites int }

func (w *world) newDelay() delay {
	if w.rand.IntN(3) == 0 {
		return delay{w.step + w.rand.IntN(oneOf(w.rand, 5, 30, 120)), math.MaxInt}
	}
	return delay{w.step + 150, len(w.commits) + oneOf(w.rand, 1, 2, 2, 2, 3, 4)}
}

func (w *world) over(d delay) bool { return w.step >= d.step || len(w.commits) >= d.logWrites }

func (w *world) held(c *call) bool { return !w.over(c.stalled) || !w.over(c.actor.paused) }

type gate struct {
	mu     sync.Mutex
	parked []*call
}

// pass parks a call until the scheduler answers it or its context ends.
func (g *gate) pass(ctx context.Context, c *call) error {
	c.actor, c.ctx, c.reply = ctx.Value(actorKey{}).(*actor), ctx, make(chan error, 1)
	if c.actor.dead.Load() {
		return errInjected
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	g.mu.Lock()
	g.parked = append(g.parked, c)
	g.mu.Unlock()
	select {
	case err := <-c.reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waiting gives the parked calls in an order that does not depend on when they came.
func (g *gate) waiting() []*call {
	g.mu.Lock()
	defer g.mu.Unlock()
	slices.SortFunc(g.parked, func(a, b *call) int {
		return cmp.Or(cmp.Compare(a.actor.name, b.actor.name), cmp.Compare(a.what, b.what))
	})
	return slices.Clone(g.parked)
}

func (g *gate) answer(c *call, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.parked = slices.DeleteFunc(g.parked, func(other *call) bool { return other == c })
	c.reply <- err
}
