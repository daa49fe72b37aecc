package simulation

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var (
	seeds   = flag.Int("seeds", defaultSeeds, "how many seeds to run, from 1")
	oneSeed = flag.Uint64("seed", 0, "run only this seed, and print its trace")
)

func run(t *testing.T, seed uint64, adjust func(*scenario)) (w *world) {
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
		if w.verdict != "" {
			t.Errorf("%s: %s", w.verdict, w.reason)
		}
		return
	}
	var mu sync.Mutex
	counts, failures := map[fault]int{}, map[verdict]int{}
	forSeeds(t, *seeds, func(t *testing.T, seed uint64) {
		w := run(t, seed, nil)
		mu.Lock()
		defer mu.Unlock()
		for f, n := range w.counts {
			counts[f] += n
		}
		if w.verdict == "" {
			return
		}
		if failures[w.verdict]++; failures[w.verdict] <= 400 {
			t.Errorf("seed %d: %s: %s\nreplay: go test ./internal/simulation -run Seeds -seed %d -v", seed, w.verdict, w.reason, seed)
		}
	})
	for _, v := range slices.Sorted(maps.Keys(failures)) {
		t.Errorf("%d of %d seeds: %s", failures[v], *seeds, v)
	}
	var table strings.Builder
	for _, f := range allFaults {
		fmt.Fprintf(&table, "\n%9d  %s", counts[f], f)
		if counts[f] == 0 && *seeds >= defaultSeeds {
			t.Errorf("in no seed: %s", f)
		}
	}
	t.Logf("%d seeds:%s", *seeds, &table)
}

func TestReplay(t *testing.T) {
	n := *seeds / 10
	var diverged atomic.Int64
	forSeeds(t, n, func(t *testing.T, seed uint64) {
		a, b := run(t, seed, nil), run(t, seed, nil)
		for i := range min(len(a.trace), len(b.trace)) {
			if a.trace[i] != b.trace[i] {
				diverged.Add(1)
				t.Logf("seed %d (workers %d, long %t) diverges at line %d, after %q: %q or %q", seed, a.Workers, a.LongKeys, i, a.trace[i-1], a.trace[i], b.trace[i])
				break
			}
		}
	})
	t.Logf("%d of %d seeds diverged", diverged.Load(), n)
}
