package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A scenario is what a seed decides before the job starts.
type scenario struct {
	Spout spouts.Kind
	// Kinds has the grouped state's kind, and the global state's if there is one.
	Kinds []states.Kind
	// Shards has an element for each store. The grouped state is in store 0.
	Shards                []int
	GlobalStore, LogStore int
	Atomic                bool
	// Stragglers says that a write may go on after its owner has failed or been replaced.
	Stragglers bool
	// LongKeys makes some keys so long that no two fit in one write.
	LongKeys    bool
	Queried     bool // while it runs, and not only at the end
	GlobalFirst bool // in the DRPC function
	// Committer adds a total that is kept outside the ledger, by Storm's rule alone. With windows it is that of the
	// closed ones, so a replay must close the same.
	Committer bool
	features

	CacheBytes, BatchSize, MaxPending, Workers int
	BatchDelay                                 time.Duration
	// Odds has, for each fault that may happen, one in how many chances it takes.
	Odds map[fault]int
	// Focused saves all faults but the loss of a take-over for the moments at which a commit is under way.
	Focused bool
	// CalmUntil is the txid before which there are no faults. Without it they would crowd around the first take-over.
	CalmUntil int64

	words []string
	input [][]record // by partition
}

// A record adds its weight to two words, so that it spans keys and shards, and to the global total for each.
type record struct {
	id    int // a copy has the same
	words [2]int
	at    int64 // Unix milliseconds
	bad   bool
}

const maxRecords = 18

// Each record has an octal digit of its own, so that no loss can make up for a repeat.
func (r record) weight() int64 { return 1 << (3 * r.id) }

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Each of two such keys takes more than half of a write.
var padding = strings.Repeat("x", 256<<10)

func newScenario(r *rand.Rand) scenario {
	s := scenario{
		Spout:       oneOf(r, spouts.Opaque, spouts.Transactional),
		Shards:      []int{oneOf(r, 1, 1, 2, 3, 3)},
		Atomic:      r.IntN(5) > 0,
		LongKeys:    r.IntN(40) == 0,
		Queried:     r.IntN(2) == 0,
		GlobalFirst: r.IntN(2) == 0,
		CacheBytes:  oneOf(r, 0, 300, 64<<20),
		BatchSize:   oneOf(r, 1, 1, 2, 3, 100),
		MaxPending:  oneOf(r, 1, 2, 3),
		Workers:     oneOf(r, 1, 1, 2, 3),
		BatchDelay:  oneOf(r, 1100*time.Microsecond, 21100*time.Microsecond),
		CalmUntil:   oneOf[int64](r, 0, 0, 1, 2, 3),
		Odds:        map[fault]int{},
	}
	if r.IntN(5) < 2 {
		s.chooseFeatures(r)
		s.LongKeys, s.Queried = false, r.IntN(8) == 0
	}
	replays := s.Spout == spouts.Transactional && s.Second != spouts.Opaque
	for range 1 + r.IntN(2) {
		kind := states.Opaque
		if r.IntN(8) == 0 && !s.any() {
			kind = states.NonTransactional
		} else if replays && r.IntN(3) > 0 {
			kind = states.Transactional
		}
		s.Kinds = append(s.Kinds, kind)
	}
	another := func() int {
		s.Shards = append(s.Shards, oneOf(r, 1, 1, 2))
		return len(s.Shards) - 1
	}
	if len(s.Kinds) == 2 && r.IntN(2) == 0 {
		s.GlobalStore = another()
	}
	if s.LogStore = oneOf(r, 0, s.GlobalStore); r.IntN(4) == 0 || s.Publishing {
		s.LogStore = another()
	}
	// Without atomic writes, a straggler is harmless only if it writes what the retry will, and no key is ever purged.
	s.Stragglers = s.Atomic || replays && !s.any() && s.exact() && r.IntN(2) == 0
	s.Committer = replays && (r.IntN(3) == 0 || s.Windows != "")
	s.chooseFaults(r)
	s.chooseInput(r)
	return s
}

