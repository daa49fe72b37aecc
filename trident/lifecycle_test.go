package trident_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// A bubble fails if a goroutine outlives it, so each of these tests also shows that Run leaves none behind.

func TestEndingTheContextCommitsTheOpenBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input, store := numbered(1000), newSteeredStore(1)
		spout, state, release := uncutLines(spouts.Opaque, input), store.opaque("counts"), store.holdWrites()
		job := build(t, wordCount(spout, state), trident.WithBatchSize(10))
		running := start(t, job)
		time.Sleep(time.Minute)
		running.cancel()
		time.Sleep(time.Second)
		release()
		must(t, running.wait())
		equal(t, "after the stop", tally(input[:30]), committed(t, state))

		must(t, job.Run(t.Context()))
		equal(t, "after a second run", tally(input), committed(t, state))
	})
}

func TestAStopGivesUpAfterItsTimeout(t *testing.T) {
	for _, stuck := range []string{"store", "function"} {
		inBubble(t, stuck, func(t *testing.T) {
			input, store := numbered(100), newSteeredStore(1)
			spout, state := uncutLines(spouts.Transactional, input), store.opaque("counts")
			var steps []ops.Function
			if stuck == "store" {
				store.holdWrites()
			} else {
				steps = append(steps, visit(func(ctx context.Context, _ string) error {
					<-ctx.Done()
					return ctx.Err()
				}))
			}
			spout.pieceRows = 1
			var log transcript
			running := start(t, build(t, wordCount(spout, state, steps...), trident.WithBatchSize(10), trident.WithStopTimeout(7*time.Second), log.option()))
			time.Sleep(time.Minute)
			asked := time.Now()
			must(t, running.stop())
			equal(t, "the wait", 7*time.Second, time.Since(asked))
			contains(t, log.String(), "stopping without the open batches")
			equal(t, "sources and pieces left open", [2]int64{}, [2]int64{spout.sources.Load(), spout.pieces.Load()})
			equal(t, "stored", nil, stored(t, state))

			store.held.Store(nil)
			run(t, wordCount(spout, state))
			equal(t, "after a second run", tally(input), committed(t, state))
		})
	}
}

func TestAJobWithNothingToCommitStopsAtOnce(t *testing.T) {
	down := steeredLines(spouts.Opaque)
	down.before = func(string) error { return spouts.ErrUnavailable }
	for name, newSpout := range map[string]func() spouts.Spout{
		"no input":              func() spouts.Spout { return spouts.Channel(line, make(chan string)) },
		"a source that is down": func() spouts.Spout { return down },
	} {
		inBubble(t, name, func(t *testing.T) {
			batches := 0
			hooks := trident.WithHooks(trident.Hooks{Committed: func(trident.Batch) { batches++ }})
			running := start(t, build(t, wordCount(newSpout(), new(states.Memory).Opaque("counts")), hooks))
			time.Sleep(time.Minute)
			asked := time.Now()
			must(t, running.stop())
			equal(t, "the wait", 0, time.Since(asked))
			equal(t, "batches", 0, batches)
		})
	}
}

func TestAContextThatHasEndedReadsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	spout := uncutLines(spouts.Opaque, numbered(5))
	must(t, build(t, wordCount(spout, new(states.Memory).Opaque("counts"))).Run(ctx))
	equal(t, "records read", 0, spout.taken.Load())
}

func TestStoppingAtAnyRecordLosesAndDoublesNothing(t *testing.T) {
	input := append(numbered(60), numbered(60)...)
	for _, timeout := range []time.Duration{0, time.Second} {
		for _, kind := range []spouts.Kind{spouts.Transactional, spouts.Opaque} {
			inBubble(t, fmt.Sprint(kind, " ", timeout), func(t *testing.T) {
				spout, state := uncutLines(kind, input), newSteeredStore(3).opaque("counts")
				spout.pieceRows = 3
				for stopAt := int64(1); stopAt < 20; stopAt++ {
					ctx, cancel := context.WithCancel(t.Context())
					var seen atomic.Int64
					stopping := visit(func(context.Context, string) error {
						if seen.Add(1) == stopAt {
							cancel()
						}
						return nil
					})
					must(t, build(t, wordCount(spout, state, stopping), trident.WithBatchSize(4), trident.WithStopTimeout(timeout)).Run(ctx))
					cancel()
				}
				run(t, wordCount(spout, state))
				equal(t, "counts", tally(input), committed(t, state))
			})
		}
	}
}

