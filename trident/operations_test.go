package trident_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// A watcher is a committer that notes each row as "txid/partition row", and forgets a txid that comes again.
type watcher[Row any] struct {
	task ops.Task
	seen map[int64][]string
}

func (w watcher[Row]) Execute(_ context.Context, r Row, _ func(struct{})) error {
	w.seen[w.task.TxID] = append(w.seen[w.task.TxID], fmt.Sprintf("%d/%d %s", w.task.TxID, w.task.Index, strings.Trim(asJSON(r), "{}")))
	return nil
}

func (watcher[Row]) Finish(context.Context, func(struct{})) error { return nil }

// watch runs the stream's topology, and gives the stream's rows, sorted.
func watch[Row any](t *testing.T, s *trident.Stream, options ...trident.Option) (rows []string) {
	t.Helper()
	var seen [8]map[int64][]string
	for i := range seen {
		seen[i] = map[int64][]string{}
	}
	s.PartitionPersist("watch", ops.Committer(func(task ops.Task) ops.BatchBolt[Row, struct{}] {
		delete(seen[task.Index], task.TxID)
		return watcher[Row]{task, seen[task.Index]}
	}))
	synctest.Test(t, func(t *testing.T) {
		run(t, s.Topology(), append([]trident.Option{trident.WithParallelism(1), trident.WithLogStore(new(states.Memory))}, options...)...)
	})
	for _, partition := range seen {
		for _, batch := range partition {
			rows = append(rows, batch...)
		}
	}
	slices.Sort(rows)
	for i := range rows {
		rows[i] = strings.ReplaceAll(rows[i], `"`, "")
	}
	return rows
}

func TestOperationsThatDependOnPartitions(t *testing.T) {
	type stream = *trident.Stream
	const n trident.Field[int] = "n"
	byN := func(s stream) stream { return s.Partition(n).ParallelismHint(3) }
	type numberRow struct{ N int }
	descending := func(a, b numberRow) int { return b.N - a.N }
	unwrap := ops.Map("best", n, func(r numberRow) int { return r.N })
	for name, c := range map[string]struct {
		apply func(stream) stream
		want  string
	}{
		"Shuffle":     {func(s stream) stream { return s.Shuffle().ParallelismHint(3) }, "1/0 N:0, 1/1 N:3, 1/2 N:-1, 2/0 N:4"},
		"a bare hint": {func(s stream) stream { return s.ParallelismHint(3) }, "1/0 N:0, 1/1 N:3, 1/2 N:-1, 2/0 N:4"},
		"Partition":   {byN, "1/0 N:0, 1/0 N:3, 1/2 N:-1, 2/1 N:4"},
		"Global":      {func(s stream) stream { return byN(s).Global().ParallelismHint(3) }, "1/0 N:-1, 1/0 N:0, 1/0 N:3, 2/0 N:4"},
		"BatchGlobal": {func(s stream) stream { return s.BatchGlobal().ParallelismHint(3) }, "1/1 N:-1, 1/1 N:0, 1/1 N:3, 2/2 N:4"},
		"Broadcast": {
			func(s stream) stream { return s.Broadcast().ParallelismHint(2) },
			"1/0 N:-1, 1/0 N:0, 1/0 N:3, 1/1 N:-1, 1/1 N:0, 1/1 N:3, 2/0 N:4, 2/1 N:4",
		},
		"a sum of each partition, even an empty one": {
			func(s stream) stream { return byN(s).PartitionAggregate(ops.Sum(n, n)) },
			"1/0 N:3, 1/1 N:0, 1/2 N:-1, 2/0 N:0, 2/1 N:4, 2/2 N:0",
		},
		"the least of each partition": {
			func(s stream) stream { return byN(s).PartitionAggregate(ops.Min(n, n)).Each(ops.FilterNull(n)) },
			"1/0 N:0, 1/2 N:-1, 2/1 N:4",
		},
		"the greatest row of each partition": {
			func(s stream) stream { return byN(s).PartitionAggregate(ops.MinBy("best", descending)).Map(unwrap) },
			"1/0 N:3, 1/2 N:-1, 2/1 N:4",
		},
		"the first two of each batch": {
			func(s stream) stream { return byN(s).Aggregate(ops.FirstN(2, "best", descending)).Map(unwrap) },
			"1/0 N:0, 1/0 N:3, 2/0 N:4",
		},
		"new values": {
			func(s stream) stream {
				return s.PersistAggregate(new(states.Memory).Opaque("sum"), ops.Sum(n, n)).NewValuesStream()
			},
			"1/0 N:2, 2/0 N:6",
		},
		"entries, with the batch's own": {
			func(s stream) stream {
				seen := s.GroupBy(n).PersistAggregate(new(states.Memory).Opaque("seen"), counting)
				return s.Aggregate(ops.Count("rows")).StateQuery(seen, ops.Entries(count, n))
			},
			"1/0 N:-1, 1/0 N:0, 1/0 N:3, 2/0 N:-1, 2/0 N:0, 2/0 N:3, 2/0 N:4",
		},
	} {
		t.Run(name, func(t *testing.T) {
			numbers := trident.NewTopology("t").NewStream("n", spouts.Fixed(n, []int{0, 3, -1}, []int{4}))
			equal(t, "rows", c.want, strings.Join(watch[numberRow](t, c.apply(numbers)), ", "))
		})
	}
}

