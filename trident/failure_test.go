package trident_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

var errBoom = errors.New("boom")

func operatorError(t *testing.T, err error) *trident.OperatorError {
	t.Helper()
	failure, ok := errors.AsType[*trident.OperatorError](err)
	if !ok {
		t.Fatalf("got %v, want an OperatorError", err)
	}
	return failure
}

func writeLines(t *testing.T, lines ...string) string {
	path := filepath.Join(t.TempDir(), "in.txt")
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	return path
}

type oneWord struct{ Word string }

// A culprit is user code that calls trip, which fails for the word "bad".
type culprit struct {
	operator string
	// mayFail says that the code can return an error, and not only panic.
	mayFail  bool
	function func(trip func(word string) error) ops.Function
	combiner func(trip func(word string) error) ops.Combiner
}

var culprits = map[string]culprit{
	"Map": {operator: "Map(word)", function: func(trip func(string) error) ops.Function {
		return ops.Map(word, "ok", func(w string) bool { return trip(w) == nil })
	}},
	"FlatMap": {operator: "FlatMap(word)", function: func(trip func(string) error) ops.Function {
		return ops.FlatMap(word, "ok", func(w string) []bool { return []bool{trip(w) == nil} })
	}},
	"Filter": {operator: "Filter(word)", function: func(trip func(string) error) ops.Function {
		return ops.Filter(word, func(w string) bool { return trip(w) == nil })
	}},
	"TryMap": {operator: "TryMap(word)", mayFail: true, function: func(trip func(string) error) ops.Function {
		return ops.TryMap(word, word, func(w string) (string, error) { return w, trip(w) })
	}},
	"Func": {operator: "Func(word)", mayFail: true, function: func(trip func(string) error) ops.Function {
		return ops.Func(func(in oneWord) (oneWord, error) { return in, trip(in.Word) })
	}},
	"FlatFunc": {operator: "FlatFunc(word)", mayFail: true, function: func(trip func(string) error) ops.Function {
		return ops.FlatFunc(func(_ context.Context, in oneWord, emit func(oneWord)) error {
			emit(in)
			return trip(in.Word)
		})
	}},
	"FilterFunc": {operator: "FilterFunc(word)", mayFail: true, function: func(trip func(string) error) ops.Function {
		return ops.FilterFunc(func(in oneWord) (bool, error) { return true, trip(in.Word) })
	}},
	"init": {operator: "partial CombineFunc(word) by word", mayFail: true, combiner: func(trip func(string) error) ops.Combiner {
		return ops.CombineFunc(count, func(in oneWord) (int64, error) { return 1, trip(in.Word) }, func(a, b int64) (int64, error) { return a + b, nil })
	}},
}

// A manner is a way to fail.
type manner struct {
	fail  func() error
	text  string
	tries int64
}

var manners = map[string]manner{
	"error":  {func() error { return errBoom }, "boom", 3},
	"panic":  {func() error { panic("boom") }, "panic: boom", 3},
	"reject": {func() error { return fmt.Errorf("checking: %w", ops.Reject(errBoom)) }, "bad record: boom", 1},
}