func TestABlockedStoreStopsTheSpout(t *testing.T) {
	const pieceRows, workers, keyBytes = 10, 2, 1000
	input := numbered(3000)
	for i := range input {
		input[i] += strings.Repeat("x", keyBytes)
	}
	for name, c := range map[string]struct {
		options     []trident.Option
		least, most int64
	}{
		"one batch":    {[]trident.Option{trident.WithBatchSize(100), trident.WithMaxPending(1)}, 100, 100},
		"five batches": {[]trident.Option{trident.WithBatchSize(100), trident.WithMaxPending(5)}, 500, 500},
		// A batch's size is known only once the workers have had its pieces, so each of the three may take a few more.
		"bytes": {[]trident.Option{trident.WithBatchBytes(100 * keyBytes)}, 100, 3 * (100 + (2*workers+2)*pieceRows)},
	} {
		inBubble(t, name, func(t *testing.T) {
			store, spout := newSteeredStore(1), uncutLines(spouts.Opaque, input)
			spout.pieceRows = pieceRows
			release := store.holdWrites()
			running := start(t, build(t, wordCount(spout, store.opaque("counts")), append(c.options, trident.WithParallelism(workers))...))
			time.Sleep(time.Hour)
			if taken := spout.taken.Load(); taken < c.least || taken > c.most {
				t.Errorf("the spout gave %d records, want %d to %d", taken, c.least, c.most)
			}
			release()
			must(t, running.wait())
			equal(t, "keys", len(input), len(stored(t, store.opaque("counts"))))
		})
	}
}

func TestLaterBatchesRunAheadAndCommitInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		var passed atomic.Int64
		slowFirst := visit(func(_ context.Context, line string) error {
			if line == "first" {
				<-release
			}
			passed.Add(1)
			return nil
		})
		var batches []trident.Batch
		state := new(states.Memory).Opaque("counts")
		spout := spouts.Fixed(line, []string{"first"}, []string{"a", "a"}, nil, []string{"a"})
		running := start(t, build(t, wordCount(spout, state, slowFirst), trident.WithParallelism(2),
			trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { batches = append(batches, b) }})))
		time.Sleep(time.Minute)
		equal(t, "records that passed the first", 2, passed.Load())
		equal(t, "stored meanwhile", nil, stored(t, state))
		close(release)
		must(t, running.wait())
		equal(t, "commits", []trident.Batch{
			{TxID: 1, Records: 1, CacheMisses: 1}, {TxID: 2, Records: 2, CacheMisses: 1}, {TxID: 3}, {TxID: 4, Records: 1, CacheHits: 1},
		}, batches)
	})
}

func TestPartitionsRunInParallel(t *testing.T) {
	const workers = 4
	for _, where := range []string{"as read", "after a shuffle"} {
		inBubble(t, where, func(t *testing.T) {
			var instances atomic.Int64
			slow := ops.PerWorker(func() ops.Function {
				instances.Add(1)
				var once sync.Once
				return visit(func(context.Context, string) error {
					once.Do(func() { time.Sleep(time.Second) })
					return nil
				})
			})
			spout, top := steeredLines(spouts.Transactional, numbered(100)), trident.NewTopology("parallel")
			spout.pieceRows = 100 / workers
			lines := top.NewStream("lines", spout)
			if where == "after a shuffle" {
				lines = lines.GroupBy(line).Aggregate(counting)
			}
			lines.Each(slow)
			instances.Store(0)
			began := time.Now()
			run(t, top, trident.WithParallelism(workers))
			equal(t, "the time", time.Second, time.Since(began).Round(100*time.Millisecond))
			equal(t, "instances", workers, instances.Load())
		})
	}
}

func TestABatchEndsSoonWhenIdleAndAtItsDelayUnderABacklog(t *testing.T) {
	inBubble(t, "idle", func(t *testing.T) {
		queue, state := make(chan string), new(states.Memory).Opaque("counts")
		top := wordCount(spouts.Channel(line, queue), state)
		top.NewStream("silent", spouts.Channel(word, make(chan string))).Each(ops.FilterNull(word))
		running := start(t, build(t, top, trident.WithBatchDelay(time.Hour)))
		queue <- "a"
		time.Sleep(20 * time.Millisecond)
		equal(t, "counts", map[string]int64{"a": 1}, committed(t, state))
		must(t, running.stop())
	})
	inBubble(t, "backlog", func(t *testing.T) {
		spout := uncutLines(spouts.Opaque, numbered(12))
		spout.pieceRows, spout.before = 1, func(method string) error {
			if method == "Next" {
				time.Sleep(300 * time.Millisecond)
			}
			return nil
		}
		var sizes []int64
		run(t, wordCount(spout, new(states.Memory).Opaque("counts")), trident.WithBatchDelay(time.Second),
			trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { sizes = append(sizes, b.Records) }}))
		equal(t, "records in each batch, of which the first has an eighth of the time", []int64{1, 4, 4, 3}, sizes)
	})
}

func TestHooksTellTheStory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var story []string
		hooks := trident.WithHooks(trident.Hooks{
			Resumed:   func(at trident.TakeOver) { story = append(story, fmt.Sprint("resumed at ", at.TxID)) },
			Committed: func(b trident.Batch) { story = append(story, fmt.Sprintf("committed %d with %d", b.TxID, b.Records)) },
			Failed:    func(err error) { story = append(story, "failed: "+err.Error()) },
		})
		store := newSteeredStore(1)
		store.cutAt(2, true)
		job := run(t, wordCount(spouts.Fixed(line, []string{"a", "b c"}, []string{"a"}, []string{"a"}), store.opaque("counts")), hooks)
		must(t, job.Run(t.Context()))
		equal(t, "story", []string{
			"resumed at 0", "committed 1 with 2", "failed: the connection was cut", "committed 2 with 1", "resumed at 2", "committed 3 with 1", "resumed at 3",
		}, story)
	})
}

func TestAJobRunsOnceAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := build(t, wordCount(spouts.Channel(line, make(chan string)), new(states.Memory).Opaque("counts")))
		running := start(t, job)
		synctest.Wait()
		failsWith(t, job.Run(t.Context()), "running already")
		must(t, running.stop())
	})
}

func TestAReplacedJobWritesNothingMore(t *testing.T) {
	for _, shards := range []int{1, 3} {
		inBubble(t, fmt.Sprint(shards, " shards"), func(t *testing.T) {
			input, state, wake := numbered(50), newSteeredStore(shards).opaque("counts"), make(chan struct{})
			pausing := visit(func(_ context.Context, line string) error {
				if line == "w25" {
					<-wake
				}
				return nil
			})
			old := start(t, build(t, wordCount(uncutLines(spouts.Opaque, input), state, pausing), trident.WithBatchSize(10)))
			time.Sleep(time.Minute)
			run(t, wordCount(uncutLines(spouts.Opaque, input), state))
			close(wake)
			isError(t, old.wait(), trident.ErrReplaced)
			equal(t, "counts", tally(input), committed(t, state))
		})
	}
}

func TestAJobThatDoesNotFitLeavesTheRunningOneAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, store := make(chan string), new(states.Memory)
		running := start(t, build(t, wordCount(spouts.Channel(line, queue), store.Opaque("counts"))))
		queue <- "a"
		time.Sleep(time.Second)
		err := build(t, wordCount(spouts.Channel(line, make(chan string)), store.Transactional("counts"))).Run(t.Context())
		isError(t, err, trident.ErrIncompatible)
		queue <- "a"
		close(queue)
		must(t, running.wait())
		equal(t, "counts", map[string]int64{"a": 2}, committed(t, store.Opaque("counts")))
	})
}

func TestAFlushedStoreStopsTheJob(t *testing.T) {
	server, store := newMiniredis(t)
	job := build(t, wordCount(spouts.Fixed(line, []string{"a"}, []string{"a"}), states.NewMap(store, states.Opaque, "counts")),
		trident.WithHooks(trident.Hooks{Committed: func(trident.Batch) { server.FlushAll() }}))
	isError(t, job.Run(t.Context()), trident.ErrDataLost)
	_, err := job.Execute(t.Context(), "words", "a")
	isError(t, err, trident.ErrDataLost)
}

func TestTenTimesTheRecordsAllocateAboutTheSame(t *testing.T) {
	const few, batches = 2000, 4
	for name, c := range map[string]struct {
		line     func(i int) string
		describe func(*trident.Stream, states.Map)
	}{
		"words": {
			func(i int) string { return fmt.Sprint("the cat w", i%50) },
			func(lines *trident.Stream, state states.Map) {
				lines.Each(ops.Split(line, word)).GroupBy(word).PersistAggregate(state, counting)
			},
		},
		"repartitionings, a merge and a join": {
			func(i int) string { return fmt.Sprint("w", i%50) },
			func(lines *trident.Stream, state states.Map) {
				top := lines.Topology()
				merged := top.Merge(lines.Shuffle().ParallelismHint(2).BatchGlobal(), lines.PartitionBy(line).ParallelismHint(2).Broadcast().Global())
				top.Join(merged.On(line), lines.GroupBy(line).Aggregate(counting).On(line).Outer()).PersistAggregate(state, ops.Count("rows"))
			},
		},
		"JSON, a filter and a key of two fields": {
			func(i int) string {
				return fmt.Sprintf(`{"user":"u%d","page":"/a","region":"eu","millis":%d}`, i%50, i%200)
			},
			func(lines *trident.Stream, state states.Map) {
				lines.Each(ops.JSON[click](line)).Each(isSlow).GroupBy(user, page).PersistAggregate(state, ops.Sum(millis, count))
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var stages int
			allocations := func(records int) int {
				batch := make([]string, records)
				for i := range batch {
					batch[i] = c.line(i)
				}
				top := trident.NewTopology("allocations")
				c.describe(top.NewStream("lines", spouts.Fixed(line, slices.Repeat([][]string{batch}, batches)...)), new(states.Memory).Opaque("state"))
				job := build(t, top, trident.WithParallelism(1), trident.WithMaxPending(1))
				stages = strings.Count(job.Explain(), ": parallel,")
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				must(t, job.Run(t.Context()))
				runtime.ReadMemStats(&after)
				return int(after.Mallocs - before.Mallocs)
			}
			// A chunk may allocate in each stage that it goes through, but 512 records share it.
			small, large := allocations(few), allocations(10*few)
			t.Logf("%d allocations for %d records, and %d for ten times as many", small, few*batches, large)
			if chunks := 9 * few * batches / spouts.ChunkRows; large-small > 2*(stages-1)*chunks {
				t.Errorf("%d more chunks took %d more allocations", chunks, large-small)
			}
		})
	}
}
