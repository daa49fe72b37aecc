package trident_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	line  trident.Field[string] = "line"
	word  trident.Field[string] = "word"
	count trident.Field[int64]  = "count"
)

var (
	counting   = ops.Count(count)
	stateKinds = []states.Kind{states.NonTransactional, states.Transactional, states.Opaque}
)

// wordCount counts a spout's lines, and has the DRPC function "words". The steps see each line first.
func wordCount(spout spouts.Spout, state states.Map, steps ...ops.Function) *trident.Topology {
	top := trident.NewTopology("wordcount")
	lines := top.NewStream("lines", spout)
	for _, step := range steps {
		lines = lines.Each(step)
	}
	counts := lines.Each(ops.Split(line, word)).GroupBy(word).PersistAggregate(state, ops.Count(count))
	top.NewDRPCStream("words").
		Each(ops.Split(trident.Args, word)).
		StateQuery(counts, ops.MapGet(word, count)).
		Each(ops.FilterNull(count)).
		Aggregate(ops.Sum(count, "sum"))
	return top
}

// visit is a step that calls f with each line.
func visit(f func(ctx context.Context, line string) error) ops.Function {
	return ops.FuncContext(func(ctx context.Context, in struct{ Line string }) (struct{}, error) {
		return struct{}{}, f(ctx, in.Line)
	})
}

// numbered gives the words w0, w1 and so on, one to a line.
func numbered(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprint("w", i)
	}
	return lines
}

func tally(batches ...[]string) map[string]int64 {
	counts := map[string]int64{}
	for _, lines := range batches {
		for word := range strings.FieldsSeq(strings.Join(lines, " ")) {
			counts[word]++
		}
	}
	return counts
}

// build makes a job that logs nothing, unless an option says otherwise.
func build(t testing.TB, top *trident.Topology, options ...trident.Option) *trident.Job {
	t.Helper()
	job, err := top.Build(append([]trident.Option{trident.WithLogger(nil)}, options...)...)
	must(t, err)
	return job
}

func run(t testing.TB, top *trident.Topology, options ...trident.Option) *trident.Job {
	t.Helper()
	job := build(t, top, options...)
	must(t, job.Run(t.Context()))
	return job
}

// A running is a job on a goroutine of its own.
type running struct {
	cancel func()
	ended  chan struct{}
	err    error
}

func start(t testing.TB, job *trident.Job) *running {
	ctx, cancel := context.WithCancel(t.Context())
	r := &running{cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		r.err = job.Run(ctx)
	}()
	t.Cleanup(func() { <-r.ended })
	return r
}

func (r *running) wait() error {
	<-r.ended
	return r.err
}

func (r *running) stop() error {
	r.cancel()
	return r.wait()
}

func ask(t testing.TB, job *trident.Job, function, args string) string {
	t.Helper()
	reply, err := job.Execute(t.Context(), function, args)
	must(t, err)
	return reply
}

func newReader[K, V any](t testing.TB, state states.Map) *trident.Reader[K, V] {
	t.Helper()
	reader, err := trident.NewReader[K, V](state)
	must(t, err)
	return reader
}

func entries[K, V any](t testing.TB, state states.Map) (all []trident.Entry[K, V]) {
	t.Helper()
	for entry, err := range newReader[K, V](t, state).Scan(t.Context()) {
		must(t, err)
		all = append(all, entry)
	}
	return all
}

// committed gives a state of counts as a reader sees it.
func committed(t testing.TB, state states.Map) map[string]int64 {
	t.Helper()
	counts := map[string]int64{}
	for _, entry := range entries[string, int64](t, state) {
		counts[entry.Key] += entry.Value
	}
	return counts
}

// stored gives the bytes that lie under a state's keys.
func stored(t testing.TB, state states.Map) map[string]string {
	t.Helper()
	store, space, found := state.Store(), state.Settings().Name, map[string]string{}
	for shard := range store.Info().Shards {
		for names, err := range store.(states.Scanner).Scan(t.Context(), shard, space) {
			must(t, err)
			for _, name := range names {
				values, err := store.Get(t.Context(), shard, []states.Key{{Space: space, Name: name}})
				must(t, err)
				found[name] = string(values[0])
			}
		}
	}
	return found
}

// plant writes under a state's keys, behind the job's back.
func plant(t testing.TB, state states.Map, values map[string]string) {
	t.Helper()
	for name, value := range values {
		put := states.Put{Key: states.Key{Space: state.Settings().Name, Name: name}, Value: []byte(value)}
		must(t, state.Store().Write(t.Context(), 0, []states.Guard{{Key: states.Key{Space: "absent"}}}, []states.Put{put}))
	}
}

// A transcript keeps what a job logs.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) option() trident.Option {
	return trident.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

var must = expect.NoError

func equal[T any](t testing.TB, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	expect.Equal(t, what, want, got, append(options, cmpopts.EquateEmpty())...)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func failsWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	contains(t, err.Error(), parts...)
}

func isError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %q in its chain", err, want)
	}
}

// inBubble runs a subtest on a clock of its own, on which waiting takes no time.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
