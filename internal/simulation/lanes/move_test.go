package lanes

import (
	"flag"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/states"
)

var every = flag.Bool("every", false, "aim a fault at every call of a move, and not only at a few")

// The seeds hit a move where they happen to. This goes through its calls in order.
func TestEachCallOfAMove(t *testing.T) {
	stride := 61
	if *every {
		stride = 1
	}
	for i, f := range []fault{killed, failedAfter, landedLate} {
		n := 1 + 20*i%stride
		for ; ; n += stride {
			var w *world
			synctest.Test(t, func(*testing.T) { w = strikeMove(n, f) })
			for v, reason := range w.failures {
				t.Fatalf("call %d, %s: %s: %s\n%s", n, f, v, reason, w.traceBefore(v, 30))
			}
			if w.counts[f] == 0 {
				break
			}
		}
		if t.Logf("%s: the move had ended before call %d", f, n); n < 60 {
			t.Errorf("%s: the move had fewer than %d calls", f, n)
		}
	}
}

// A client that retries a write may have its first try arrive once the new lanes are at work.
func TestAMoveCannotOverwriteItsLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, scenario{Partitions: 2, Workers: 1, BatchSize: 1000, Shards: []int{1}, Kind: states.Opaque, Window: "tumbling"})
		r := rand.New(rand.NewPCG(1, 0))
		send := func(ahead time.Duration) (sent []record) {
			for range 15 {
				sent = append(sent, w.bus.send(w.scenario, r, 0, w.Partitions, ahead))
			}
			return sent
		}
		w.shape = shape{Group: "g", Lanes: 2}
		send(0)
		w.calm(1)
		w.locked(func() {
			w.script = func(_ *process, c call) fault {
				if !w.layout.Moving || !c.writes {
					return ""
				}
				w.counts[echoed]++
				return echoed
			}
		})
		w.shape.Group = "h"
		mover := w.start()
		w.await(1, func() (moved bool) {
			w.locked(func() { moved = w.layout.Group == "h" && !w.layout.Moving })
			return moved
		})
		send(0)
		time.Sleep(2 * latest)
		w.locked(func() { mover.strike(killed) }) // Its successor reads the indexes from the store.
		w.calm(1)
		w.finish(send(2 * time.Hour))
		w.pending.Wait()
		if w.counts[echoed] == 0 {
			t.Error("no write arrived again")
		}
		for v, reason := range w.failures {
			t.Errorf("%s: %s", v, reason)
		}
	})
}

// strikeMove takes a job with open windows from one group to another, and aims a fault at the nth call after that began.
func strikeMove(n int, f fault) *world {
	w := newWorld(1, scenario{
		Partitions: 2, Workers: 1, BatchSize: 1000, Shards: []int{1}, Kind: states.Opaque, Window: "session", Dedupe: true, AlwaysPublishing: true,
	})
	r, calls := rand.New(rand.NewPCG(1, 0)), 0
	send := func(ahead time.Duration) (sent []record) {
		for range 10 {
			sent = append(sent, w.bus.send(w.scenario, r, 0, w.Partitions, ahead))
		}
		return sent
	}
	w.shape = shape{Group: "g", Lanes: 2, Publishes: true}
	send(0)
	w.calm(1)
	w.locked(func() {
		w.script = func(p *process, c call) fault {
			if !w.layout.Moving || p.Group != "h" {
				return ""
			}
			if calls++; calls != n {
				return ""
			}
			if f == killed {
				p.strike(f)
				return ""
			}
			w.counts[f]++
			p.disturbed = true
			w.tracef("%s: %+v: %s", p.name, c, f)
			if !c.writes {
				return failedAfter
			}
			return f
		}
	})
	send(0)
	w.shape.Group, w.shape.Lanes = "h", 1
	w.start()
	w.await(1, func() (moved bool) {
		w.locked(func() { moved = w.layout.Group == "h" || w.counts[f] > 0 })
		return moved
	})
	w.calm(1)
	w.finish(send(2 * time.Hour))
	w.pending.Wait()
	return w
}