func TestAFailureInUserCodeCommitsNothingOfItsBatch(t *testing.T) {
	// Batches have two lines. The bad word has other rows before it, some of which a filter drops.
	lines := []string{"a b", "a", "skip a skip c", "c skip bad d", "e", "f"}
	path := writeLines(t, lines...)
	for name, c := range culprits {
		for how, m := range manners {
			if !c.mayFail && how != "panic" {
				continue
			}
			inBubble(t, name+"/"+how, func(t *testing.T) {
				var tries, failures atomic.Int64
				failures.Store(1 << 30)
				trip := func(word string) error {
					if word == "bad" && tries.Add(1) <= failures.Load() {
						return m.fail()
					}
					return nil
				}
				store, top := new(states.Memory), trident.NewTopology("failing")
				all := top.NewStream("lines", spouts.Files(line, path))
				all.PersistAggregate(store.Opaque("lines"), counting)
				words, combiner := all.Each(ops.Split(line, word)).Each(ops.Filter(word, func(w string) bool { return w != "skip" })), counting
				if c.function != nil {
					words = words.Each(c.function(trip))
				} else {
					combiner = c.combiner(trip)
				}
				words.GroupBy(word).PersistAggregate(store.Opaque("counts"), combiner)

				var log transcript
				job := build(t, top, trident.WithBatchSize(2), trident.WithRetries(2), log.option())
				err := job.Run(t.Context())
				failure := operatorError(t, err)
				equal(t, "operator and place", []string{c.operator, path + ":4"}, []string{failure.Operator, failure.Place})
				contains(t, codeAt(t, failure.Site), "words")
				failsWith(t, err, c.operator, failure.Site, path+":4", m.text)
				equal(t, "the cause is in the chain", how != "panic", errors.Is(err, errBoom))
				equal(t, "the stack is logged", how == "panic", strings.Contains(log.String(), "stack="))
				equal(t, "tries", m.tries, tries.Load())
				equal(t, "counts", map[string]string{"a": "[1,2,null]", "b": "[1,1,null]"}, stored(t, store.Opaque("counts")))
				equal(t, "lines", map[string]string{"$GLOBAL$": "[1,2,null]"}, stored(t, store.Opaque("lines")))

				// It fails as often again as may be retried, and then goes away.
				failures.Store(tries.Load() + m.tries - 1)
				must(t, job.Run(t.Context()))
				want := tally(lines)
				delete(want, "skip")
				equal(t, "counts at the end", want, committed(t, store.Opaque("counts")))
			})
		}
	}
}

func TestAFailedMergeNamesItsKey(t *testing.T) {
	for where, c := range map[string]struct {
		batch    []string
		rules    plan.Rules
		operator string
	}{
		"within a batch":    {[]string{"a", "new", "new"}, plan.AllRules, "partial CombineFunc"},
		"after the shuffle": {[]string{"a", "new", "new"}, 0, "CombineFunc"},
		"with the state":    {[]string{"a", "new"}, plan.AllRules, "state counts"},
	} {
		for how, m := range manners {
			inBubble(t, where+"/"+how, func(t *testing.T) {
				var tries atomic.Int64
				merge := func(a, b string) (string, error) {
					if a == "new" {
						tries.Add(1)
						return "spoilt", m.fail()
					}
					return a + b, nil
				}
				state, top := new(states.Memory).Opaque("counts"), trident.NewTopology("merging")
				top.NewStream("words", spouts.Fixed(word, []string{"a", "new"}, c.batch)).GroupBy(word).
					PersistAggregate(state, ops.CombineFunc("joined", func(in oneWord) (string, error) { return in.Word, nil }, merge))
				err := build(t, top, trident.WithRetries(2), trident.WithRules(c.rules)).Run(t.Context())
				contains(t, operatorError(t, err).Operator, c.operator)
				failsWith(t, err, `new"`, m.text)
				equal(t, "tries", m.tries, tries.Load())
				equal(t, "stored", map[string]string{"a": `[1,"a",null]`, "new": `[1,"new",null]`}, stored(t, state))
			})
		}
	}
}

func TestAFailedCodecNamesItsKey(t *testing.T) {
	for _, side := range []string{"marshal", "unmarshal"} {
		for _, how := range []string{"error", "panic"} {
			inBubble(t, side+"/"+how, func(t *testing.T) {
				trip := func(here bool) error {
					if here {
						return manners[how].fail()
					}
					return nil
				}
				state := new(states.Memory).Opaque("counts", states.WithCodec(
					func(n int64) ([]byte, error) { return strconv.AppendInt(nil, n, 10), trip(side == "marshal" && n == 3) },
					func(data []byte) (int64, error) {
						n, err := strconv.ParseInt(string(data), 10, 64)
						return n, errors.Join(err, trip(side == "unmarshal" && n == 2))
					}))
				err := build(t, wordCount(spouts.Fixed(line, []string{"a b b"}, []string{"a b c"}), state)).Run(t.Context())
				contains(t, operatorError(t, err).Operator, "state counts")
				equal(t, "stored", map[string]string{"a": `[1,"MQ==",null]`, "b": `[1,"Mg==",null]`}, stored(t, state))
				failsWith(t, err, "boom", `"counts:b"`)
			})
		}
	}
}