func TestPartitionByKeepsAKeyInOnePartition(t *testing.T) {
	words := trident.NewTopology("t").NewStream("words", spouts.Fixed(word, numbered(40), numbered(40)))
	rows, used := watch[struct{ Word string }](t, words.PartitionBy(word).ParallelismHint(4)), map[byte]bool{}
	equal(t, "rows", 80, len(rows))
	for i, r := range rows[:40] {
		equal(t, "in the second batch", "2"+r[1:], rows[40+i])
		used[r[2]] = true
	}
	equal(t, "partitions", 4, len(used))
}

func TestJoins(t *testing.T) {
	type left struct {
		K *string
		L int
	}
	type right struct {
		Key *string
		R   int
	}
	type both struct {
		K    *string
		L, R *int
	}
	a, b, c := new("a"), new("b"), new("c")
	inner := []string{"K:a,L:1,R:5", "K:a,L:1,R:6", "K:a,L:2,R:5", "K:a,L:2,R:6", "K:null,L:4,R:8"}
	onlyLeft, onlyRight := "K:b,L:3,R:null", "K:c,L:null,R:7"
	for name, test := range map[string]struct {
		leftOuter, rightOuter, third bool
		want                         []string
	}{
		"inner":       {want: inner},
		"mixed":       {rightOuter: true, want: append(inner[:5:5], onlyLeft)},
		"outer":       {leftOuter: true, rightOuter: true, want: append(inner[:5:5], onlyLeft, onlyRight)},
		"three sides": {leftOuter: true, rightOuter: true, third: true, want: []string{onlyRight, onlyRight}},
	} {
		t.Run(name, func(t *testing.T) {
			top := trident.NewTopology("t")
			l := top.NewStream("l", spouts.FixedRows([]left{{a, 1}, {a, 2}, {b, 3}, {nil, 4}})).On(trident.Field[string]("k"))
			r := top.NewStream("r", spouts.FixedRows([]right{{a, 5}, {a, 6}, {c, 7}, {nil, 8}})).On(trident.Field[string]("key"))
			if test.leftOuter {
				l = l.Outer()
			}
			if test.rightOuter {
				r = r.Outer()
			}
			var more []trident.Side
			if test.third {
				more = append(more, top.NewStream("w", spouts.Fixed(word, []string{"c", "c"})).On(word))
			}
			got := watch[both](t, top.Join(l, r, more...).Global(), trident.WithParallelism(4))
			equal(t, "rows", "1/0 "+strings.Join(slices.Sorted(slices.Values(test.want)), " 1/0 "), strings.Join(got, " "))
		})
	}
}

