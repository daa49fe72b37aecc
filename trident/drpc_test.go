package trident_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// serve runs a topology on a free port, which it learns from the log.
func serve(t *testing.T, top *trident.Topology, options ...trident.Option) (client *drpc.Client, addr string, job *running) {
	addrs := make(chan string, 1)
	logger := slog.New(slog.NewTextHandler(new(transcript), &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == "addr" {
			select {
			case addrs <- attr.Value.String():
			default:
			}
		}
		return attr
	}}))
	job = start(t, build(t, top, append(options, trident.WithDRPC("127.0.0.1:0"), trident.WithLogger(logger))...))
	select {
	case addr = <-addrs:
	case <-job.ended:
		t.Fatal(job.err)
	}
	client = drpc.NewClient(addr)
	t.Cleanup(func() { client.Close() })
	return client, addr, job
}

func call(t *testing.T, client *drpc.Client, function, args string) string {
	t.Helper()
	reply, err := client.Execute(t.Context(), function, args)
	must(t, err)
	return reply
}

// Every batch adds one to each word in one state and to a total in another store, so only a whole txid adds up.
func TestQueriesSeeOneTxIDWhileCountsGrow(t *testing.T) {
	const batches, total = 150, trident.Field[int64]("total")
	words := numbered(10)
	for _, kind := range []states.Kind{states.Transactional, states.Opaque} {
		t.Run(kind.String(), func(t *testing.T) {
			spout, answered := steeredLines(spouts.Transactional), make(chan struct{}, batches)
			for range batches {
				spout.batches = append(spout.batches, words)
			}
			// Each batch waits for an answer, so the calls cannot all come after the last commit.
			paced := visit(func(ctx context.Context, line string) error {
				if line == words[0] {
					select {
					case <-answered:
					case <-ctx.Done():
					}
				}
				return ctx.Err()
			})
			top := trident.NewTopology("growing")
			lines := top.NewStream("lines", spout).Each(paced)
			counts := lines.GroupBy(line).PersistAggregate(states.NewMap(newSteeredStore(4), kind, "counts"), counting)
			all := lines.PersistAggregate(states.NewMap(new(states.Memory), kind, "total"), counting)
			top.NewDRPCStream("both").
				Each(ops.Split(trident.Args, word)).StateQuery(counts, ops.MapGet(word, count)).Each(ops.FilterNull(count)).
				Aggregate(ops.Sum(count, count)).StateQuery(all, ops.SnapshotGet(total))
			client, _, job := serve(t, top)

			for last := 0; last < batches*len(words); {
				reply := call(t, client, "both", strings.Join(words, " "))
				var sum int
				if reply != "[[0,null]]" {
					_, err := fmt.Sscanf(reply, "[[%d,", &sum)
					must(t, err)
					if reply != fmt.Sprintf("[[%d,%[1]d]]", sum) || sum%len(words) != 0 || sum < last {
						t.Fatalf("got %s after a sum of %d", reply, last)
					}
				}
				last = sum
				select {
				case answered <- struct{}{}:
				default:
				}
			}
			must(t, job.stop())
		})
	}
}

func TestAQueryDoesNotWaitBehindABacklog(t *testing.T) {
	for _, stuck := range []string{"store", "workers"} {
		t.Run(stuck, func(t *testing.T) {
			store, blocked := newSteeredStore(1), make(chan struct{}, 100)
			run(t, wordCount(spouts.Fixed(line, []string{"a a"}), store.opaque("counts")))
			block := func(ctx context.Context) error {
				blocked <- struct{}{}
				<-ctx.Done()
				return ctx.Err()
			}
			step := visit(func(ctx context.Context, _ string) error { return block(ctx) })
			if stuck == "store" {
				step, store.around = ops.FilterNull(line), func(ctx context.Context, _ func() error) error { return block(ctx) }
			}
			backlog := spouts.Fixed(line, nil, []string{"a"}, []string{"a"}, []string{"a"}, []string{"a"})
			client, _, job := serve(t, wordCount(backlog, store.opaque("counts"), step), trident.WithParallelism(1), trident.WithStopTimeout(0))
			<-blocked
			equal(t, "reply", "[[2]]", call(t, client, "words", "a"))
			must(t, job.stop())
		})
	}
}

