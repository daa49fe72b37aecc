package simulation

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

var (
	seeds   = flag.Int("seeds", defaultSeeds, "how many seeds to run, from 1")
	shown   = flag.Int("shown", 3, "how many failures of each sort to print")
	until   = flag.String("until", "", "stop at the first failure of this sort")
	oneSeed = flag.Uint64("seed", 0, "run only this seed, and print its trace")
)

// A seed keeps almost nothing, so at the default pace the collector would run every few seeds.
func TestMain(m *testing.M) {
	debug.SetGCPercent(400)
	m.Run()
}

func run(t *testing.T, seed uint64, adjust func(*scenario, *rand.Rand)) (w *world) {
	synctest.Test(t, func(*testing.T) { w = simulate(seed, adjust) })
	return w
}

// forSeeds calls f for the seeds 1 to n, on all cores.
func forSeeds(t *testing.T, n int, f func(t *testing.T, seed uint64)) {
	var last atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			t.Run("worker", func(t *testing.T) {
				for seed := last.Add(1); seed <= uint64(n); seed = last.Add(1) {
					f(t, seed)
				}
			})
		})
	}
	workers.Wait()
}

func TestSeeds(t *testing.T) {
	if *oneSeed != 0 {
		w := run(t, *oneSeed, nil)
		t.Logf("%v\n%s", w.scenario, strings.Join(w.trace, "\n"))
		for v, reason := range w.failures {
			t.Errorf("%s: %s", v, reason)
		}
		return
	}
	var mu sync.Mutex
	counts, failures := map[fault]int{}, map[verdict]int{}
	var found atomic.Bool
	ran := 0
	forSeeds(t, *seeds, func(t *testing.T, seed uint64) {
		if found.Load() {
			return
		}
		w := run(t, seed, nil)
		mu.Lock()
		defer mu.Unlock()
		if ran++; w.failures[verdict(*until)] != "" {
			found.Store(true)
		}
		for f, n := range w.counts {
			counts[f] += n
		}
		for v, reason := range w.failures {
			if failures[v]++; failures[v] <= *shown {
				t.Errorf("seed %d: %s: %s\nreplay: go test ./internal/simulation -run Seeds -seed %d -v", seed, v, reason, seed)
			}
		}
	})
	for _, v := range slices.Sorted(maps.Keys(failures)) {
		t.Errorf("%d of %d seeds: %s", failures[v], ran, v)
	}
	var table strings.Builder
	for _, f := range allFaults {
		fmt.Fprintf(&table, "\n%9d  %s", counts[f], f)
		if counts[f] == 0 && ran >= 1000 { // The rarest comes once in about 100 seeds.
			t.Errorf("in no seed: %s", f)
		}
	}
	t.Logf("%d seeds:%s", ran, &table)
}

// The harness decides all but what Go's select does with two ready cases, so a rare seed may take another course.
func TestASeedReplays(t *testing.T) {
	n := max(*seeds/50, 20)
	var diverged atomic.Int64
	forSeeds(t, n, func(t *testing.T, seed uint64) {
		if !slices.Equal(run(t, seed, nil).trace, run(t, seed, nil).trace) {
			diverged.Add(1)
			t.Logf("seed %d took two courses", seed)
		}
	})
	t.Logf("%d of %d seeds diverged", diverged.Load(), n)
	if diverged.Load() > int64(2+n/100) {
		t.Error("that is too many for a failure's seed to be of use")
	}
}

// This is the limit of what a store without atomic writes promises. A put that lands after its batch has been undone
// stays, and counts twice if the retry has other records. TestSeeds has such puts only with a transactional spout.
func TestStragglersSpoilAnOpaqueSpoutWithoutAtomicWrites(t *testing.T) {
	adjust := func(s *scenario, r *rand.Rand) {
		s.Spout, s.Kinds, s.Committer, s.LongKeys = spouts.Opaque, []states.Kind{states.Opaque}, false, false
		s.Atomic, s.Stragglers, s.BatchSize, s.Focused = false, true, 1, true
		s.features = features{}
		s.chooseInput(r)
		s.Odds = map[fault]int{rivalled: 150, landedLate: 40, cutShort: 8}
	}
	n := max(*seeds/20, 100)
	var wrong atomic.Int64
	forSeeds(t, n, func(t *testing.T, seed uint64) {
		if run(t, seed, adjust).failures[wrongCount] != "" {
			wrong.Add(1)
		}
	})
	t.Logf("%d of %d seeds ended with a wrong count", wrong.Load(), n)
	if wrong.Load() == 0 {
		t.Error("the planner's warning about such stores is no longer borne out")
	}
}
