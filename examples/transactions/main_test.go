package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestEveryDesignIsExactThroughFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := settings{tuples: 603, batch: 10, latency: time.Millisecond, failEvery: 15}
		var got []outcome
		var took []time.Duration // on the test's own clock, so only the latencies count
		for _, d := range designs(s.batch) {
			o, err := count(t.Context(), s, d)
			if err != nil {
				t.Fatal(err)
			}
			took, o.took = append(took, o.took), 0
			got = append(got, o)
		}
		// A transaction costs a read and a write, and a failure in the committer one more read.
		want := []outcome{{603, 2*603 + 27, 40, 0}, {603, 2*61 + 3, 4, 0}, {603, 2*61 + 3, 4, 0}}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(outcome{})); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
		if took[0] < 5*took[1] || took[1] < 2*took[2] {
			t.Errorf("the designs waited for %v: want each to wait much less than the one before", took)
		}
	})
}

func TestTableHasARowForEachDesign(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, settings{tuples: 37, batch: 5, failEvery: 2}); err != nil {
		t.Fatal(err)
	}
	for _, d := range designs(5) {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), d.name+" 37 ") {
			t.Errorf("no count of 37 for %q in:\n%s", d.name, &out)
		}
	}
}

func TestRefusesAnEmptyBatch(t *testing.T) {
	if err := run(t.Context(), new(strings.Builder), settings{tuples: 1}); err == nil || !strings.Contains(err.Error(), "-batch") {
		t.Errorf("got %v, want an error that names -batch", err)
	}
}