// The query reads the state twice, with the time of many commits in between.
func TestASlowQueryIsAnsweredWhileCommitsKeepComing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spout, top := uncutLines(spouts.Opaque, strings.Fields(strings.Repeat("a ", 2000))), trident.NewTopology("slow")
		spout.before = func(method string) error {
			if method == "Next" {
				time.Sleep(time.Millisecond)
			}
			return nil
		}
		counts := top.NewStream("lines", spout).GroupBy(line).PersistAggregate(new(states.Memory).Opaque("counts"), counting)
		top.NewDRPCStream("twice").
			StateQuery(counts, ops.MapGet(trident.Args, count)).
			Each(ops.Filter(trident.Args, func(string) bool {
				time.Sleep(20 * time.Millisecond)
				return true
			})).
			StateQuery(counts, ops.MapGet(trident.Args, trident.Field[int64]("again"))).
			Project(count, trident.Field[int64]("again"))
		job := build(t, top, trident.WithBatchSize(1))
		running := start(t, job)
		time.Sleep(10 * time.Millisecond)
		var first, second int
		_, err := fmt.Sscanf(ask(t, job, "twice", "a"), "[[%d,%d]]", &first, &second)
		must(t, err)
		if first != second || first == 2000 {
			t.Errorf("read %d and then %d, want one count from before the end", first, second)
		}
		must(t, running.stop())
	})
}

func TestAFailedCallLeavesTheServerUp(t *testing.T) {
	top := trident.NewTopology("functions")
	top.NewDRPCStream("invert").
		Each(ops.TryMap(trident.Args, "n", strconv.Atoi)).
		Each(ops.Map("n", "percent", func(n int) int { return 100 / n }))
	top.NewDRPCStream("nan").Each(ops.Map(trident.Args, "x", func(string) float64 { return math.NaN() }))
	client, _, job := serve(t, top)
	for _, c := range []struct{ function, args, want string }{
		{"absent", "", `unknown DRPC function "absent": the job has ["invert" "nan"]`},
		{"invert", "four", "TryMap(args)"},
		{"invert", "0", "divide by zero"},
		{"nan", "", "NaN"},
	} {
		_, err := client.Execute(t.Context(), c.function, c.args)
		failsWith(t, err, c.want)
		if failure, ok := errors.AsType[*drpc.Error](err); !ok || failure.Type != drpc.FailedRequest {
			t.Errorf("%v is no failed request", err)
		}
		equal(t, "the next call", `[["4",4,25]]`, call(t, client, "invert", "4"))
	}
	must(t, job.stop())
}

func TestReplies(t *testing.T) {
	top := trident.NewTopology("replies")
	words := func(function string) *trident.Stream {
		return top.NewDRPCStream(function).Each(ops.Split(trident.Args, word))
	}
	top.NewDRPCStream("echo")
	words("split").Project(word)
	words("nothing").Project()
	words("count").Aggregate(counting)
	words("each").GroupBy(word).Aggregate(counting)
	words("greatest").Aggregate(ops.Combine(word, word, strings.Clone, func(a, b string) string { return max(a, b) }))
	job := build(t, top)
	for _, c := range []struct{ function, args, want string }{
		{"echo", "", `[[""]]`},
		{"echo", "<a> \"é\"\n", `[["<a> \"é\"\n"]]`},
		{"split", "b a", `[["b"],["a"]]`},
		{"split", " ", `[]`},
		{"nothing", "b a", `[[],[]]`},
		{"count", "", `[[0]]`},
		{"count", strings.Repeat("a ", 5000), `[[5000]]`},
		{"each", "b a b", `[["b",2],["a",1]]`},
		{"each", "", `[]`},
		{"greatest", "b c a", `[["c"]]`},
		{"greatest", "", `[[null]]`},
	} {
		equal(t, c.function, c.want, ask(t, job, c.function, c.args))
	}
	_, err := job.Execute(t.Context(), "Echo", "")
	isError(t, err, drpc.ErrUnknownFunction)
}

func TestAJobServesAfterItsInputEndsAndFreesItsPort(t *testing.T) {
	done := make(chan trident.Batch, 1)
	top := wordCount(spouts.Fixed(line, []string{"a a"}), new(states.Memory).Opaque("counts"))
	client, addr, job := serve(t, top, trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { done <- b }}))
	<-done
	equal(t, "reply", "[[2]]", call(t, client, "words", "a"))

	second := build(t, top, trident.WithDRPC(addr), trident.WithHooks(trident.Hooks{Resumed: func(trident.TakeOver) { t.Error("it took over") }}))
	failsWith(t, second.Run(t.Context()), addr)
	equal(t, "reply", "[[2]]", call(t, client, "words", "a"))

	must(t, job.stop())
	listener, err := net.Listen("tcp", addr)
	must(t, err)
	listener.Close()
}

func TestAJobThatFailsStopsServing(t *testing.T) {
	rejecting := visit(func(context.Context, string) error { return ops.Reject(errBoom) })
	job := build(t, wordCount(spouts.Fixed(line, []string{"a"}), new(states.Memory).Opaque("counts"), rejecting), trident.WithDRPC("127.0.0.1:0"))
	isError(t, job.Run(t.Context()), errBoom)
}
