package lanes

import (
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	seeds   = flag.Int("seeds", defaultSeeds, "how many seeds to run, from 1")
	span    = flag.Duration("for", 0, "start no seed after so long")
	shown   = flag.Int("shown", 2, "how many failures of each sort to print")
	until   = flag.String("until", "", "stop at the first failure of this sort")
	oneSeed = flag.Uint64("seed", 0, "run only this seed, and print its whole trace if it fails")
)

// A seed keeps almost nothing, so at the default pace the collector would run all the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

func TestSeeds(t *testing.T) {
	first, last, lines := uint64(1), uint64(*seeds), 30
	if *oneSeed != 0 {
		first, last, lines = *oneSeed, *oneSeed, 1<<30
	}
	counts, failures, ran := map[fault]int{}, map[verdict]int{}, 0
	for seed, began := first, time.Now(); seed <= last && failures[verdict(*until)] == 0 && (*span == 0 || time.Since(began) < *span); seed++ {
		var w *world
		synctest.Test(t, func(*testing.T) { w = simulate(seed, *oneSeed != 0) })
		ran++
		for f, n := range w.counts {
			counts[f] += n
		}
		for v, reason := range w.failures {
			if failures[v]++; failures[v] <= *shown {
				t.Logf("seed %d: %s: %s\n%+v\n%s", seed, v, reason, w.scenario, w.traceBefore(v, lines))
			}
		}
	}
	for _, v := range slices.Sorted(maps.Keys(failures)) {
		t.Errorf("%d of %d seeds: %s", failures[v], ran, v)
	}
	var table strings.Builder
	for _, f := range allFaults {
		fmt.Fprintf(&table, "\n%9d  %s", counts[f], f)
		if counts[f] == 0 && ran >= 50 {
			t.Errorf("in no seed: %s", f)
		}
	}
	t.Logf("%d seeds:%s", ran, &table)
}

func (w *world) traceBefore(v verdict, lines int) string {
	end := 1 + slices.IndexFunc(w.trace, func(line string) bool { return strings.HasSuffix(line, string(v)) })
	return strings.Join(w.trace[max(0, end-lines):end], "\n")
}
