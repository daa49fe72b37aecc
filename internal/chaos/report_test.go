//go:build integration || chaos

package chaos

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"
)

// A trial is one fault, and what came of it.
type trial struct {
	kind *kind
	pair string

	open     bool // it hit an open commit
	stopped  bool // the job ended with the cause
	verified bool // a job went on, and every key was right
	recovery time.Duration
	wrong    atomic.Pointer[error]
	queries  atomic.Int64
}

// A report collects trials from any goroutine.
type report struct {
	mu     sync.Mutex
	trials []*trial
}

func (r *report) add(t *trial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trials = append(r.trials, t)
}

// A row sums up some trials. One has failed if its job hung or ended where it should not, or its servers did.
type row struct {
	faults, unaided, restored, wrong, failed, open int
	recoveries                                     []time.Duration
	queries                                        int64
}

func (r *report) sum(of func(*trial) bool) (sum row) {
	for _, t := range r.trials {
		if !of(t) {
			continue
		}
		sum.faults++
		sum.queries += t.queries.Load()
		if t.open {
			sum.open++
		}
		switch {
		case t.wrong.Load() != nil:
			sum.wrong++
		case !t.verified:
			sum.failed++
		case t.stopped:
			sum.restored++
		default:
			sum.unaided++
		}
		if t.verified {
			sum.recoveries = append(sum.recoveries, t.recovery)
		}
	}
	slices.Sort(sum.recoveries)
	return sum
}

func (r *report) total() row { return r.sum(func(*trial) bool { return true }) }

func (r *report) requireOpenCommits(t *testing.T) {
	if all := r.total(); all.faults >= 20 && all.open < all.faults/4 {
		t.Errorf("only %d of %d faults hit an open commit, which proves too little", all.open, all.faults)
	}
}

// print writes a table in Markdown.
func (r *report) print(w io.Writer, kinds []*kind, pairs []string) {
	table := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "| Fault\t| Faults\t| Recovered unaided\t| Stopped, restored\t| Wrong\t| Failed\t| In an open commit\t| Median recovery, s\t| Longest, s\t| Queries checked\t|")
	fmt.Fprintln(table, "|---\t|--:\t|--:\t|--:\t|--:\t|--:\t|--:\t|--:\t|--:\t|--:\t|")
	line := func(name string, sum row) {
		var median, longest time.Duration
		if n := len(sum.recoveries); n > 0 {
			median, longest = sum.recoveries[n/2], sum.recoveries[n-1]
		}
		fmt.Fprintf(table, "| %s\t| %d\t| %d\t| %d\t| %d\t| %d\t| %d\t| %.2f\t| %.2f\t| %d\t|\n",
			name, sum.faults, sum.unaided, sum.restored, sum.wrong, sum.failed, sum.open, median.Seconds(), longest.Seconds(), sum.queries)
	}
	for _, k := range kinds {
		line(k.name, r.sum(func(t *trial) bool { return t.kind == k }))
	}
	for _, pair := range pairs {
		line("all on "+pair, r.sum(func(t *trial) bool { return t.pair == pair }))
	}
	line("all", r.total())
}