func TestAFailedSpout(t *testing.T) {
	input := [][]string{{"a"}, {"a b"}, {"c"}}
	for _, method := range []string{"Begin", "Open", "Next", "Emit"} {
		for how, c := range map[string]struct {
			fail  func() error
			times int64
			cured bool
		}{
			"errors that go away": {manners["error"].fail, 5, true},
			"panics that go away": {manners["panic"].fail, 2, true},
			"a long outage":       {func() error { return fmt.Errorf("broker:9092: %w", spouts.ErrUnavailable) }, 100, true},
			"errors":              {manners["error"].fail, 1000, false},
			"panics":              {manners["panic"].fail, 1000, false},
			"a cut connection":    {func() error { return fmt.Errorf("boom: %w", io.EOF) }, 1000, false},
		} {
			inBubble(t, method+"/"+how, func(t *testing.T) {
				var calls atomic.Int64
				spout, state := steeredLines(spouts.Transactional, input...), new(states.Memory).Opaque("counts")
				spout.before = func(called string) error {
					if called == method && calls.Add(1) <= c.times {
						return c.fail()
					}
					return nil
				}
				var log transcript
				err := build(t, wordCount(spout, state), log.option(), trident.WithMaxPending(1)).Run(t.Context())
				equal(t, "sources and pieces left open", [2]int64{}, [2]int64{spout.sources.Load(), spout.pieces.Load()})
				if c.cured {
					must(t, err)
					equal(t, "counts", tally(input...), committed(t, state))
					equal(t, "retries in the log", int(c.times), strings.Count(log.String(), "will try again"))
					return
				}
				failsWith(t, err, "boom")
				contains(t, err.Error(), "lines")
				equal(t, "tries", 6, calls.Load())
				equal(t, "stored", nil, stored(t, state))
			})
		}
	}
}

func TestASourceThatFailsToCloseLosesNothing(t *testing.T) {
	for _, how := range []string{"error", "panic"} {
		inBubble(t, how, func(t *testing.T) {
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("Run panicked: %v", cause)
				}
			}()
			spout, state := steeredLines(spouts.Transactional, []string{"a"}), new(states.Memory).Opaque("counts")
			spout.before = func(method string) error {
				if method == "Close" {
					return manners[how].fail()
				}
				return nil
			}
			var log transcript
			run(t, wordCount(spout, state), log.option())
			contains(t, log.String(), "did not close cleanly", "boom")
			equal(t, "counts", map[string]int64{"a": 1}, committed(t, state))
		})
	}
}

func TestRetriesAreBoundedWhenEachTryFailsAtAnotherRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries atomic.Int64
		flaky := visit(func(_ context.Context, line string) error {
			if line == fmt.Sprint("w", tries.Load()) {
				tries.Add(1)
				return errBoom
			}
			return nil
		})
		top := wordCount(spouts.Fixed(line, numbered(100)), new(states.Memory).Opaque("counts"), flaky)
		isError(t, build(t, top, trident.WithRetries(2)).Run(t.Context()), errBoom)
		equal(t, "tries", 3, tries.Load())
	})
}

func TestFailuresOfDifferentBatchesDoNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failed sync.Map
		once := visit(func(_ context.Context, line string) error {
			if _, before := failed.LoadOrStore(line, true); before {
				return nil
			}
			return errBoom
		})
		input, state := numbered(30), new(states.Memory).Opaque("counts")
		run(t, wordCount(uncutLines(spouts.Opaque, input), state, once), trident.WithBatchSize(1), trident.WithRetries(1))
		equal(t, "counts", tally(input), committed(t, state))
	})
}

func TestTheDefaultRetriesTakeAboutASecondAndAHalf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := wordCount(spouts.Fixed(line, []string{"a"}), new(states.Memory).Opaque("counts"), visit(func(context.Context, string) error { return errBoom }))
		began := time.Now()
		failsWith(t, build(t, top).Run(t.Context()), "gave up after try 6", "batch 1, record 1")
		equal(t, "the time", 1500*time.Millisecond, time.Since(began).Round(100*time.Millisecond))
	})
}

func TestAStoreThatIsDownIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, back := newSteeredStore(1), time.Now().Add(10*time.Minute)
		store.around = func(_ context.Context, write func() error) error {
			if time.Now().Before(back) {
				return fmt.Errorf("store:6379: %w", states.ErrUnavailable)
			}
			return write()
		}
		var log transcript
		run(t, wordCount(spouts.Fixed(line, []string{"a"}, []string{"a"}), store.opaque("counts")), log.option())
		contains(t, log.String(), "store:6379")
		equal(t, "counts", map[string]int64{"a": 2}, committed(t, store.opaque("counts")))
	})
}