// exact reports whether every state promises exactly once.
func (s *scenario) exact() bool {
	return s.Kinds[0] != states.NonTransactional && s.Kinds[len(s.Kinds)-1] != states.NonTransactional
}

// logAlone reports whether the log's store holds no state.
func (s *scenario) logAlone() bool { return s.LogStore != 0 && s.LogStore != s.GlobalStore }

// chooseFaults leaves many out, since one kind of fault often hides what another would show.
func (s *scenario) chooseFaults(r *rand.Rand) {
	some := func(share int, odds []int, faults ...fault) {
		for _, f := range faults {
			if r.IntN(100) < share {
				s.Odds[f] = oneOf(r, odds...)
			}
		}
	}
	if r.IntN(2) == 0 {
		s.Focused = true
		switch f := oneOf(r, failedBefore, landedLate, killed, rivalled, rivalled, lostTakeOver, rolledBackTogether, rolledBackShard, rolledBackShard); {
		case !s.Atomic:
			s.Odds[cutShort], s.Odds[rivalled] = 12, 60
		case f == lostTakeOver:
			s.Odds[lostTakeOver], s.Odds[rivalled] = 10, 30
		case f == failedBefore || f == landedLate:
			s.Odds[f] = 16
		case f == rolledBackShard && s.logAlone():
			s.Odds[rolledBackLog], s.Odds[rolledBackShard] = 40, 40
		default:
			s.Odds[f] = 40
		}
		return
	}
	some(45, []int{12, 40}, failedBefore, lostReply, landedLate, landedTwice, stalled, spoutFailed)
	some(45, []int{60, 150}, killed, stopped, rivalled)
	if s.Atomic {
		some(25, []int{50, 150}, rolledBackTogether)
		some(30, []int{5, 15}, lostTakeOver)
		some(20, []int{100, 300}, rolledBackShard, rolledBackLog)
	}
	some(80, []int{12, 30}, cutShort)
	some(4, []int{150}, flushed)
}

func (s *scenario) chooseInput(r *rand.Rand) {
	s.words = nil
	words := 3 + r.IntN(12)
	if s.Windows != "" {
		words = 2 + r.IntN(4) // Sessions must meet.
	}
	for i := range words {
		if s.words = append(s.words, string(rune('a'+i))); s.LongKeys && i < 3 {
			s.words[i] += padding
		}
	}
	s.input = make([][]record, 1+r.IntN(3))
	if s.Second != spouts.NonTransactional {
		s.input = append(s.input[:min(len(s.input), 2)], nil)
	}
	// No record lies further behind now than the lateness, so none is late, wherever the batches end.
	now, lateness := time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), s.Lateness.Milliseconds()
	var recent []record
	for id := range 8 + r.IntN(maxRecords-7) {
		now += oneOf[int64](r, 0, 1, 800, 1000, 1600, 2000, 4000)
		next := record{id, [2]int{r.IntN(words), r.IntN(words)}, now - oneOf(r, 0, lateness, r.Int64N(lateness+1)), s.Rejects != "" && r.IntN(4) == 0}
		if r.IntN(2) == 0 {
			next.words[1] = next.words[0] // Batches must also miss shards.
		}
		p := r.IntN(len(s.input))
		s.input[p] = append(s.input[p], next)
		recent = slices.DeleteFunc(append(recent, next), func(old record) bool { return old.at < now-lateness })
		if p = r.IntN(len(s.input)); s.Dedupe && r.IntN(2) == 0 {
			s.input[p] = append(s.input[p], oneOf(r, recent...))
		}
	}
}

func (s scenario) String() string {
	return fmt.Sprintf("%v spout, states %v, shards %v, global state in store %d, log in store %d, atomic %t, stragglers %t, long keys %t, "+
		"committer %t, cache %d, batch size %d, pending %d, workers %d, odds %v, focused %t, calm until txid %d, features %+v",
		s.Spout, s.Kinds, s.Shards, s.GlobalStore, s.LogStore, s.Atomic, s.Stragglers, s.LongKeys,
		s.Committer, s.CacheBytes, s.BatchSize, s.MaxPending, s.Workers, s.Odds, s.Focused, s.CalmUntil, s.features)
}
