package tridenttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

const (
	word  trident.Field[string]    = "word"
	count trident.Field[int64]     = "count"
	at    trident.Field[time.Time] = "at"
)

type counted struct {
	Word  string
	Count int64
}

// A counter counts words, after some steps.
type counter struct {
	in     *Feed[string]
	counts states.Map
	values *Sink[counted]
}

func startCounter(t *T, kind states.Kind, steps ...ops.Function) counter {
	c, top := counter{in: NewFeed(t, word), counts: states.NewMap(new(states.Memory), kind, "counts")}, trident.NewTopology("words")
	stream := top.NewStream("in", c.in)
	for _, step := range steps {
		stream = stream.Each(step)
	}
	state := stream.GroupBy(word).PersistAggregate(c.counts, ops.Count(count))
	c.values = Watch[counted](t, state.NewValuesStream())
	top.NewDRPCStream("count").Each(ops.Split(trident.Args, word)).StateQuery(state, ops.MapGet(word, count)).Project(word, count)
	t.Start(top)
	return c
}

// A non-transactional state shows whether the batch had written, and the attempts whether it came again and to whom.
func TestEachFaultStrikesAtItsMoment(t *testing.T) {
	for _, c := range []struct {
		at       Moment
		crash    bool
		attempts []int
		bare     int64
	}{
		{BeforeWrites, false, []int{0, 1}, 1}, {MidWrites, false, []int{0, 1}, 2}, {AfterCommit, false, []int{0}, 1},
		{BeforeWrites, true, []int{0, 0}, 1}, {MidWrites, true, []int{0, 0}, 2}, {AfterCommit, true, []int{0}, 1},
	} {
		t.Run(fmt.Sprintf("moment %d, crash %t", c.at, c.crash), func(t *testing.T) {
			Run(t, func(t *T) {
				store, in, top := new(states.Memory), NewFeed(t, word), trident.NewTopology("words")
				words := top.NewStream("in", in)
				for _, state := range []states.Map{store.Opaque("opaque"), store.Transactional("transactional"), store.NonTransactional("bare")} {
					words.GroupBy(word).PersistAggregate(state, ops.Count(count))
				}
				var attempts []int
				top.NewBolt("spy", 1, ops.Batch(func(task ops.Task) ops.BatchBolt[struct{}, struct{}] {
					attempts = append(attempts, task.Attempt)
					return idleBolt{}
				}), words.GlobalGrouping())
				rows := Watch[struct{ Word string }](t, words)
				t.Start(top)

				if c.crash {
					t.CrashNext(c.at)
				} else {
					t.FailNext(c.at)
				}
				in.Send("a")
				expect.Equal(t, "attempts", c.attempts, attempts)
				WantState(t, store.NonTransactional("bare"), map[string]int64{"a": c.bare})
				in.Send("a")
				WantState(t, store.Opaque("opaque"), map[string]int64{"a": 2})
				WantState(t, store.Transactional("transactional"), map[string]int64{"a": 2})
				expect.Equal(t, "rows", 2, len(rows.Take()))
			})
		})
	}
}

type idleBolt struct{}

func (idleBolt) Execute(context.Context, struct{}, func(struct{})) error { return nil }
func (idleBolt) Finish(context.Context, func(struct{})) error            { return nil }

func TestEachSendIsOneBatchAndTakesNoTime(t *testing.T) {
	Run(t, func(t *T) {
		c := startCounter(t, states.Opaque)
		c.in.Send("a", "a")
		c.in.Send()
		t.Restart()
		c.in.Send(slices.Repeat([]string{"a", "b"}, spouts.ChunkRows)...)
		c.values.Want(counted{"b", 512}, counted{"a", 2}, counted{"a", 514})
		t.WantReply("count", "a c", `[["c", null], ["a", 514]]`)
		expect.Equal(t, "the clock", "2100-01-01T00:00:00Z", time.Now().UTC().Format(time.RFC3339Nano))
	})
}

