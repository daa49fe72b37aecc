package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const (
	word  trident.Field[string] = "word"
	count trident.Field[int64]  = "count"
)

// A world is a Redis of the test's own, and perhaps a Kafka.
type world struct {
	t   *testing.T
	rdb redis.UniversalClient
	// env always names a Redis and a DRPC server, so that no default reaches one of this machine's user.
	env map[string]string

	kafka   *kafkatest.Client
	brokers []string
	// name is that of the input topic, and starts those of the others.
	name string
}

func newWorld(t *testing.T, addr string, rdb redis.UniversalClient) *world {
	t.Cleanup(func() { rdb.Close() })
	return &world{t: t, rdb: rdb, env: map[string]string{"TRIDENT_REDIS": addr, "TRIDENT_DRPC": testenv.FreeAddr(t)}}
}

func fakeWorld(t *testing.T) *world {
	addr := miniredis.RunT(t).Addr()
	return newWorld(t, addr, redis.NewClient(&redis.Options{Addr: addr}))
}

func (w *world) withFakeKafka() *world {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(w.t, err)
	w.t.Cleanup(fake.Close)
	return w.withKafka(fake.ListenAddrs()[0])
}

func (w *world) withKafka(broker string) *world {
	w.brokers, w.name = []string{broker}, testenv.Name(w.t)
	w.kafka = kafkatest.Connect(w.t, w.brokers)
	w.kafka.CreateTopic(w.name, 2)
	w.t.Cleanup(func() {
		for _, topic := range []string{"", "-log", "-out", ".to-counts"} {
			w.kafka.DeleteTopic(w.name + topic)
		}
	})
	return w
}

type outcome struct {
	status   int
	out, err string
}

func (w *world) runWith(in io.Reader, args ...string) outcome {
	var out, err strings.Builder
	status := run(w.t.Context(), args, console{in, &out, &err, func(name string) string { return w.env[name] }})
	return outcome{status, out.String(), err.String()}
}

func (w *world) run(args ...string) outcome { return w.runWith(strings.NewReader(""), args...) }

// ok gives the output of a run that must succeed.
func (w *world) ok(args ...string) string {
	w.t.Helper()
	got := w.run(args...)
	if got.status != 0 {
		w.t.Fatalf("%q gives %+v", args, got)
	}
	return got.out
}

func (w *world) fails(status int, says string, args ...string) outcome {
	w.t.Helper()
	got := w.run(args...)
	if got.status != status || !strings.Contains(got.err, says) {
		w.t.Errorf("%q gives %+v, want status %d and %q", args, got, status, says)
	}
	return got
}

// onKafka adds the flags of the world's Kafka.
func (w *world) onKafka(args ...string) []string {
	return append(args, "--kafka", w.brokers[0], "--log-topic", w.name+"-log")
}

func (w *world) status(args ...string) (job jobStatus) {
	w.t.Helper()
	must(w.t, json.Unmarshal([]byte(w.ok(append([]string{"status", "--json"}, args...)...)), &job))
	return job
}

// counts gives the state of that name as "a=1 b=2", or else the error.
func (w *world) counts() string {
	got := w.run("state", "scan", "counts")
	_, rows, _ := strings.Cut(got.out, "\n")
	return strings.Join(strings.Fields(regexp.MustCompile(` +`).ReplaceAllString(rows, "=")), " ") + got.err
}

func (w *world) awaitCounts(want string) {
	w.t.Helper()
	testenv.Await(w.t, "the counts", func(context.Context) error {
		if got := w.counts(); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

func (w *world) topic() spouts.Spout {
	return kafkaspout.Opaque(kafkaspout.Config{Brokers: w.brokers, Topics: []string{w.name}}, word)
}

// wordcount counts each record as one word.
func (w *world) wordcount(spout spouts.Spout, options ...states.Option) (*trident.Topology, *trident.State) {
	top := trident.NewTopology("wordcount")
	return top, top.NewStream("in", spout).GroupBy(word).PersistAggregate(redisstate.Opaque(w.rdb, "counts", options...), ops.Count(count))
}

func (w *world) finish(top *trident.Topology, options ...trident.Option) {
	w.t.Helper()
	must(w.t, top.Run(w.t.Context(), append(options, trident.WithLogger(nil))...))
}

// counted is a world in which a job has counted the words, in one batch, and has ended.
func (w *world) counted(words ...string) *world {
	top, _ := w.wordcount(spouts.Fixed(word, words))
	w.finish(top)
	return w
}

// A running is a job in the background.
type running struct {
	cancel func()
	// wait gives what Run returns.
	wait func() error
}

func (r running) stop() error { r.cancel(); return r.wait() }

// start returns once the job has a lane.
func (w *world) start(top *trident.Topology, options ...trident.Option) running {
	ctx, cancel := context.WithCancel(w.t.Context())
	starting, started := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		defer started()
		ended <- top.Run(ctx, append(options, trident.WithLogger(nil), trident.WithStopTimeout(time.Minute),
			trident.WithHooks(trident.Hooks{Resumed: func(trident.TakeOver) { started() }}))...)
	}()
	r := running{cancel, sync.OnceValue(func() error { return <-ended })}
	w.t.Cleanup(func() { _ = r.stop() }) // The tests that care have looked.
	<-starting.Done()
	return r
}

var must = expect.NoError

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
