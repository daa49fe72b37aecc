package kafkaspout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

// openLane gives the source nothing but its own position.
func openLane(t *testing.T, s spouts.Spout, from spouts.Positions, name string) *reader {
	t.Helper()
	span := spouts.Span{From: spouts.Positions{}, Only: name}
	if at, ok := from[name]; ok {
		span.From[name] = at
	}
	return openSpan(t, s, span)
}

func partitionsOf(t *testing.T, s spouts.Spout) []string {
	t.Helper()
	names, err := s.(spouts.Divider).Partitions(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// lanes come and go while another reads on, and one is of a partition that was added.
func lanes(t *testing.T, c *cluster) {
	topic := c.topic(2)
	s := c.transactional(topic, kafkaspout.Stop)
	from := begin(t, s)
	steady, moving := openLane(t, s, from, topic+"/0"), openLane(t, s, from, topic+"/1")
	c.Write(topic, 0, "a")
	c.Write(topic, 1, "b", "c")
	steady.expect("a")
	moving.expect("b")

	twin := openLane(t, s, from, topic+"/1")
	twin.expect("b", "c")
	twin.close()
	openLane(t, s, moving.stop(), topic+"/1").expect("c")

	c.GrowTopic(topic, 3)
	c.With().Write(topic, 2, "added")
	same(t, partitionsOf(t, s), []string{topic + "/0", topic + "/1", topic + "/2"})
	openLane(t, s, from, topic+"/2").expect("added")
	c.Write(topic, 0, "d")
	steady.expect("d")
	steady.awaitEnds(topic, atEnd)
}

func addedLaneLosesRecords(t *testing.T, c *cluster) {
	topic := c.topic(1)
	c.Write(topic, 0, "gone", "kept")
	c.DeleteRecords(topic, 0, 1)
	openLane(t, c.opaque(topic, kafkaspout.Stop), nil, topic+"/0").expectLoss("offsets 0 to 0")
	openLane(t, c.opaque(topic, kafkaspout.FromEarliest), nil, topic+"/0").expect("kept")
}

func lag(t *testing.T, c *cluster) {
	topic := c.topic(4)
	s := c.opaque(topic, kafkaspout.Stop)
	for p := range 3 {
		c.Write(topic, p, "a", "b", "c")
	}
	c.DeleteRecords(topic, 1, 2)
	producer := c.transactor()
	producer.Begin()
	producer.Write(topic, 0, "open")
	defer producer.End(kgo.TryAbort)
	got, err := s.(spouts.Gauge).Lag(t.Context(), spouts.Positions{
		topic + "/0": []byte(`{"offset":2}`), topic + "/2": []byte(`{"offset":3,"topic_id":"another"}`), "dropped/0": []byte(`{"offset":1}`),
	})
	same(t, err, nil)
	same(t, got, map[string]int64{topic + "/0": 2, topic + "/1": 1, topic + "/2": 3, topic + "/3": 0})
}

func TestLagWithABrokerDown(t *testing.T) {
	onNetwork(t, 3, func(t *testing.T, n *network) {
		n.Write("t", 2, "a")
		n.setDown(1, true)
		got, err := kafkaspout.Opaque(n.config(), value).(spouts.Gauge).Lag(t.Context(), nil)
		wantUnavailable(t, err, n.addrs[1])
		same(t, got, map[string]int64{"t/0": 0, "t/2": 1})
		same(t, n.connections(), 0)
	})
}

func TestLanesShareConnectionsRequestsAndMemory(t *testing.T) {
	onNetwork(t, 256, func(t *testing.T, n *network) {
		const bufferBytes = 512 << 10
		cfg := n.config()
		cfg.BufferBytes = bufferBytes
		s := kafkaspout.Opaque(cfg, value)
		from := begin(t, s)
		var readers []*reader
		var records []*kgo.Record
		for p, name := range partitionsOf(t, s) {
			readers = append(readers, openLane(t, s, from, name))
			records = append(records, &kgo.Record{Topic: "t", Partition: int32(p), Value: make([]byte, 16<<10)})
		}
		time.Sleep(time.Second)
		same(t, n.connections(), 4)
		requests := n.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch, kmsg.Metadata, kmsg.ListOffsets}, Observe: true, Count: -1})
		time.Sleep(3 * time.Second)
		if hits := requests.Hits(); hits < 15 || hits > 22 {
			t.Errorf("%d requests to 3 brokers in 3 s, want about 2 a second to each", hits)
		}

		n.fetched.Store(0)
		n.Send(records...)
		same(t, n.connections(), 4)
		if got := n.fetched.Load(); got < bufferBytes/8 || got > bufferBytes+64<<10 {
			t.Errorf("fetched %d bytes ahead, want at most about %d", got, bufferBytes)
		}
		for _, r := range readers {
			r.close()
		}
		same(t, n.connections(), 0)
	})
}

func TestAStuckLaneDoesNotStopTheOthers(t *testing.T) {
	onNetwork(t, 2, func(t *testing.T, n *network) {
		cfg := n.config()
		cfg.BufferBytes = 64 << 10
		s := kafkaspout.Transactional(cfg, value)
		from, backlog := begin(t, s), numbered(strings.Repeat("x", 3000), 60)
		for i := 0; i < len(backlog); i += 2 {
			n.Write("t", 0, backlog[i:i+2]...)
		}
		stuck, other := openLane(t, s, from, "t/0"), openLane(t, s, from, "t/1")
		stuck.expect(backlog[0])
		time.Sleep(time.Second) // It has every buffer now.
		n.Write("t", 1, "goes on")
		other.expect("goes on")
		same(t, stuck.ends(time.Time{}), byPartition("t", notAtEnd))
		stuck.expect(backlog[1:]...)
		same(t, stuck.endsAfter(time.Second), byPartition("t", atEnd))

		again := openSpan(t, s, spouts.Span{From: from, Until: stuck.stop(), Only: "t/0"})
		again.expect(backlog[:3]...)
		time.Sleep(time.Minute)
		same(t, again.finish(), backlog)
	})
}

func TestLaneOfNoPartition(t *testing.T) {
	onNetwork(t, 1, func(t *testing.T, n *network) {
		s := kafkaspout.Opaque(n.config(), value)
		for _, name := range []string{"t", "other/0"} {
			_, err := s.Open(t.Context(), spouts.Span{Only: name})
			wantPlain(t, err, fmt.Sprintf("no partition %q", name))
		}
		r := openLane(t, s, nil, "t/1")
		r.awaitLog("WARN", "no leader", "partition 1")
		same(t, r.ends(time.Time{}), map[string]string{"t/1": notAtEnd})
		n.GrowTopic("t", 2)
		n.With().Write("t", 1, "now")
		r.expect("now")

		unserved := openLane(t, s, nil, "t/2")
		r.awaitLog("WARN", "no leader", "partition 2")
		unserved.close()
		lookUps := n.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Observe: true, Count: -1})
		time.Sleep(time.Minute)
		if hits := lookUps.Hits(); hits > 30 {
			t.Errorf("%d look-ups in a minute, for a lane that has closed", hits)
		}
	})
}
