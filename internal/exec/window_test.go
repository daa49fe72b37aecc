package exec_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestWindowsCloseOnceAndExpire(t *testing.T) {
	for _, test := range []struct {
		window              ops.Window
		input, closed, kept string
		watermark           int64
	}{
		{ops.Tumbling(10 * time.Second), "a@1 a@9 b@10|a@14 a@7|a@15|a@9 b@24|b@51",
			"a[0,10)=3 a[10,20)=2 b[10,20)=1 b[20,30)=1", "b:20000 b:50000", 46},
		{ops.Sliding(10*time.Second, 5*time.Second), "a@1 a@7|a@20", "a[-5,5)=1 a[0,10)=2 a[5,15)=1", "a:-5000 a:0 a:15000 a:20000 a:5000", 15},
		{ops.Session(4 * time.Second), "a@10 a@16 b@12|a@13 b@11|b@15|a@60", "a[10,20)=3 b[11,19)=3", "a:60000", 55},
		{ops.Session(4 * time.Second), "x:y@1 x@2 x\\@3|x:y@4 z@50", `x:y[1,8)=2 x[2,6)=1 x\[3,7)=1`, "z:50000", 45},
	} {
		j := newTimedJob(t)
		j.define = func(top *trident.Topology) *trident.State {
			return top.NewStream("s", events(strings.Split(test.input, "|")...)).EventTime(at, 5*time.Second).DropLate().
				GroupBy(word).Window(test.window).KeepFor(20*time.Second).PersistAggregate(j.state("counts"), ops.Count(n))
		}
		j.run()
		j.expect(test.window.Name, test.watermark, test.closed)
		j.expectKeys("counts", test.kept)
	}
}

func TestUngroupedWindowsAndTheirRange(t *testing.T) {
	for _, test := range []struct {
		window ops.Window
		want   string
	}{
		{ops.Tumbling(10 * time.Second), "[[10000,20000,2],[30000,40000,1]]"},
		{ops.Session(5 * time.Second), "[[11000,17000,2],[31000,36000,1]]"},
	} {
		j := newTimedJob(t)
		top := trident.NewTopology("t")
		counts := top.NewStream("s", events("a@1 b@12", "c@11 d@31 e@40")).EventTime(at, 5*time.Second).DropLate().
			Window(test.window).PersistAggregate(j.state("counts"), ops.Count(n))
		type span struct{ From, To time.Time }
		top.NewDRPCStream("range").Each(ops.JSON[span](trident.Args)).StateQuery(counts, ops.WindowsGet(trident.Field[time.Time]("from"), "to", n)).
			Project(ops.WindowStart, ops.WindowEnd, n)
		job, err := top.Build(quiet(j)...)
		if err == nil {
			err = job.Run(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		got, err := job.Execute(t.Context(), "range", `{"from":"1970-01-01T00:00:01.0001Z","to":"1970-01-01T00:00:40Z"}`)
		agree(t, test.window.Name, test.want+"<nil>", fmt.Sprint(got, err))
		got, err = job.Execute(t.Context(), "range", `{"from":"1970-01-01T00:00:40Z","to":"1970-01-01T00:00:00Z"}`)
		agree(t, "a range that ends before it starts", "[]<nil>", fmt.Sprint(got, err))
		_, err = job.Execute(t.Context(), "range", `{"from":"0001-01-01T00:00:00Z","to":"9999-01-01T00:00:00Z"}`)
		agree(t, "too long a range is refused", test.window.Gap == 0, strings.Contains(fmt.Sprint(err), "more than 100000 windows"))
	}
}

func TestProcessingTimeClosesWithNoInputAndAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, zero := newTimedJob(t, "p"), time.Now().Unix()
		j.define = func(top *trident.Topology) *trident.State {
			return top.NewStream("s", j.spout()).ProcessingTime("now").GroupBy(word).Window(ops.Tumbling(10*time.Second)).
				KeepFor(16*time.Second).PersistAggregate(j.state("counts"), ops.Count(n))
		}
		stop := j.start()
		j.send("p", "a@1 a@99999")
		time.Sleep(8 * time.Second)
		j.expect("at 9 s", -1, "")
		time.Sleep(2 * time.Second)
		j.expect("at 11 s", -1, fmt.Sprintf("a[%d,%d)=2", zero, zero+10))
		j.send("p", "b@1")
		stop()
		time.Sleep(10 * time.Second)
		j.start()
		time.Sleep(time.Second)
		j.expect("at 23 s", -1, fmt.Sprintf("b[%d,%d)=1", zero+10, zero+20))
		j.expectKeys("counts", fmt.Sprintf("a:%d000 b:%d000", zero, zero+10))
		time.Sleep(2 * time.Minute)
		j.expectKeys("counts", "")
		batches, _ := j.totals()
		agree(t, "batches: for each window one to fill it, one to close it, and two to expire it", 8, batches)
	})
}

