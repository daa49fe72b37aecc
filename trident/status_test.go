package trident_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// A gauged spout tells the lag that a test gives it.
type gauged struct {
	spouts.Spout
	lag func(context.Context, spouts.Positions) (map[string]int64, error)
}

func (g gauged) Lag(ctx context.Context, at spouts.Positions) (map[string]int64, error) {
	return g.lag(ctx, at)
}

func statusAtRest(t *testing.T, job *trident.Job) trident.Status {
	synctest.Wait()
	return job.Status(t.Context())
}

func TestStatusCountsEachCommitOnce(t *testing.T) {
	for name, test := range map[string]struct {
		afterEffect bool
		replays     int64
	}{"a lost write": {false, 1}, "a lost reply": {true, 0}} {
		inBubble(t, name, func(t *testing.T) {
			store := newSteeredStore(1)
			store.cutAt(2, test.afterEffect)
			var replayed int64
			job := run(t, wordCount(spouts.Fixed(line, []string{"a", "b a"}, []string{"a"}, []string{"a"}), store.opaque("counts")),
				trident.WithMaxPending(1), trident.WithParallelism(1), trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) {
					if b.Replay {
						replayed++
					}
				}}))
			s := job.Status(t.Context())
			all := s.Totals
			equal(t, "batches, records, failures, replays", []int64{3, 4, 1, test.replays}, []int64{all.Batches, all.Records, all.Failures, all.Replays})
			equal(t, "replays that the hook saw", test.replays, replayed)
			equal(t, "streams", map[string]int64{"lines": 4}, all.Streams)
			equal(t, "rows out of the spout, the shuffle and the count", map[int]int64{1: 4, 4: 4, 5: 4}, all.Rows)
			equal(t, "keys read", 4, all.CacheHits+all.CacheMisses)
			equal(t, "commits timed", 3, all.CommitTime.Count)
			equal(t, "errors", "retried: the connection was cut", s.Errors[0].Kind+": "+s.Errors[0].Text)
			equal(t, "lanes", []report.LaneStatus{{State: report.LaneStopped, Since: s.At, TxID: 3, CommittedAt: s.At}}, s.Lanes)
		})
	}
}

func TestStatusOfAJobThatIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked, waiting atomic.Int64
		var position json.RawMessage
		spout := gauged{spouts.Fixed(line, []string{"a"}, []string{"b"}, []string{"c"}), func(_ context.Context, at spouts.Positions) (map[string]int64, error) {
			asked.Add(1)
			for _, position = range at {
			}
			return map[string]int64{"p": waiting.Load()}, nil
		}}
		store := newSteeredStore(1)
		release := store.holdWrites()
		job := build(t, wordCount(spout, store.opaque("counts")), trident.WithMaxPending(2))
		running, begun := start(t, job), time.Now()
		time.Sleep(time.Minute)
		equal(t, "questions while nobody looks", 0, asked.Load())

		waiting.Store(3)
		s := statusAtRest(t, job)
		must(t, s.Unhealthy)
		equal(t, "lanes", []report.LaneStatus{{
			State: report.LaneUp, Since: begun, InFlight: []report.OpenBatch{{TxID: 1, Begun: begun, Committing: true}, {TxID: 2, Begun: begun}},
			Lag: []report.Lag{{Stream: "lines", Partitions: map[string]int64{"p": 3}}},
		}}, s.Lanes)
		equal(t, "the position asked about, which is the committed one", nil, position)
		waiting.Store(8)
		equal(t, "the lag at once", 3, statusAtRest(t, job).Lanes[0].Lag[0].Partitions["p"])

		time.Sleep(10 * time.Second)
		s = statusAtRest(t, job)
		equal(t, "state", report.LaneStuck, s.Lanes[0].State)
		failsWith(t, s.Unhealthy, "the job is stuck: batch 1 has been in flight for 1m10s")
		must(t, s.Unready)
		equal(t, "history", []report.Period{
			{Start: begun.Add(60 * time.Second), Lag: 3}, {Start: begun.Add(65 * time.Second), Lag: -1}, {Start: begun.Add(70 * time.Second), Lag: 8},
		}, s.History)

		release()
		must(t, running.wait())
		equal(t, "records in the last period", 3, statusAtRest(t, job).History[2].Records)
		time.Sleep(24 * time.Hour)
		s = statusAtRest(t, job)
		equal(t, "the history's reach", 595*time.Second, s.At.Sub(s.History[0].Start))
		equal(t, "time of the commits", 70*time.Second, s.Totals.CommitTime.Sum)
		if position == nil {
			t.Error("the spout was not asked about the new position")
		}
	})
}

