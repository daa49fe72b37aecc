package trident_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

var errCut = errors.New("the connection was cut")

// cutAt fails the store's nth write, before or after its effect.
func (s *steeredStore) cutAt(n int, afterEffect bool) {
	var writes atomic.Int64
	s.around = func(_ context.Context, write func() error) error {
		if writes.Add(1) != int64(n) {
			return write()
		}
		if afterEffect {
			return errors.Join(write(), errCut)
		}
		return errCut
	}
}

// A crash is a job that dies in the middle of a commit over three shards, and another that goes on with smaller batches.
type crash struct {
	spout       spouts.Kind
	state       states.Kind
	write       int
	afterEffect bool
}

const crashBatch = 40

var crashInput = slices.Concat(numbered(30), numbered(50), numbered(40))

// counts gives what was readable between the two jobs, and after the second. It gives nil if there is no such write.
func (c crash) counts(t *testing.T) (between, after map[string]int64) {
	store := newSteeredStore(3)
	store.cutAt(c.write, c.afterEffect)
	state := states.NewMap(store, c.state, "counts")
	queue := make(chan string, len(crashInput))
	for _, line := range crashInput {
		queue <- line
	}
	close(queue)
	newSpout := func() spouts.Spout {
		if c.spout == spouts.NonTransactional {
			return spouts.Channel(line, queue)
		}
		return uncutLines(c.spout, crashInput)
	}
	err := build(t, wordCount(newSpout(), state), trident.WithBatchSize(crashBatch), trident.WithRetries(0)).Run(t.Context())
	if err == nil {
		return nil, nil
	}
	isError(t, err, errCut)
	between = committed(t, state)
	run(t, wordCount(newSpout(), state), trident.WithBatchSize(7))
	return between, committed(t, state)
}

func TestEachPairKeepsItsGuaranteeThroughACutCommit(t *testing.T) {
	const exact, atLeast, none = "exactly once", "at least once", "no promise"
	want := tally(crashInput)
	for _, pair := range []struct {
		spout     spouts.Kind
		state     states.Kind
		guarantee string
	}{
		{spouts.NonTransactional, states.NonTransactional, none},
		{spouts.NonTransactional, states.Transactional, none},
		{spouts.NonTransactional, states.Opaque, none},
		{spouts.Transactional, states.NonTransactional, atLeast},
		{spouts.Transactional, states.Transactional, exact},
		{spouts.Transactional, states.Opaque, exact},
		{spouts.Opaque, states.NonTransactional, atLeast},
		{spouts.Opaque, states.Opaque, exact},
	} {
		inBubble(t, fmt.Sprintf("%v spout, %v state", pair.spout, pair.state), func(t *testing.T) {
			var log transcript
			state := states.NewMap(newSteeredStore(3), pair.state, "counts")
			job := run(t, wordCount(uncutLines(pair.spout, crashInput), state), log.option())
			equal(t, "with no fault", want, committed(t, state))
			contains(t, job.Explain(), ": "+pair.guarantee+"\n")
			warns := pair.guarantee == none && pair.state != states.NonTransactional
			equal(t, "the warning is logged", warns, strings.Contains(log.String(), "level=WARN") && strings.Contains(log.String(), "may lose or repeat"))
			equal(t, "the warning is in the plan", warns, strings.Contains(job.Explain(), "warning: "))

			var lost, doubled bool
			crashes := 0
			for ; ; crashes++ {
				c := crash{pair.spout, pair.state, 1 + crashes/2, crashes%2 == 1}
				between, after := c.counts(t)
				if after == nil {
					break
				}
				for word, n := range want {
					lost, doubled = lost || after[word] < n, doubled || after[word] > n
				}
				if pair.state != states.NonTransactional && !isWholeBatches(between) {
					t.Errorf("%+v: a reader saw part of a batch: %v", c, between)
				}
			}
			equal(t, "crashes, two for each shard and batch", 18, crashes)
			equal(t, "some crash lost a count", pair.guarantee == none, lost)
			equal(t, "some crash doubled a count", pair.guarantee == atLeast, doubled)
		})
	}
}

func isWholeBatches(counts map[string]int64) bool {
	for n := 0; n <= len(crashInput); n += crashBatch {
		if maps.Equal(counts, tally(crashInput[:n])) {
			return true
		}
	}
	return false
}

func TestAnOpaqueSpoutWithATransactionalStateIsRefused(t *testing.T) {
	spout := uncutLines(spouts.Opaque, crashInput)
	spout.before = func(method string) error {
		t.Errorf("%s was called", method)
		return nil
	}
	failsWith(t, wordCount(spout, new(states.Memory).Transactional("counts")).Run(t.Context()), "fixture_test.go:", "make the state opaque")
}

func TestABatchOfSeveralWritesIsExactWhereverItIsCut(t *testing.T) {
	input := numbered(9000)
	for _, kind := range []states.Kind{states.Transactional, states.Opaque} {
		for write := 1; write <= 3; write++ {
			inBubble(t, fmt.Sprint(kind, " ", write), func(t *testing.T) {
				store := newSteeredStore(1)
				store.cutAt(write, true)
				state, failures := states.NewMap(store, kind, "counts"), 0
				run(t, wordCount(spouts.Fixed(line, input, input[:10]), state), trident.WithHooks(trident.Hooks{Failed: func(error) { failures++ }}))
				equal(t, "failures", 1, failures)
				if !maps.Equal(tally(input, input[:10]), committed(t, state)) {
					t.Error("the counts are wrong")
				}
			})
		}
	}
}

func TestStatesInTwoStoresCommitTogether(t *testing.T) {
	for _, cut := range []int{0, 1} {
		inBubble(t, fmt.Sprint("store ", cut), func(t *testing.T) {
			stores := []*steeredStore{newSteeredStore(1), newSteeredStore(1)}
			stores[cut].cutAt(2, false)
			top := wordCount(spouts.Fixed(line, []string{"a"}, []string{"a b"}), stores[0].opaque("counts"))
			top.NewStream("more", spouts.Fixed(word, []string{"x"}, []string{"x", "y"})).GroupBy(word).PersistAggregate(stores[1].opaque("more"), counting)
			both := func() []map[string]int64 {
				return []map[string]int64{committed(t, stores[0].opaque("counts")), committed(t, stores[1].opaque("more"))}
			}
			isError(t, build(t, top, trident.WithRetries(0)).Run(t.Context()), errCut)
			equal(t, "after the crash", []map[string]int64{{"a": 1}, {"x": 1}}, both())
			run(t, top)
			equal(t, "at the end", []map[string]int64{{"a": 2, "b": 1}, {"x": 2, "y": 1}}, both())
		})
	}
}
