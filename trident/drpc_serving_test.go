package trident_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestAnAnswerTellsItsTxIDAndAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := wordCount(spouts.Fixed(line, []string{"a"}, []string{"a a"}), new(states.Memory).Opaque("counts"))
		top.NewDRPCStream("echo")
		job := build(t, top)
		want := func(function string, want drpc.Answer) {
			t.Helper()
			got, err := drpc.Ask(t.Context(), job, function, "a")
			must(t, err)
			equal(t, function, want, got)
		}
		want("words", drpc.Answer{Result: "[[0]]"})
		must(t, job.Run(t.Context()))
		time.Sleep(time.Minute)
		answer, err := drpc.Ask(t.Context(), job, "words", "a")
		must(t, err)
		answer.Commits[0].Age = answer.Commits[0].Age.Truncate(time.Second)
		equal(t, "answer", drpc.Answer{Result: "[[3]]", Commits: []drpc.Commit{{TxID: 2, Age: time.Minute}}}, answer)
		want("echo", drpc.Answer{Result: `[["a"]]`})
	})
}

func TestWithDRPCConfiguresEveryWayIn(t *testing.T) {
	done, web := make(chan trident.Batch, 1), testenv.FreeAddr(t)
	addr, top := testenv.FreeAddr(t), wordCount(spouts.Fixed(line, []string{"a a"}), new(states.Memory).Opaque("counts"))
	job := build(t, top, trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { done <- b }}),
		trident.WithDRPC(addr, func(d *trident.DRPC) {
			d.HTTPAddr = web
			d.Authorize = func(_ context.Context, r drpc.Request) error {
				if r.Args == "secret" {
					return errors.New("not that word")
				}
				return nil
			}
		}))
	running, mounted, client := start(t, job), httptest.NewServer(job.DRPCHandler()), drpc.NewClient(addr)
	defer mounted.Close()
	defer client.Close()
	<-done

	sums, err := drpc.Query[int64](t.Context(), client, "words", "a")
	must(t, err)
	equal(t, "sums", []int64{2}, sums)
	_, err = client.Execute(t.Context(), "words", "secret")
	failsWith(t, err, "UNAUTHORIZED: not that word")
	for _, base := range []string{"http://" + web, mounted.URL} {
		for args, want := range map[string]string{"a%20a": "200 1 [[4]]", "secret": `401  {"error":"Not Authorized","errorMessage":"not that word"}`} {
			response, err := mounted.Client().Get(base + "/drpc/words/" + args)
			must(t, err)
			body, err := io.ReadAll(response.Body)
			must(t, errors.Join(err, response.Body.Close()))
			equal(t, base, want, fmt.Sprintf("%d %s %s", response.StatusCode, response.Header.Get("Drpc-Txid"), body))
		}
	}
	must(t, running.stop())
}

func TestADRPCHandlerNeedsNoOption(t *testing.T) {
	job, w := run(t, wordCount(spouts.Fixed(line, []string{"a a"}), new(states.Memory).Opaque("counts"))), httptest.NewRecorder()
	job.DRPCHandler().ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/drpc/words", strings.NewReader("a")))
	equal(t, "reply", "[[2]]", w.Body.String())
}

func TestABadDRPCSettingIsAMistakeBesideTheOthers(t *testing.T) {
	_, err := trident.NewTopology("empty").Build(trident.WithDRPC("", func(d *trident.DRPC) { d.MaxCalls = -1 }))
	failsWith(t, err, "MaxCalls is -1")
	equal(t, "mistakes", 2, len(mistakesIn(err)))
}

func TestATakenDRPCPortFailsBeforeTheTakeOver(t *testing.T) {
	addr, top := testenv.FreeAddr(t), wordCount(spouts.Fixed(line), new(states.Memory).Opaque("counts"))
	job := build(t, top, trident.WithDRPC(addr, func(d *trident.DRPC) { d.HTTPAddr = addr }),
		trident.WithHooks(trident.Hooks{Resumed: func(trident.TakeOver) { t.Error("it took over") }}))
	failsWith(t, job.Run(t.Context()), "choose a free port")
	listener, err := net.Listen("tcp", addr)
	must(t, err)
	listener.Close()
}

