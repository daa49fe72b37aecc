package lanes

import (
	"math/rand/v2"
	"time"

	"github.com/gotrident/go-trident/states"
)

// A scenario is what stays the same through a run.
type scenario struct {
	Partitions, Workers, BatchSize int
	// Shards has those of each store.
	Shards []int
	// Replays says that the spout is transactional.
	Replays bool
	Kind    states.Kind
	// Keep is how long a topic holds what has been acknowledged.
	Keep time.Duration

	Window                                     string
	Declared, Dedupe, Total, Peaks, Letters    bool
	Numbered, GroupedByCount, AlwaysPublishing bool

	// Odds is one in how many calls meets a fault, or 0. Moves is how many changes of shape there are at most.
	Odds, Moves int
}

// A shape is what one deployment has, and the next may change.
type shape struct {
	Group     string
	Lanes     int
	Publishes bool
	// Extra, if not 0, numbers a state that only some deployments have.
	Extra int
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newScenario(r *rand.Rand) scenario {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	s := scenario{
		Partitions: oneOf(r, 1, 2, 2, 3), Workers: oneOf(r, 1, 1, 4), BatchSize: oneOf(r, 1, 4, 1000),
		Shards: oneOf(r, []int{1}, []int{1}, []int{3}, []int{1, 2}), Replays: oneIn(3), Kind: states.Opaque, Keep: oneOf(r, 0, time.Hour),
		Window:   oneOf(r, "", "", "tumbling", "sliding", "session"),
		Declared: oneIn(5), Dedupe: oneIn(3), Total: oneIn(4), Peaks: oneIn(5), Letters: oneIn(6), Numbered: oneIn(6), GroupedByCount: oneIn(2),
		AlwaysPublishing: oneIn(3), Odds: oneOf(r, 0, 30, 100, 400), Moves: oneOf(r, 0, 2, 4, 4),
	}
	if s.Replays && oneIn(2) {
		s.Kind = states.Transactional
	}
	return s
}

func (s scenario) firstShape(r *rand.Rand) shape {
	first := shape{Group: oneOf(r, "", "g", "g"), Lanes: oneOf(r, 2, 2, 3), Publishes: s.AlwaysPublishing || r.IntN(3) == 0}
	if s.Moves == 0 {
		first.Group = "g"
	}
	return first
}