func TestAGaugeThatFailsMakesTheJobUnhealthy(t *testing.T) {
	for says, fail := range map[string]func(context.Context) error{
		"no broker":         func(context.Context) error { return errors.New("no broker") },
		"deadline exceeded": func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"panic: oops":       func(context.Context) error { panic("oops") },
	} {
		inBubble(t, says, func(t *testing.T) {
			spout := gauged{spouts.Channel(line, make(chan string)), func(ctx context.Context, _ spouts.Positions) (map[string]int64, error) {
				return nil, fail(ctx)
			}}
			job := build(t, wordCount(spout, new(states.Memory).Opaque("counts")))
			running := start(t, job)
			s := statusAtRest(t, job)
			failsWith(t, s.Unhealthy, `the lag of stream "lines" is unknown`, says)
			must(t, s.Unready)
			equal(t, "the lag in the history", -1, s.History[0].Lag)
			must(t, running.stop())
		})
	}
}

// A hangingStore ignores the context of its reads.
type hangingStore struct {
	states.Memory
	hang  atomic.Bool
	hung  atomic.Int64
	wakes chan struct{}
}

func (s *hangingStore) Get(ctx context.Context, shard int, keys []states.Key) ([][]byte, error) {
	if s.hang.Load() {
		s.hung.Add(1)
		<-s.wakes
		return nil, errCut
	}
	return s.Memory.Get(ctx, shard, keys)
}

func TestAStoreThatHangsDoesNotHoldTheStatusUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &hangingStore{wakes: make(chan struct{})}
		job := build(t, wordCount(spouts.Channel(line, make(chan string)), states.NewMap(store, states.Opaque, "counts")))
		running := start(t, job)
		must(t, statusAtRest(t, job).Unready)
		store.hang.Store(true)
		for range 3 {
			time.Sleep(time.Second)
			asked, s := time.Now(), job.Status(t.Context())
			equal(t, "the wait", 2*time.Second, s.At.Sub(asked))
			failsWith(t, s.Unready, "the store memory does not answer")
			failsWith(t, s.Unhealthy, "the store memory does not answer")
		}
		equal(t, "reads that hang", 1, store.hung.Load())
		store.hang.Store(false)
		close(store.wakes)
		time.Sleep(time.Second)
		must(t, job.Status(t.Context()).Unhealthy)
		must(t, running.stop())
	})
}

func TestALaneRetriesUntilItHasGotPastItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		down.Store(true)
		spout := failingToOpen{spouts.Channel(line, make(chan string)), &down}
		job := build(t, wordCount(spout, new(states.Memory).Opaque("counts")))
		running, begun := start(t, job), time.Now()
		time.Sleep(time.Minute)
		s := statusAtRest(t, job)
		isError(t, s.Unhealthy, spouts.ErrUnavailable)
		equal(t, "state", report.LaneRetrying, s.Lanes[0].State)
		equal(t, "since", begun, s.Lanes[0].Since)
		equal(t, "kinds of error", 1, len(s.Errors))
		equal(t, "repeats", s.Totals.Failures, s.Errors[0].Count)

		down.Store(false)
		time.Sleep(time.Minute)
		must(t, statusAtRest(t, job).Unhealthy)
		must(t, running.stop())
	})
}

type failingToOpen struct {
	spouts.Spout
	down *atomic.Bool
}

func (f failingToOpen) Open(ctx context.Context, span spouts.Span) (spouts.Source, error) {
	if f.down.Load() {
		return nil, spouts.ErrUnavailable
	}
	return f.Spout.Open(ctx, span)
}

func TestAnErrorThatEndsTheJobStaysInItsStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries atomic.Int64
		fail := visit(func(context.Context, string) error {
			return fmt.Errorf("try %d: %s", tries.Add(1), strings.Repeat("é", 5000))
		})
		job := build(t, wordCount(spouts.Fixed(line, []string{"a"}), new(states.Memory).Opaque("counts"), fail), trident.WithRetries(20))
		err := job.Run(t.Context())
		s := job.Status(t.Context())
		isError(t, s.Unhealthy, err)
		isError(t, s.Unready, err)
		equal(t, "errors kept: the last, and eight retries", 9, len(s.Errors))
		equal(t, "the newest", "fatal", s.Errors[0].Kind)
		if contains(t, s.Errors[1].Text, "try 20: é", "é…"); len(s.Errors[1].Text) > 2010 {
			t.Errorf("it keeps %d bytes of an error", len(s.Errors[1].Text))
		}
	})
}

func TestQueriesAreCountedAndHooksAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := wordCount(spouts.Fixed(line, []string{"a"}), new(states.Memory).Opaque("counts"))
		top.NewDRPCStream("nap").Each(ops.Filter(trident.Args, func(args string) bool {
			nap, err := time.ParseDuration(args)
			if err != nil {
				panic("no duration")
			}
			time.Sleep(nap)
			return true
		}))
		var job *trident.Job
		var story []string
		job = build(t, top,
			trident.WithHooks(trident.Hooks{Committed: func(trident.Batch) { ask(t, job, "nap", "5ms") }}),
			trident.WithHooks(trident.Hooks{
				Committed: func(trident.Batch) {
					story = append(story, fmt.Sprint("committed ", job.Status(t.Context()).Lanes[0].TxID))
				},
				Queried: func(q trident.Query) {
					story = append(story, fmt.Sprintf("%q %v %v", q.Function, q.Time, q.Err != nil))
				},
			}))
		must(t, job.Run(t.Context()))
		ask(t, job, "nap", "6ms")
		ask(t, job, "nap", "1m")
		for _, function := range []string{"nap", "made up"} {
			if _, err := job.Execute(t.Context(), function, ""); err == nil {
				t.Errorf("%s gave no error", function)
			}
		}
		equal(t, "story", []string{`"nap" 5ms false`, "committed 1", `"nap" 6ms false`, `"nap" 1m0s false`, `"nap" 0s true`, `"" 0s true`}, story)

		s := job.Status(t.Context())
		var calls []string
		for _, f := range s.Functions {
			calls = append(calls, fmt.Sprintf("%q: %d of %d failed", f.Name, f.Failed, f.Time.Count))
		}
		equal(t, "calls", []string{`"": 1 of 1 failed`, `"nap": 1 of 4 failed`, `"words": 0 of 0 failed`}, calls)
		upTo := maps.Collect(s.Functions[1].Time.Buckets)
		equal(t, "calls up to 1 ms, 5 ms, 10 ms and 30 s", []int64{1, 2, 3, 3},
			[]int64{upTo[time.Millisecond], upTo[5*time.Millisecond], upTo[10*time.Millisecond], upTo[30*time.Second]})
		equal(t, "errors", 1, len(s.Errors))
		contains(t, s.Errors[0].Text, "no duration")
	})
}

func TestStatusKnowsTheLastRunsCommitAndWatermark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, at := new(states.Memory).Opaque("counts"), time.Unix(1000, 0)
		timed := func() *trident.Topology {
			top := trident.NewTopology("timed")
			top.NewStream("times", spouts.Fixed(trident.Field[time.Time]("at"), []time.Time{at.Add(-time.Second), at})).EventTime("at", time.Second).DropLate().
				PersistAggregate(state, ops.Count("count"))
			return top
		}
		first := run(t, timed()).Status(t.Context())
		time.Sleep(time.Hour)
		for _, s := range []trident.Status{first, run(t, timed()).Status(t.Context())} {
			equal(t, "the commit's time and the watermark", []time.Time{first.At, at.Add(-time.Second)}, []time.Time{s.Lanes[0].CommittedAt, s.Lanes[0].Watermark})
		}
	})
}

func TestMermaid(t *testing.T) {
	golden(t, "plans/wordcount.mmd", build(t, wordCount(spouts.Fixed(line), new(states.Memory).Opaque("counts"))).Diagram().Mermaid())

	top := trident.NewTopology("odd")
	top.NewDRPCStream("é\"]\n%%{x}%% <b>`*_$$ fa:fa-car #35;")
	contains(t, build(t, top).Diagram().Mermaid(),
		`step1(["drpc é#34;#93;#10;#37;#37;#123;x#125;#37;#37; #60;b#62;#96;#42;#95;#36;#36; fa#58;fa#45;car #35;35#59;"])`)
}