func TestAQueryThatGrowsIsEndedEarly(t *testing.T) {
	const number trident.Field[int] = "n"
	top, made := trident.NewTopology("growing"), 0
	words := func(function string) *trident.Stream {
		return top.NewDRPCStream(function).Each(ops.Split(trident.Args, word))
	}
	many := make([]int, 10_000)
	multiply := ops.FlatMap(word, number, func(string) []int {
		made++
		return many
	})
	top.NewDRPCStream("echo")
	words("multiplied").Each(multiply).Aggregate(counting)
	words("listed").Each(multiply).Project(number)
	words("squared").Each(ops.Split(trident.Args, line)).Aggregate(counting)
	words("copied").Each(ops.Map(trident.Args, line, strings.Clone)).GroupBy(line).Aggregate(counting)
	both := words("joined")
	top.Join(both.Project(word).On(word), both.Project(word).On(word)).Aggregate(counting)
	job := build(t, top)

	for _, c := range []struct {
		function, want string
		mayMake        int
	}{
		{"multiplied", "more than 1048576 rows", 125},
		{"listed", "limit of 1048549 bytes", 45},
		{"squared", "64 MiB of text", 0},
		{"copied", "64 MiB of text", 0},
		{"joined", "more than 1048576 rows", 0},
	} {
		made = 0
		_, err := job.Execute(t.Context(), c.function, strings.Repeat("a ", 100_000))
		if failsWith(t, err, c.want); made > c.mayMake {
			t.Errorf("%s multiplied %d rows before it was refused", c.function, made)
		}
	}
	for range 2 { // Each call has the whole allowance.
		equal(t, "just within the limit", "[[1040000]]", ask(t, job, "multiplied", strings.Repeat("a ", 104)))
	}
	equal(t, "squared", "[[1000000]]", ask(t, job, "squared", strings.Repeat("a ", 1000)))
	largest := strings.Repeat("a", drpc.MaxResult-len(`[[""]]`))
	equal(t, "the largest result", drpc.MaxResult, len(ask(t, job, "echo", largest)))
	_, err := job.Execute(t.Context(), "echo", largest+"a")
	failsWith(t, err, "limit of 1048549 bytes")
}

func TestAQueryThatListsAStateForEachRowIsEndedEarly(t *testing.T) {
	top := trident.NewTopology("listing")
	counts := top.NewStream("lines", spouts.Fixed(line, numbered(1000))).GroupBy(line).PersistAggregate(new(states.Memory).Opaque("counts"), counting)
	top.NewDRPCStream("all").Each(ops.Split(trident.Args, word)).StateQuery(counts, ops.Entries(count, line)).Aggregate(ops.Sum(count, count))
	job := run(t, top)
	equal(t, "a few rows", "[[30000]]", ask(t, job, "all", strings.Repeat("a ", 30)))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := job.Execute(t.Context(), "all", strings.Repeat("a ", 20_000))
	runtime.ReadMemStats(&after)
	failsWith(t, err, "Entries", "more than 1048576 rows")
	if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; spent > 100 { // All 20 million rows take 229 MiB.
		t.Errorf("allocated %d MiB before the refusal", spent)
	}
}

func TestSlicingKeepsAQuerysRowsInOrder(t *testing.T) {
	top := trident.NewTopology("sliced")
	top.NewDRPCStream("twice").Each(ops.Split(trident.Args, word)).
		Each(ops.FlatMap(word, line, func(w string) []string { return []string{w, w + "!"} })).Project(word, line)
	type row struct{ Word, Line string }
	var want []row
	for _, w := range numbered(500) {
		want = append(want, row{w, w}, row{w, w + "!"})
	}
	got, err := drpc.Query[row](t.Context(), build(t, top), "twice", strings.Join(numbered(500), " "))
	must(t, err)
	equal(t, "rows", want, got)
}
