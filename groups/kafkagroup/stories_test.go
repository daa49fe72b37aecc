package kafkagroup_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/internal/grouptest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/tuple"
)

func stories() map[string]func(*testing.T, *world) {
	return map[string]func(*testing.T, *world){
		"killed":            killed,
		"dead other plan":   deadOtherPlan,
		"cut off":           cutOff,
		"first broker gone": firstBrokerGone,
		"lost replies":      lostReplies,
		"open transaction":  openTransaction,
		"a sink's log":      sinksLog,
		"made at once":      madeAtOnce,
		"made by hand":      madeByHand,
		"deleted":           deleted,
		"gone back":         goneBack,
		"lanes unlisted":    lanesUnlisted,
	}
}

func request(key kmsg.Key) func([]byte) bool {
	return func(data []byte) bool { return len(data) >= 6 && kmsg.Key(binary.BigEndian.Uint16(data[4:])) == key }
}

// A copy dies in a transaction, and a newcomer starts a rebalance that has to wait for it.
func killed(t *testing.T, w *world) {
	w.cfg.TransactionTimeout = 10 * time.Minute // Only the claim can end it.
	dying, proxy := w.proxied()
	heir := w.group()
	topic, starts, _ := w.topic(heir, 1)
	a := grouptest.Join(t, dying, "a", "plan", 3)
	a.Await(1, 3)
	b := grouptest.Join(t, heir, "b", "plan", 3)
	b.Await(2, 3)
	old := grouptest.Own(t, dying.Log(), "lane")
	old.Send(topic, 0, "committed")
	old.Commit("1")
	old.Send(topic, 0, "open")
	proxy.CutAfter(request(kmsg.Produce))
	wantError(t, old.Try("2"), states.ErrUnavailable)

	start := time.Now()
	proxy.Refuse()
	proxy.Cut()
	grouptest.Join(t, w.group(), "c", "plan", 3).Await(2, 3)
	next := grouptest.Own(t, heir.Log(), "lane")
	next.Send(topic, 0, "after "+next.Log())
	next.Commit("2")
	grouptest.Open(t, topic.Receive(0, false), starts[0]).Expect("committed", "after 1")
	t.Logf("a killed copy's lane resumed after %v", time.Since(start))
	for _, told := range b.Told() {
		if told.Members == nil {
			t.Errorf("a member that waited for the rebalance had the zero assignment: %v", b.Told())
		}
	}
	a.Await(0, 0)
	proxy.Accept()
}

func deadOtherPlan(t *testing.T, w *world) {
	dying, proxy := w.proxied()
	grouptest.Join(t, dying, "a", "old", 2).Await(1, 2)
	proxy.Refuse()
	proxy.Cut()
	grouptest.Join(t, w.group(), "b", "new", 3).Await(1, 3)
	proxy.Accept()
}

// The zero assignment comes while the requests still hang.
func cutOff(t *testing.T, w *world) {
	g, proxy := w.proxied()
	a := grouptest.Join(t, g, "a", "plan", 2)
	a.Await(1, 2)
	start := time.Now()
	proxy.Hold()
	a.Await(0, 0)
	t.Logf("a copy that was cut off gave up its lanes after %v", time.Since(start))
	proxy.Release()
	a.Await(1, 2)
}

// The only address in the settings dies for good, and the connections to the broker's own are cut once.
func firstBrokerGone(t *testing.T, w *world) {
	cfg, first, own := w.cfg, testenv.StartProxy(t, w.cfg.Brokers[0]), testenv.StartProxy(t, w.cfg.Brokers[0])
	cfg.Brokers = []string{first.Addr}
	cfg.Transport = &kafka.Transport{Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
		if addr != first.Addr {
			addr = own.Addr
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}}
	g := kafkagroup.New(cfg)
	a := grouptest.Join(t, g, "a", "plan", 2)
	a.Await(1, 2)
	before := grouptest.Own(t, g.Log(), "lane")
	first.Refuse()
	first.Cut()
	own.Cut()
	grouptest.Join(t, w.group(), "b", "plan", 2)
	a.Await(2, 2)
	before.Close()
	must(t, a.Leave()) // Nothing is connected now.
	w.topic(g, 1)
	grouptest.Own(t, g.Log(), "lane")
}

func lostReplies(t *testing.T, w *world) {
	g, proxy := w.proxied()
	a := grouptest.Join(t, g, "a", "plan", 2)
	a.Await(1, 2)
	for _, key := range []kmsg.Key{kmsg.Heartbeat, kmsg.JoinGroup, kmsg.SyncGroup} {
		cut := proxy.CutAfter(request(key))
		b := grouptest.Join(t, w.group(), "b", "plan", 2)
		<-cut
		b.Await(2, 2)
		a.Await(2, 2)
		must(t, b.Leave())
		a.Await(1, 2)
	}
}