func TestBatchJoinsFeedsAndPartitions(t *testing.T) {
	Run(t, func(t *T) {
		left, right, top := NewFeed(t, word, "x", "y"), NewRowFeed[counted](t), trident.NewTopology("join")
		joined := Watch[counted](t, top.Join(top.NewStream("left", left).On(word), top.NewStream("right", right).On(word)))
		t.Start(top)
		left.Send("a")
		right.Send(counted{"a", 1})
		joined.Want()

		t.CrashNext(MidWrites)
		t.Batch(func() {
			left.SendTo("y", "a")
			right.Send(counted{"a", 2}, counted{"b", 3})
			left.SendTo("x", "b")
		})
		joined.Want(counted{"a", 2}, counted{"b", 3})
	})
}

func TestAdvanceClosesAWindowOfProcessingTime(t *testing.T) {
	Run(t, func(t *T) {
		in, top := NewFeed(t, word), trident.NewTopology("monthly")
		closed := Watch[counted](t, top.NewStream("in", in).ProcessingTime(at).GroupBy(word).Window(ops.Months("UTC")).
			PersistAggregate(new(states.Memory).Opaque("months"), ops.Count(count)).Closed())
		t.Start(top)
		in.Send("a", "a")
		t.Advance(31*24*time.Hour - time.Millisecond)
		closed.Want()
		t.CrashNext(MidWrites)
		t.Advance(time.Millisecond)
		closed.Want(counted{"a", 2})
	})
}

func TestCloseEndsTheInput(t *testing.T) {
	Run(t, func(t *T) {
		in, top := NewFeed(t, at), trident.NewTopology("daily")
		closed := Watch[struct{ Count int64 }](t, top.NewStream("in", in).EventTime(at, 0, trident.CloseAtEnd()).DropLate().
			Window(ops.Days("UTC")).PersistAggregate(new(states.Memory).Opaque("days"), ops.Count(count)).Closed())
		in.Send(time.Now())
		t.Start(top)
		closed.Want()
		in.Close()
		closed.Want(struct{ Count int64 }{1})
	})
}

func TestSendWaitsForSlowAndFailingFunctions(t *testing.T) {
	Run(t, func(t *T) {
		failure := errors.New("once")
		c := startCounter(t, states.Opaque, ops.TryMap(word, word, func(w string) (_ string, err error) {
			<-time.After(time.Minute)
			err, failure = failure, nil
			return w, err
		}))
		c.in.Send("a")
		WantState(t, c.counts, map[string]int64{"a": 1})
	})
}

func TestASinkCopiesWhatTheEngineLends(t *testing.T) {
	type row struct {
		Text []byte
		Same *[]byte `trident:"same"`
	}
	Run(t, func(t *T) {
		const text, again = trident.Field[[]byte]("text"), trident.Field[[]byte]("same")
		buffer, in, top := make([]byte, 1), NewFeed(t, word), trident.NewTopology("lending")
		lend := ops.Function{Name: "lend", In: tuple.SchemaOf(word), Out: tuple.SchemaOf(text, again), Shape: ops.OneToOne, Borrows: true}
		lend.New = func() ops.Kernel {
			return func(_ context.Context, call *ops.Call) error {
				copy(buffer, tuple.Values[string](call.In[0])[0])
				tuple.Extend[[]byte](call.Out[0], 1)[0], tuple.Extend[[]byte](call.Out[1], 1)[0] = buffer, buffer
				return nil
			}
		}
		rows := Watch[row](t, top.NewStream("in", in).Number("n", count).Each(lend))
		t.Start(top)
		in.Send("a")
		in.Send("b")
		rows.Want(row{[]byte("a"), new([]byte("a"))}, row{[]byte("b"), new([]byte("b"))})
	})
}

// A recorder is a test that keeps its failures to itself.
type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Failed() bool                      { return r.failures != nil }
func (r *recorder) Output() io.Writer                 { return io.Discard }
func (r *recorder) Error(args ...any)                 { r.failures = append(r.failures, fmt.Sprint(args...)) }
func (r *recorder) Errorf(format string, args ...any) { r.Error(fmt.Sprintf(format, args...)) }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

