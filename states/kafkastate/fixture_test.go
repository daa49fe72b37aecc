package kafkastate_test

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/tuple"
)

const (
	text tuple.Field[string] = "text"
	word tuple.Field[string] = "word"
)

// A world is one broker and one Redis, fake or real, and a log topic that no other test has.
type world struct {
	*kafkatest.Client
	t     *testing.T
	addr  string
	redis string
	login sasl.Mechanism
	log   string
}

func newWorld(t *testing.T, kafkaAddr, redisAddr string, options ...kgo.Opt) *world {
	w := &world{Client: kafkatest.Connect(t, []string{kafkaAddr}, options...), t: t, addr: kafkaAddr, redis: redisAddr, log: testenv.Name(t)}
	t.Cleanup(func() { w.DeleteTopic(w.log) })
	return w
}

func (w *world) topic(partitions int, config ...string) string {
	w.t.Helper()
	name := testenv.Name(w.t)
	w.CreateTopic(name, partitions, config...)
	w.t.Cleanup(func() { w.DeleteTopic(name) })
	return name
}

func (w *world) config() kafkastate.Config {
	return kafkastate.Config{Brokers: []string{w.addr}, LogTopic: w.log, Transport: &kafka.Transport{SASL: w.login}}
}

// proxied sends all of a client's connections through a proxy of its own, whatever address the broker gives out.
func (w *world) proxied() (kafkastate.Config, *testenv.Proxy) {
	cfg, proxy := w.config(), testenv.StartProxy(w.t, w.addr)
	cfg.Transport.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, proxy.Addr)
	}
	return cfg, proxy
}

func (w *world) redisClient(addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	w.t.Cleanup(func() { client.Close() })
	return client
}

func values(records []*kgo.Record) (list []string) {
	for _, r := range records {
		list = append(list, string(r.Value))
	}
	return list
}

// expect compares a topic's committed values with want, in any order.
func (w *world) expect(topic string, partitions int, want ...string) {
	w.t.Helper()
	same(w.t, "committed values", slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(values(w.Committed(topic, partitions)))))
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

var must = expect.NoError

// wantError requires the texts and the mark. With no mark, the error must not be one that a job waits out.
func wantError(t *testing.T, err, mark error, texts ...string) {
	t.Helper()
	if err == nil || mark != nil && !errors.Is(err, mark) || mark == nil && errors.Is(err, states.ErrUnavailable) {
		t.Fatalf("got the error %v, want one marked %v that says %q", err, mark, texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error does not say %q: %v", text, err)
		}
	}
}

// request matches a Kafka request of one kind, for a proxy.
func request(key kmsg.Key) func([]byte) bool {
	return func(data []byte) bool { return len(data) >= 6 && kmsg.Key(binary.BigEndian.Uint16(data[4:])) == key }
}

// An owner drives a session as a ledger does. Its log is one key.
type owner struct {
	states.Session
	t     *testing.T
	out   *kafkastate.Output
	value []byte
}

var logKey = states.Key{Space: "test", Name: "log"}

func open(t *testing.T, cfg kafkastate.Config, lane string) *owner {
	return openIn(t, kafkastate.New(cfg), lane)
}

func openIn(t *testing.T, out *kafkastate.Output, lane string) *owner {
	o := &owner{Session: out.Open(lane), t: t, out: out}
	t.Cleanup(o.Close)
	return o
}

func (o *owner) read() string {
	o.t.Helper()
	found, err := o.Get(o.t.Context(), 0, []states.Key{logKey})
	must(o.t, err)
	o.value = found[0]
	return string(o.value)
}

// takeOver waits out an outage, and gives the log.
func (o *owner) takeOver() string {
	o.t.Helper()
	var err error
	testenv.Await(o.t, "a claim", func(context.Context) error {
		if err = o.Claim(o.t.Context()); errors.Is(err, states.ErrUnavailable) {
			return err
		}
		return nil
	})
	must(o.t, err)
	return o.read()
}

// stage gives a sink one chunk.
func (o *owner) stage(sink states.Sink, in ...*tuple.Column) (bad int, err error) {
	o.t.Helper()
	must(o.t, sink.Err)
	return sink.New(o.Session)(o.t.Context(), in[0].Len(), in)
}

func (o *owner) stageText(topic string, texts ...string) {
	o.t.Helper()
	_, err := o.stage(kafkastate.Topic(o.out, topic, text), column(texts))
	must(o.t, err)
}

func (o *owner) publish(ctx context.Context, log string) error {
	err := o.Publish(ctx, []states.Guard{{Key: logKey, Value: o.value}}, []states.Put{{Key: logKey, Value: []byte(log)}})
	if err == nil {
		o.value = []byte(log)
	}
	return err
}

func (o *owner) commit(log string) { o.t.Helper(); must(o.t, o.publish(o.t.Context(), log)) }

// stall starts to publish, and returns once the proxy holds a request. The function that it gives waits for the outcome.
func (o *owner) stall(ctx context.Context, proxy *testenv.Proxy, at kmsg.Key, log string) (*testenv.Gate, func() error) {
	o.t.Helper()
	gate, done := proxy.HoldAt(request(at)), make(chan error, 1)
	go func() { done <- o.publish(ctx, log) }()
	select {
	case <-gate.Reached():
	case err := <-done:
		o.t.Fatalf("publishing ended before its %s: %v", at.Name(), err)
	}
	return gate, func() error { return <-done }
}

func column[T any](rows []T, nulls ...int) *tuple.Column {
	c := tuple.SchemaOf(tuple.Field[T]("")).Columns()[0]
	copy(tuple.Extend[T](c, len(rows)), rows)
	for _, row := range nulls {
		c.SetNull(row)
	}
	return c
}

// metered counts the bytes that a client receives.
func metered(cfg kafkastate.Config) (kafkastate.Config, *atomic.Int64) {
	received := new(atomic.Int64)
	cfg.Transport.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return meter{conn, received}, err
	}
	return cfg, received
}

type meter struct {
	net.Conn
	received *atomic.Int64
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.received.Add(int64(n))
	return n, err
}

type story struct {
	name string
	tell func(*testing.T, *world)
}

// runStories tells those that hold on a fake broker and on a real one.
func runStories(t *testing.T, start func(*testing.T) *world) {
	for _, s := range slices.Concat(recordStories(), sessionStories(), laneStories(), jobStories()) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.tell(t, start(t))
		})
	}
}