func TestAJoinsKeysOutliveItsWorkersNextTask(t *testing.T) {
	top := trident.NewTopology("t")
	words := top.NewStream("words", spouts.Fixed(word, numbered(20), numbered(40)[20:], numbered(60)[40:]))
	state := new(states.Memory).Opaque("counts")
	top.Join(words.On(word), words.On(word)).Shuffle().GroupBy(word).PersistAggregate(state, counting)
	run(t, top, trident.WithParallelism(4))
	equal(t, "counts", tally(numbered(60)), committed(t, state))
}

func TestAJoinWaitsForTheSlowerSpoutsBatch(t *testing.T) {
	batches := [][]string{{"a"}, {"b"}, {"c"}}
	top, slow := trident.NewTopology("t"), steeredLines(spouts.Transactional, batches...)
	slow.before = takingAWhile
	joined := top.Join(top.NewStream("fast", spouts.Fixed(line, batches...)).On(line), top.NewStream("slow", slow).On(line))
	equal(t, "rows", []string{"1/0 Line:a", "2/0 Line:b", "3/0 Line:c"}, watch[struct{ Line string }](t, joined))
}

func TestADRPCStreamMayRepartitionBeforeItAggregates(t *testing.T) {
	top := trident.NewTopology("t")
	top.NewDRPCStream("f").Each(ops.Split(trident.Args, word)).PartitionBy(word).Aggregate(counting)
	equal(t, "reply", "[[3]]", ask(t, build(t, top), "f", "a b a"))
}

// A diary is an updater that notes its calls, and fails its first Commit of txid 2.
type diary struct {
	calls  []string
	failed bool
}

func (d *diary) BeginCommit(_ context.Context, txid int64) error {
	d.calls = append(d.calls, fmt.Sprint("begin ", txid))
	return nil
}

func (d *diary) Update(_ context.Context, rows []struct{ Word string }, _ func(struct{})) error {
	d.calls = append(d.calls, fmt.Sprint("update ", rows))
	return nil
}

func (d *diary) Commit(_ context.Context, txid int64) error {
	if d.calls = append(d.calls, fmt.Sprint("commit ", txid)); txid == 2 && !d.failed {
		d.failed = true
		return errors.New("not now")
	}
	return nil
}

func TestPartitionPersistRepeatsAFailedTxIDFromItsBeginning(t *testing.T) {
	top, d := trident.NewTopology("t"), new(diary)
	top.NewStream("words", spouts.Fixed(word, []string{"a", "b"}, []string{"c"}, nil)).Global().
		PartitionPersist("diary", ops.Update(func(_, _ int) ops.Updater[struct{ Word string }, struct{}] { return d }))
	run(t, top, trident.WithParallelism(1), trident.WithLogStore(new(states.Memory)))
	equal(t, "calls", "begin 1, update [{a} {b}], commit 1, begin 2, update [{c}], commit 2, begin 2, update [{c}], commit 2, begin 3, commit 3",
		strings.Join(d.calls, ", "))
}

func TestAJoinStaysAlignedThroughAFailureAndAFullBatch(t *testing.T) {
	batches := [][]string{{"a"}, {"b"}, {"c"}}
	top, fast, slow := trident.NewTopology("t"), steeredLines(spouts.Transactional, batches...), steeredLines(spouts.Transactional, batches...)
	fast.onEmit = func(attempt spouts.Attempt, _ []string) error {
		if attempt.TxID == 2 && attempt.Number == 0 {
			return errors.New("not now")
		}
		return nil
	}
	slow.before = takingAWhile
	joined := top.Join(top.NewStream("fast", fast).On(line), top.NewStream("slow", slow).On(line))
	equal(t, "rows", []string{"1/0 Line:a", "2/0 Line:b", "3/0 Line:c"}, watch[struct{ Line string }](t, joined, trident.WithBatchBytes(1)))
}

// takingAWhile slows a steered spout, on a bubble's clock.
func takingAWhile(method string) error {
	if method == "Next" {
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}