func (r *recorder) Fatal(args ...any) {
	r.Error(args...)
	runtime.Goexit()
}

func TestFailures(t *testing.T) {
	// Each of these is the counter with something wrong.
	doubling := func(t *T) counter {
		c := startCounter(t, states.NonTransactional)
		t.FailNext(MidWrites)
		c.in.Send("a")
		return c
	}
	failing := func(err error) func(*T) {
		return func(t *T) {
			startCounter(t, states.Opaque, ops.TryMap(word, word, func(string) (string, error) { return "", err })).in.Send("a")
		}
	}
	blocking := ops.FuncContext(func(ctx context.Context, in struct{ Word string }) (struct{ Word string }, error) {
		<-ctx.Done()
		return in, ctx.Err()
	})
	for _, c := range []struct {
		name, want string
		test       func(*T)
	}{
		{"a wrong value", `state "counts" (-want +got)`, func(t *T) { WantState(t, doubling(t).counts, map[string]int64{"a": 1}) }},
		{"a key too many", `"a": 2`, func(t *T) { WantState(t, doubling(t).counts, map[string]int64{}) }},
		{"a wrong type", "is stored as", func(t *T) { WantState(t, doubling(t).counts, map[string]string{}) }},
		{"a wrong reply", `count("a") = [["a",2]], want [["a",1]]`, func(t *T) { doubling(t); t.WantReply("count", "a", `[["a",1]]`) }},
		{"no such function", `sum("a") failed`, func(t *T) { doubling(t); t.WantReply("sum", "a", `[]`) }},
		{"a reply that is no array", "no JSON array", func(t *T) { doubling(t); t.WantReply("count", "a", `2`) }},
		{"a wrong row", "the stream's rows", func(t *T) { doubling(t).values.Want(counted{"a", 1}) }},
		{"a row too many", "Count: 2", func(t *T) { doubling(t).values.Want() }},
		{"a row too few", "Count: 2", func(t *T) { doubling(t).values.Want(counted{"a", 2}, counted{"a", 2}) }},
		{"a mistake in the plan", "no_such", func(t *T) { startCounter(t, states.Opaque, ops.Split("no_such", word)) }},
		{"a bad record", "send 1, record 1", failing(ops.Reject(io.EOF))},
		{"an error that stays", "gave up after try 6", failing(io.EOF)},
		{"a server that stays down", "stuck after 10m0s", failing(states.ErrUnavailable)},
		{"a function that blocks", "send 1 of a feed has not committed", func(t *T) { startCounter(t, states.Opaque, blocking).in.Send("a") }},
		{"a feed in no stream", "in no stream", func(t *T) { NewFeed(t, word); doubling(t) }},
		{"no such partition", `no partition "x"`, func(t *T) { doubling(t).in.SendTo("x") }},
		{"a send after the end", "has been closed", func(t *T) { c := doubling(t); c.in.Close(); c.in.Send("a") }},
		{"a fault that never strikes", "no batch came", func(t *T) { doubling(t); t.FailNext(AfterCommit) }},
		{"two faults", "already", func(t *T) { t.FailNext(AfterCommit); t.CrashNext(AfterCommit) }},
		{"no such moment", "no such moment", func(t *T) { t.FailNext(0) }},
		{"a restart with no job", "call Start first", func(t *T) { t.Restart() }},
		{"a query with no job", "call Start first", func(t *T) { t.WantReply("count", "a", `[]`) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &recorder{TB: t}
				var test sync.WaitGroup
				test.Go(func() { run(r, c.test) })
				if test.Wait(); len(r.failures) != 1 || !strings.Contains(r.failures[0], c.want) {
					t.Errorf("got the failures %q, want one with %q", r.failures, c.want)
				}
			})
		})
	}
}