func TestANullIsABadRecordUnlessTheInputOptsIn(t *testing.T) {
	path := writeLines(t, `{"region":"eu","number":1}`, `{"region":null,"number":null}`, `{}`)
	type document struct {
		Region *string
		Number *int64
	}
	type withDefault struct {
		Region string `default:"none"`
	}
	const number trident.Field[int64] = "number"
	for name, c := range map[string]struct {
		step     ops.Function
		combiner ops.Combiner
		bad      string
		want     int64
	}{
		"a function":   {ops.Map(region, word, strings.ToUpper), counting, "region", 0},
		"a filter":     {ops.Filter(region, func(string) bool { return true }), counting, "region", 0},
		"a combiner":   {ops.FilterNull(line), ops.Sum(number, count), "number", 0},
		"a pointer":    {ops.Filter(trident.Field[*string](region), func(r *string) bool { return r == nil }), counting, "", 2},
		"a default":    {ops.FilterFunc(func(in withDefault) (bool, error) { return in.Region == "none", nil }), counting, "", 2},
		"FilterNull":   {ops.FilterNull(number), ops.Sum(number, count), "", 1},
		"not an input": {ops.FilterNull(line), counting, "", 3},
	} {
		inBubble(t, name, func(t *testing.T) {
			state, top := new(states.Memory).Opaque("total"), trident.NewTopology("nulls")
			top.NewStream("lines", spouts.Files(line, path)).Each(ops.JSON[document](line)).Each(c.step).PersistAggregate(state, c.combiner)
			err := build(t, top, trident.WithHooks(trident.Hooks{Failed: func(err error) { t.Error("retried:", err) }})).Run(t.Context())
			total, _, readErr := newReader[struct{}, int64](t, state).Get(t.Context(), struct{}{})
			must(t, readErr)
			equal(t, "the total", c.want, total)
			if c.bad == "" {
				must(t, err)
				return
			}
			isError(t, err, ops.ErrBadRecord)
			failsWith(t, err, path+":2", strconv.Quote(c.bad)+" is null")
		})
	}
}

func TestARetryHasTheSameRecordsAndAHigherAttemptNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input, state := numbered(25), new(states.Memory).Transactional("counts")
		spout := uncutLines(spouts.Transactional, input)
		spout.pieceRows = 3
		var mu sync.Mutex
		emitted := map[spouts.Attempt][]string{}
		spout.onEmit = func(attempt spouts.Attempt, lines []string) error {
			mu.Lock()
			defer mu.Unlock()
			emitted[attempt] = append(emitted[attempt], lines...)
			return nil
		}
		var tries atomic.Int64
		flaky := visit(func(_ context.Context, line string) error {
			if line == "w19" && tries.Add(1) <= 2 {
				synctest.Wait()
				return errBoom
			}
			return nil
		})
		run(t, wordCount(spout, state, flaky), trident.WithBatchSize(10), trident.WithMaxPending(1))
		for _, lines := range emitted {
			slices.Sort(lines)
		}
		equal(t, "records by attempt", map[spouts.Attempt][]string{
			{TxID: 1}: input[:10],
			{TxID: 2}: input[10:20], {TxID: 2, Number: 1}: input[10:20], {TxID: 2, Number: 2}: input[10:20],
			{TxID: 3}: input[20:],
		}, emitted)
		equal(t, "counts", tally(input), committed(t, state))
	})
}

func TestAChannelLosesNothingToARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input, queue, store := numbered(200), make(chan string), newSteeredStore(2)
		store.cutAt(5, true)
		var calls atomic.Int64
		flaky := visit(func(context.Context, string) error {
			if calls.Add(1)%70 == 0 {
				return errBoom
			}
			return nil
		})
		job := start(t, build(t, wordCount(spouts.Channel(line, queue), store.opaque("counts"), flaky), trident.WithBatchSize(10)))
		for _, line := range input {
			queue <- line
		}
		close(queue)
		must(t, job.wait())
		equal(t, "counts", tally(input), committed(t, store.opaque("counts")))
	})
}
