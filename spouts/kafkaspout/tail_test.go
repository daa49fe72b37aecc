package kafkaspout_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

const (
	atEnd    = "at its end"
	notAtEnd = "not at its end"
)

// ends says which partitions have been seen at their end since a moment.
func (r *reader) ends(since time.Time) map[string]string {
	r.t.Helper()
	last := spouts.Positions{}
	for _, piece := range r.pieces {
		last[piece.Partition] = piece.End
	}
	states := map[string]string{}
	for name, end := range r.source.(spouts.Watcher).Ends() {
		switch {
		case end.At.IsZero():
			states[name] = notAtEnd
		case !bytes.Equal(end.After, last[name]):
			r.t.Fatalf("%s is at its end after %s, but its last piece ended at %s", name, end.After, last[name])
		case end.At.Before(since):
			states[name] = "stale"
		default:
			states[name] = atEnd
		}
	}
	return states
}

func byPartition(topic string, states ...string) map[string]string {
	named := map[string]string{}
	for i, state := range states {
		named[fmt.Sprint(topic, "/", i)] = state
	}
	return named
}

// awaitEnds counts only fetches that are sent from now on. So a partition that is not at its end has been asked about
// afresh, if another of its leader's is.
func (r *reader) awaitEnds(topic string, states ...string) {
	r.t.Helper()
	want, since := byPartition(topic, states...), time.Now()
	for poll := time.Tick(10 * time.Millisecond); !maps.Equal(r.ends(since), want); <-poll {
		if time.Since(since) > patience {
			same(r.t, r.ends(since), want)
		}
	}
}

// ends has a silent partition, one with an open transaction, one whose records wait for Next, and one that is added.
func ends(t *testing.T, c *cluster) {
	topic := c.topic(3)
	c.Write(topic, 1, "before")
	producer := c.transactor()
	producer.Begin()
	producer.Write(topic, 1, "ABORTED")
	cfg := c.config(topic)
	cfg.DiscoverEvery = 100 * time.Millisecond
	r := start(t, kafkaspout.Opaque(cfg, value))
	r.expect("before")
	c.Write(topic, 2, "given", "fetched")
	r.expect("given")
	r.awaitEnds(topic, atEnd, notAtEnd, notAtEnd)

	r.expect("fetched")
	producer.End(kgo.TryAbort)
	r.reach(topic+"/1", 3)
	c.GrowTopic(topic, 4)
	r.awaitEnds(topic, atEnd, atEnd, atEnd, atEnd)
}

// endsOfRemadeTopic checks that a partition which is gone does not hold the watermark back for ever.
func endsOfRemadeTopic(t *testing.T, c *cluster) {
	topic := c.topic(2)
	c.Write(topic, 1, "old")
	s := c.opaque(topic, kafkaspout.FromEarliest)
	r := start(t, s)
	r.expect("old")
	at := r.stop()
	c.DeleteTopic(topic)
	r = open(t, s, at)
	r.awaitEnds(topic, notAtEnd, notAtEnd)
	c.remake(topic, 1, "new")
	r.expect("new")
	r.awaitEnds(topic, atEnd, atEnd)
}

// endsAfter lets synctest's clock run, and then counts the last second's fetches.
func (r *reader) endsAfter(d time.Duration) map[string]string {
	r.t.Helper()
	time.Sleep(d + longPollOffset/10)
	return r.ends(time.Now().Add(-time.Second))
}

func TestAnUnreachablePartitionIsNotAtItsEnd(t *testing.T) {
	var fault *kfake.FaultHandle
	for name, c := range map[string]struct {
		fail func(*network, int, bool)
		want string
	}{
		"down":   {(*network).setDown, notAtEnd},
		"silent": {(*network).setSilent, "stale"},
		"refusing": {func(n *network, broker int, fail bool) {
			if !fail {
				fault.Remove()
				return
			}
			fault = n.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t", Partitions: []int32{int32(broker)}, Err: kerr.KafkaStorageError, Count: -1})
		}, notAtEnd},
	} {
		t.Run(name, func(t *testing.T) {
			onNetwork(t, 3, func(t *testing.T, n *network) {
				r := start(t, kafkaspout.Opaque(n.config(), value))
				same(t, r.endsAfter(time.Second), byPartition("t", atEnd, atEnd, atEnd))
				c.fail(n, 1, true)
				same(t, r.endsAfter(2*time.Second), byPartition("t", atEnd, c.want, atEnd))
				same(t, r.endsAfter(12*time.Second), byPartition("t", atEnd, notAtEnd, atEnd))
				c.fail(n, 1, false)
				same(t, r.endsAfter(12*time.Second), byPartition("t", atEnd, atEnd, atEnd))
			})
		})
	}
}

func TestEndsIsNilUntilEveryTopicIsKnown(t *testing.T) {
	onNetwork(t, 1, func(t *testing.T, n *network) {
		n.CreateTopic("u", 1)
		cfg := n.config()
		cfg.Topics = []string{"t", "u"}
		s := kafkaspout.Opaque(cfg, value)
		from := begin(t, s)
		n.Write("t", 0, "a")
		fault := n.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "u", Err: kerr.LeaderNotAvailable, Count: -1})
		r := open(t, s, from)
		r.expect("a")
		time.Sleep(time.Second)
		same(t, r.source.(spouts.Watcher).Ends() == nil, true)
		fault.Remove()
		same(t, r.endsAfter(3*time.Second), map[string]string{"t/0": atEnd, "u/0": atEnd})
	})
}

func TestABacklogIsNotTheEnd(t *testing.T) {
	onNetwork(t, 1, func(t *testing.T, n *network) {
		backlog := numbered(strings.Repeat("x", 6000), 12)
		for _, v := range backlog {
			n.Write("t", 0, v)
		}
		cfg := n.config()
		cfg.BufferBytes = 64 << 10
		r := start(t, kafkaspout.Opaque(cfg, value))
		// With the broker silent, Next catches up with what was fetched.
		same(t, r.endsAfter(0), byPartition("t", notAtEnd))
		n.setSilent(0, true)
		for _, v := range backlog[:9] {
			r.expect(v)
			same(t, r.endsAfter(0), byPartition("t", notAtEnd))
		}
		n.setSilent(0, false)
		r.expect(backlog[9:]...)
		same(t, r.endsAfter(time.Second), byPartition("t", atEnd))
	})
}
