//go:build integration

package kafkaspout_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

// The stories share one cluster, in this order. Only the last leaves a broker down.
func TestThreeBrokers(t *testing.T) {
	t.Parallel()
	k := testenv.StartKafka(t, testenv.KafkaOptions{Brokers: 3, Proxied: true})
	for _, story := range []struct {
		name string
		tell func(*testing.T, *cluster, *testenv.Kafka)
	}{
		{"elections", elections},
		{"broker cut off", brokerCutOff},
		{"broker killed", brokerKilled},
		{"unclean election", uncleanElection},
	} {
		t.Run(story.name, func(t *testing.T) { story.tell(t, connect(t, k.Addrs()), k) })
	}
}

// placed makes a topic that lasts as long as its cluster. A broker's id is one more than its index in Brokers.
func (c *cluster) placed(replicas [][]int32, config ...string) string {
	c.t.Helper()
	name := testenv.Name(c.t)
	c.PlaceTopic(name, replicas, config...)
	return name
}

// elections moves the leader under one source with a backlog, and under one that waits in a long poll.
func elections(t *testing.T, c *cluster, _ *testenv.Kafka) {
	topic := c.placed([][]int32{{1, 2, 3}})
	backlog := numbered(strings.Repeat("x", 3000), 90)
	for _, v := range backlog {
		c.Write(topic, 0, v)
	}
	cfg := c.config(topic)
	cfg.BufferBytes, cfg.DiscoverEvery = 64<<10, time.Hour
	s := kafkaspout.Transactional(cfg, value)
	from := begin(t, s)
	behind, idle := open(t, s, from), open(t, s, from)
	idle.expect(backlog...)

	news := numbered("after election ", 3)
	for i, replicas := range [][]int32{{2, 3, 1}, {3, 1, 2}, {1, 2, 3}} {
		c.MoveLeader(topic, replicas...)
		c.Write(topic, 0, news[i])
		behind.expect(backlog[30*i:][:30]...)
		idle.expect(news[i])
	}
	behind.expect(news...)
	same(t, replay(t, s, from, idle.stop()).finish(), slices.Concat(backlog, news))
}

// expectWaiting checks that a replay neither ends nor fails, once it has logged that it waits.
func (r *reader) expectWaiting(words ...string) {
	r.t.Helper()
	r.awaitLog(append(words, "WARN", "the replay waits")...)
	ctx, cancel := context.WithTimeout(r.t.Context(), 100*time.Millisecond)
	defer cancel()
	if piece, err := r.source.Next(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
		r.t.Fatalf("the replay gave %+v, %v while it should wait", piece, err)
	}
}

// brokerCutOff parts a broker from its clients only, so it stays the leader of partition 0.
func brokerCutOff(t *testing.T, c *cluster, k *testenv.Kafka) {
	topic := c.placed([][]int32{{1, 2, 3}, {2, 3, 1}})
	c.Write(topic, 0, "a0")
	c.Write(topic, 1, "a1")
	transactional, opaque := c.transactional(topic, kafkaspout.Stop), c.opaque(topic, kafkaspout.Stop)
	from := begin(t, transactional)
	first, running := open(t, transactional, from), start(t, opaque)
	first.take(2)
	running.take(2)
	until := first.stop()
	running.awaitEnds(topic, atEnd, atEnd)

	proxy := k.Proxies[0]
	proxy.Refuse()
	proxy.Cut()
	defer proxy.Accept()
	running.awaitEnds(topic, notAtEnd, atEnd)
	k.Produce(t, topic, "b0", "b1")
	wantUnavailable(t, beginError(t, c.config(topic)), proxy.Addr, "refused")
	restarted, again := open(t, opaque, until), replay(t, transactional, from, until)
	for _, r := range []*reader{running, restarted} {
		r.expect("b1")
		r.awaitLog("WARN", "retrying", proxy.Addr, "partition 0")
		r.awaitEnds(topic, notAtEnd, atEnd)
	}
	again.expect("a1")
	again.expectWaiting(proxy.Addr, "partition 0")

	proxy.Accept()
	same(t, again.finish(), []string{"a1", "a0"})
	for _, r := range []*reader{running, restarted} {
		r.expect("b0")
		r.awaitLog("INFO", "available again", proxy.Addr)
		r.awaitEnds(topic, atEnd, atEnd)
	}
}

// brokerKilled kills the only broker that the sources were told of. One topic has other replicas, and one has none.
func brokerKilled(t *testing.T, c *cluster, k *testenv.Kafka) {
	replicated, lone := c.placed([][]int32{{1, 2, 3}}), c.placed([][]int32{{1}, {3}})
	c.Write(replicated, 0, "replicated")
	c.Write(lone, 0, "lone0")
	c.Write(lone, 1, "lone1")
	cfg := c.config(replicated, lone)
	transactional := kafkaspout.Transactional(cfg, value)
	from := begin(t, transactional)
	first := open(t, transactional, from)
	first.take(3)
	cfg.Brokers = cfg.Brokers[:1]
	running := start(t, kafkaspout.Opaque(cfg, value))
	running.take(3)

	k.Brokers[0].Kill()
	running.awaitLog("WARN", "retrying", c.addrs[0])
	c.AwaitLeader(lone, -1)
	c.Write(replicated, 0, "new leader")
	c.Write(lone, 1, "other partition")
	running.expectInAnyOrder("new leader", "other partition")
	again := replay(t, transactional, from, first.stop())
	again.expectInAnyOrder("replicated", "lone1")
	again.expectWaiting("no leader", lone, "partition 0")
	wantUnavailable(t, beginError(t, c.config(lone)), lone, "partition 0")

	k.Brokers[0].Start()
	same(t, again.finish()[2:], []string{"lone0"})
	c.Write(lone, 0, "back")
	running.expect("back")
}

// uncleanElection makes a leader of a replica that lacks records which were read.
func uncleanElection(t *testing.T, c *cluster, k *testenv.Kafka) {
	topic := c.placed([][]int32{{3, 2}}, "min.insync.replicas=1", "unclean.leader.election.enable=true")
	c.Write(topic, 0, "kept")
	s := c.transactional(topic, kafkaspout.Stop)
	strict, lenient := start(t, s), start(t, c.opaque(topic, kafkaspout.FromEarliest))
	strict.expect("kept")
	before := strict.positions()

	k.Brokers[1].Stop()
	c.Write(topic, 0, "lost1", "lost2")
	strict.expect("lost1", "lost2")
	lenient.expect("kept", "lost1", "lost2")
	k.Brokers[2].Kill()
	k.Brokers[1].Start()
	c.AwaitLeader(topic, 2)

	strict.expectLoss("up to offset 3", "now ends at 1")
	lenient.expect("kept")
	lenient.awaitLog("WARN", "position lost", "cut short")

	// Once the log has grown past the position, only the fingerprint tells.
	after := strict.stop()
	c.With().Write(topic, 0, "x", "y", "z")
	open(t, s, after).expectLoss("offsets 1 to 3", "written again")
	replay(t, s, before, after).expectLoss("written again")
	open(t, s, before).expect("x", "y", "z")
}
