package trident_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

var (
	seeds    = flag.Uint64("seeds", defaultSeeds, "how many random topologies to try")
	onlySeed = flag.Uint64("seed", 0, "try only this random topology, under every set of rules")
)

// An outcome is all that can be seen of a run, as JSON.
type outcome struct {
	States  map[string]map[string]string
	Sinks   [][]string
	Replies map[string][]string
	Bad     int64
}

var questions = []string{"", "a", `a b cat a:b : \ \N 0 null a absent`}

func sortedJSON[T any](rows []T) (texts []string) {
	for _, r := range rows {
		texts = append(texts, asJSON(r))
	}
	slices.Sort(texts)
	return texts
}

// expected runs the reference evaluator.
func (s *sketch) expected() outcome {
	batches := 0
	for _, spout := range s.spouts {
		batches = max(batches, len(spout.batches))
	}
	for batch := range batches {
		s.letters = nil
		s.streams.evaluate(func(stream int) (rows []row) {
			if spout := s.spouts[stream]; batch < len(spout.batches) {
				for i, r := range spout.batches[batch] {
					boxed := r.row()
					boxed["@"] = func() row {
						letter := row{"stream": fmt.Sprint("s", stream+1), "place": fmt.Sprintf("record %d.%d", batch+1, i+1), "record": []byte(r.A)}
						if !spout.borrows {
							letter["record"] = []byte(asJSON(r.row()))
						}
						return letter
					}
					rows = append(rows, boxed)
				}
			}
			return rows
		})
	}
	o := outcome{States: map[string]map[string]string{}, Replies: map[string][]string{}}
	if !s.flaky { // No hook hears of a commit whose reply was lost.
		o.Bad = s.bad
	}
	for _, table := range s.tables {
		values := map[string]string{}
		for key, value := range table.want {
			values[key] = asJSON(value)
		}
		o.States[table.Settings().Name] = values
	}
	for _, sink := range s.sinks {
		o.Sinks = append(o.Sinks, sortedJSON(sink.want))
	}
	for _, f := range s.functions {
		for _, args := range questions {
			var reply [][]any
			for _, r := range f.steps.evaluate(func(int) []row { return []row{{"args": args}} }) {
				reply = append(reply, r.values(f.reply))
			}
			o.Replies[f.name+" "+args] = sortedJSON(reply)
		}
	}
	return o
}

// actual runs the engine, with settings that the seed and the rules decide.
func (s *sketch) actual(t *testing.T, seed uint64, rules plan.Rules) (o outcome, setup string) {
	s.Rand = rand.New(rand.NewPCG(seed, 1+uint64(rules)))
	workers, pending, size := pick(s, []int{1, 2, 3, 8}), 1+s.IntN(4), pick(s, []int{3, 17, 1000})
	for _, spout := range s.spouts {
		spout.pieceRows, spout.chunkRows = pick(s, []int{2, 11, 2000}), pick(s, []int{1, 4, 512})
	}
	o = outcome{States: map[string]map[string]string{}, Replies: map[string][]string{}}
	retries := 0
	if s.flaky {
		retries = s.injectFailures()
	}
	var hooks trident.Hooks
	if !s.flaky {
		hooks.Committed = func(b trident.Batch) { o.Bad += b.Bad }
	}
	// The bubble's clock stands still while a stream is being read, so no stream misses its batch.
	synctest.Test(t, func(t *testing.T) {
		job := build(t, s.top, trident.WithRules(rules), trident.WithRetries(retries), trident.WithHooks(hooks), trident.WithLogStore(s.store),
			trident.WithParallelism(workers), trident.WithMaxPending(pending), trident.WithBatchSize(size))
		setup = fmt.Sprintf("rules %05b, %d workers, %d pending, batch size %d\n%s", rules, workers, pending, size, job.Explain())
		defer func() {
			if t.Failed() {
				t.Log(setup)
			}
		}()
		must(t, job.Run(t.Context()))
		for _, table := range s.tables {
			values := stored(t, table.Map)
			for key, value := range values {
				entry, err := table.Settings().Kind.ParseEntry([]byte(value))
				must(t, err)
				values[key] = string(entry.Value)
			}
			o.States[table.Settings().Name] = values
		}
		for _, f := range s.functions {
			for _, args := range questions {
				var reply []json.RawMessage
				must(t, json.Unmarshal([]byte(ask(t, job, f.name, args)), &reply))
				o.Replies[f.name+" "+args] = sortedJSON(reply)
			}
		}
	})
	for _, sink := range s.sinks {
		o.Sinks = append(o.Sinks, sortedJSON(sink.got))
	}
	return o, setup
}

// injectFailures fails some of the spouts' pieces, and some writes, before or after their effect. It returns how many at most.
func (s *sketch) injectFailures() int {
	var emits, writes atomic.Int64
	injected := errors.New("injected")
	badEmit, badWrite, lands := 1+s.Int64N(6), 1+s.Int64N(4), s.IntN(2) == 0
	for _, spout := range s.spouts {
		spout.onEmit = func(spouts.Attempt, []record) error {
			if emits.Add(1) == badEmit {
				return injected
			}
			return nil
		}
	}
	s.store.around = func(_ context.Context, write func() error) error {
		switch n := writes.Add(1); {
		case n != badWrite && n != 3*badWrite:
			return write()
		case lands:
			return errors.Join(write(), injected)
		}
		return injected
	}
	return 3
}

// difference is empty if the engine agrees with the reference. Comparing as JSON first spares cmp the large outcomes.
func difference(want, got outcome) string {
	if asJSON(want) == asJSON(got) {
		return ""
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty())
}

func TestRandomTopologiesAgreeWithTheReference(t *testing.T) {
	first, last := uint64(1), *seeds
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		sets := []plan.Rules{plan.AllRules, plan.Rules(seed) % plan.AllRules}
		if seed%25 == 0 || *onlySeed != 0 {
			sets = nil
			for rules := range plan.AllRules + 1 {
				sets = append(sets, rules)
			}
		}
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) {
			want := newSketch(seed).expected()
			for _, rules := range sets {
				got, setup := newSketch(seed).actual(t, seed, rules)
				if diff := difference(want, got); diff != "" {
					t.Fatalf("%s(-reference +engine):\n%.3000s", setup, diff)
				}
			}
		}) {
			t.Fatalf("replay with: go test ./trident -run RandomTopologies -seed %d", seed)
		}
	}
}

func TestTheReferenceCatchesPlantedBugs(t *testing.T) {
	for name, plantIn := range map[string]func(*steeredSpout[record]){
		"borrowed bytes are not copied": func(s *steeredSpout[record]) { s.borrows = false },
		"a record is lost":              func(s *steeredSpout[record]) { s.batches[0] = s.batches[0][min(1, len(s.batches[0])):] },
		"null turns into zero": func(s *steeredSpout[record]) {
			for i, r := range s.batches[0] {
				s.batches[0][i].D = new(orZero(r.D))
			}
		},
		"records have the wrong place": func(s *steeredSpout[record]) { slices.Reverse(s.batches[0]) },
		"two batches become one":       func(s *steeredSpout[record]) { s.batches = [][]record{slices.Concat(s.batches...)} },
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(100) {
				s := newSketch(seed)
				plantIn(s.spouts[0])
				if got, _ := s.actual(t, seed, plan.AllRules); difference(newSketch(seed).expected(), got) != "" {
					return
				}
			}
			t.Error("100 seeds did not find it")
		})
	}
}