func TestCountWindowsGoOnAfterARestart(t *testing.T) {
	memory, batches := new(states.Memory), [][]int64{{1, 2, 3}, {4}, {}, {5, 6, 7, 8, 9}}
	var closed []string
	for i := range batches {
		top := trident.NewTopology("t")
		top.NewStream("s", spouts.Fixed("value", batches[:i+1]...)).Number("rows", "row").Window(ops.SlidingCount(5, 2)).KeepFor(0).
			PersistAggregate(memory.Opaque("sums"), ops.Sum("value", n)).Closed().
			Each(ops.PeekFunc(func(w struct{ WindowStart, WindowEnd, N int64 }) { closed = append(closed, fmt.Sprint(w)) }))
		if err := top.Run(t.Context(), quiet(memory, trident.WithParallelism(1))...); err != nil {
			t.Fatal(err)
		}
	}
	agree(t, "closed", []string{"{-3 2 3}", "{-1 4 10}", "{1 6 20}", "{3 8 30}"}, closed)
	keys, _ := keysOf(t, memory, "sums")
	agree(t, "keys", []string{"5", "7"}, keys)
}

// The window is so large that it closes over two batches, and the first of them adds to it.
func TestAReplayClosesTheSameKeys(t *testing.T) {
	some := func(from, to int) (all []Event) {
		for i := from; i < to; i++ {
			all = append(all, Event{strconv.Itoa(i), time.Unix(1, 0)})
		}
		return all
	}
	spout := spouts.FixedRows(some(0, 26_000), append(some(26_000, 42_000), parseEvents("z@10")...))
	memory, crash := new(states.Memory), errors.New("crash")
	var tries [][]string
	for workers := 1; workers <= 2; workers++ {
		top := trident.NewTopology("t")
		counts := top.NewStream("s", spout).EventTime(at, 0).DropLate().GroupBy(word).Window(ops.Tumbling(10*time.Second)).
			PersistAggregate(memory.Opaque("counts"), ops.Count(n))
		top.NewBolt("export", 1, ops.Committer(collect(func(task ops.Task, rows []Word, _ func(none)) error {
			if task.TxID == 1 {
				return nil
			}
			var words []string
			for _, row := range rows {
				words = append(words, row.Word)
			}
			tries = append(tries, slices.Sorted(slices.Values(words)))
			return crash
		})), counts.Closed().GlobalGrouping())
		if err := top.Run(t.Context(), quiet(memory, trident.WithRetries(0), trident.WithParallelism(workers))...); !errors.Is(err, crash) {
			t.Fatal(err)
		}
	}
	if len(tries[0]) == 0 || !slices.Equal(tries[0], tries[1]) {
		t.Errorf("the tries closed %d and %d keys, and not the same", len(tries[0]), len(tries[1]))
	}
}