// What is published lies behind a transaction that is open when the drain starts.
func openTransaction(t *testing.T, w *world) {
	stalled, proxy := w.proxied()
	g := w.group()
	topic, starts, _ := w.topic(g, 1)
	slow, quick := grouptest.Own(t, stalled.Log(), "slow"), grouptest.Own(t, g.Log(), "quick")
	slow.Send(topic, 0, "aborted")
	proxy.CutAfter(request(kmsg.Produce))
	wantError(t, slow.Try("1"), states.ErrUnavailable)
	quick.Send(topic, 0, "published")
	quick.Commit("1")
	spout := topic.Receive(0, true)
	r := grouptest.Open(t, spout, starts[0])
	if lag, err := spout.(spouts.Gauge).Lag(t.Context(), starts[0]); err != nil || len(lag) != 1 || lag[kafkaName(topic)+"/0"] < 2 {
		t.Errorf("the lag is %v, with the error %v", lag, err)
	}
	quick.Send(topic, 0, "too late")
	quick.Commit("2")
	must(t, slow.Claim(t.Context()))
	r.ExpectAll("published")
}

func sinksLog(t *testing.T, w *world) {
	w.cfg.Compression = kafka.Lz4
	topic, starts, _ := w.topic(w.group(), 1)
	out, alerts := kafkastate.New(kafkastate.Config{Brokers: w.cfg.Brokers, LogTopic: w.cfg.Name + ".sinks"}), w.cfg.Name+".alerts"
	w.CreateTopic(alerts, 1)
	s, sink := grouptest.Own(t, out, "lane"), kafkastate.Topic(out, alerts, tuple.Field[string]("text"))
	in := sink.In.Columns()
	tuple.Extend[string](in[0], 1)[0] = "alert"
	_, err := sink.New(s.Session)(t.Context(), 1, in)
	must(t, err)
	long := strings.Repeat("message", 100)
	s.Send(topic, 0, long)
	must(t, topic.Send(t.Context(), s.Session, 0, nil))
	s.Commit("1")
	grouptest.Open(t, topic.Receive(0, true), starts[0]).ExpectAll(long, "")
	if got := w.Committed(alerts, 1); len(got) != 1 || string(got[0].Value) != "alert" {
		t.Errorf("the sink has published %v", got)
	}
	wantError(t, topic.Send(t.Context(), s.Session, 1, nil), nil, "no partition 1")
	wantError(t, w.group().Topic("never made").Send(t.Context(), s.Session, 0, nil), nil, "not on one cluster")
}

func madeAtOnce(t *testing.T, w *world) {
	var copies sync.WaitGroup
	for n := range 6 {
		copies.Go(func() {
			if starts, err := w.group().Topic("t").Create(t.Context(), 1+n/2); err != nil || len(starts) != 1+n/2 {
				t.Errorf("asking for %d partitions gave %v and %v", 1+n/2, starts, err)
			}
		})
	}
	copies.Wait()
}

func madeByHand(t *testing.T, w *world) {
	topic := w.group().Topic("t")
	w.CreateTopic(kafkaName(topic), 1, "retention.ms=60000", "max.message.bytes=1000000")
	_, err := topic.Create(t.Context(), 1)
	wantError(t, err, nil, "retention.ms=60000", "set it to -1", "max.message.bytes=1000000")
}

func deleted(t *testing.T, w *world) {
	topic, starts, name := w.topic(w.group(), 1)
	w.DeleteTopic(name)
	for range 2 {
		for _, drain := range []bool{false, true} {
			_, err := grouptest.Open(t, topic.Receive(0, drain), starts[0]).Read(1)
			if wantError(t, err, groups.ErrDataLost, "deleted"); strings.Contains(err.Error(), "OnLost") {
				t.Errorf("the error names a setting that a group lacks: %v", err)
			}
		}
		w.topic(w.group(), 1)
	}
}

// A reader whose store has gone back keeps what it had acknowledged. The other partition shows that its time has come.
func goneBack(t *testing.T, w *world) {
	w.cfg.Keep = time.Second
	g := w.group()
	topic, starts, name := w.topic(g, 2)
	s := grouptest.Own(t, g.Log(), "lane")
	s.Send(topic, 0, "trimmed")
	s.Send(topic, 1, "needed again")
	s.Commit("1")
	first, second := grouptest.Open(t, topic.Receive(0, false), starts[0]), grouptest.Open(t, topic.Receive(1, false), starts[1])
	first.Expect("trimmed")
	second.Expect("needed again")
	topic.Receive(1, false).(spouts.Acker).Ack(second.At)
	grouptest.Open(t, topic.Receive(1, false), starts[1])
	acked := time.Now()
	topic.Receive(0, false).(spouts.Acker).Ack(first.At)
	w.Await("the trimming of "+name, func(context.Context) error {
		if _, err := grouptest.Open(t, w.group().Topic("t").Receive(0, true), starts[0]).Read(-1); !errors.Is(err, groups.ErrDataLost) {
			return fmt.Errorf("reading from the start gave %w", err)
		}
		return nil
	})
	if kept := time.Since(acked); kept < w.cfg.Keep {
		t.Errorf("a message was kept for only %v", kept)
	}
	grouptest.Open(t, topic.Receive(1, true), starts[1]).ExpectAll("needed again")
}

func lanesUnlisted(t *testing.T, w *world) {
	mistake := errors.New("no such topic")
	answers := []error{spouts.ErrUnavailable, states.ErrUnavailable, mistake}
	wantError(t, w.group().Join(t.Context(), groups.Offer{
		Logger: slog.New(slog.DiscardHandler),
		Lanes: func(context.Context) (_ []groups.Lane, err error) {
			err, answers = answers[0], answers[1:]
			return nil, err
		},
	}), mistake)
}