func TestAReplayHasTheTimeOfItsFirstTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, crash := new(states.Memory), errors.New("crash")
		var tries [][]Total
		for range 2 {
			top := trident.NewTopology("t")
			counts := top.NewStream("s", events("a@1")).ProcessingTime("now").GroupBy(word).Window(ops.Tumbling(time.Second)).
				PersistAggregate(memory.Opaque("counts"), ops.Count(n))
			top.NewBolt("export", 1, ops.Committer(collect(func(_ ops.Task, rows []Total, _ func(none)) error {
				tries = append(tries, rows)
				return crash
			})), counts.Closed().GlobalGrouping(), counts.NewValuesStream().GlobalGrouping())
			if err := top.Run(t.Context(), quiet(memory, trident.WithRetries(0))...); !errors.Is(err, crash) {
				t.Fatal(err)
			}
			time.Sleep(time.Hour)
		}
		want := []Total{{"a", 946684800000, 946684801000, 1}}
		agree(t, "the tries", [][]Total{want, want}, tries)
	})
}

func TestAStatesWindowsCannotChange(t *testing.T) {
	memory := new(states.Memory)
	run := func(w ops.Window) error {
		top := trident.NewTopology("t")
		top.NewStream("s", events("a@1")).EventTime(at, 0).DropLate().GroupBy(word).Window(w).PersistAggregate(memory.Opaque("counts"), ops.Count(n))
		return top.Run(t.Context(), quiet(memory)...)
	}
	if err := run(ops.Days("UTC")); err != nil {
		t.Fatal(err)
	}
	for _, w := range []ops.Window{ops.Days("Europe/Paris"), ops.Months("UTC"), ops.Tumbling(time.Hour), ops.Session(time.Hour)} {
		if err := run(w); !errors.Is(err, trident.ErrIncompatible) || !strings.Contains(err.Error(), "days in UTC") || !strings.Contains(err.Error(), w.Name) {
			t.Errorf("%s: got %v", w.Name, err)
		}
	}
}

// An undo deletes a key whose previous value is null, and the index would still list it.
func TestAWindowsValueCannotBeNull(t *testing.T) {
	for _, w := range []ops.Window{ops.Tumbling(time.Second), ops.Session(time.Second)} {
		top := trident.NewTopology("t")
		top.NewStream("s", events("a@1")).EventTime(at, 0).DropLate().Window(w).PersistAggregate(new(states.Memory).Opaque("lists"),
			ops.Combine(word, "list", func(string) []string { return nil }, func(a, b []string) []string { return append(a, b...) }))
		err := top.Run(t.Context(), trident.WithLogger(nil), trident.WithRetries(0))
		if err == nil || !strings.Contains(err.Error(), "null") {
			t.Errorf("%s: got %v", w.Name, err)
		}
	}
}

func TestWindowsThatOpenAndCloseInABatchCostNoReadEach(t *testing.T) {
	j, top := newTimedJob(t), trident.NewTopology("t")
	closed := 0
	top.NewStream("s", spouts.Fixed(n, make([]int64, 2000))).Number("rows", "row").Window(ops.TumblingCount(2)).
		PersistAggregate(j.state("counts"), ops.Count("count")).Closed().Each(ops.Peek(ops.WindowEnd, func(int64) { closed++ }))
	if err := top.Run(t.Context(), quiet(j)...); err != nil || closed != 1000 || j.gets > 50 {
		t.Errorf("%d windows closed with %d reads: %v", closed, j.gets, err)
	}
	j.expectKeys("counts.index", "directory")
}

func TestTumblingWindowsAllocateNothingForARow(t *testing.T) {
	allocations := func(rows int) float64 {
		batch := make([]Event, rows)
		for i := range batch {
			batch[i] = Event{"abcdefgh"[i%8:], time.UnixMilli(int64(i * 30_000 / rows))}
		}
		return testing.AllocsPerRun(1, func() {
			top := trident.NewTopology("t")
			top.NewStream("s", spouts.FixedRows(batch)).EventTime(at, time.Second).DropLate().GroupBy(word).Window(ops.Tumbling(10*time.Second)).
				PersistAggregate(new(states.Memory).Opaque("counts"), ops.Count(n))
			if err := top.Run(t.Context(), trident.WithLogger(nil), trident.WithParallelism(1)); err != nil {
				t.Fatal(err)
			}
		})
	}
	if few, many := allocations(2000), allocations(102_000); many-few > 1000 {
		t.Errorf("100,000 more rows made %v more allocations", many-few)
	}
}
