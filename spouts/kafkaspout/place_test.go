package kafkaspout_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

func offsets(topic string, each ...int64) kafkaspout.Place {
	named := map[string]int64{}
	for p, offset := range each {
		named[fmt.Sprint(topic, "/", p)] = offset
	}
	return kafkaspout.Offsets(named)
}

func wrongStarts(t *testing.T, c *cluster) {
	topic := c.topic(2)
	c.Write(topic, 0, "gone", "kept")
	c.DeleteRecords(topic, 0, 1)
	cfg := c.config(topic)
	for want, start := range map[string]kafkaspout.Place{
		"no offset for " + topic + "/1": offsets(topic, 1),
		"/2, which the topic lacks":     offsets(topic, 1, 0, 0),
		"offset 3, but ends at 2":       offsets(topic, 3, 0),
		"check its name":                kafkaspout.GroupOffsets(testenv.Name(t)),
	} {
		cfg.Start = start
		wantPlain(t, settledBeginError(t, c, cfg), want)
	}
	cfg.Start = offsets(topic, 0, 0)
	wantLoss(t, beginError(t, cfg), "before 1 have been removed")
	cfg.OnLost = kafkaspout.FromEarliest
	start(t, kafkaspout.Opaque(cfg, value)).expect("kept")
}

// settledBeginError waits, as a job does, for a group's broker to be ready.
func settledBeginError(t *testing.T, c *cluster, cfg kafkaspout.Config) (err error) {
	c.Await("beginning", func(context.Context) error {
		if err = beginError(t, cfg); errors.Is(err, spouts.ErrUnavailable) {
			return err
		}
		return nil
	})
	return err
}

// member joins a group, takes one record and commits it.
func (c *cluster) member(ctx context.Context, group, topic string) *kgo.Client {
	c.t.Helper()
	client := c.With(kgo.WithContext(ctx), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.FetchMaxWait(50*time.Millisecond)).Client
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	records := client.PollRecords(ctx, 1).Records()
	same(c.t, len(records), 1)
	same(c.t, client.CommitRecords(ctx, records...), nil)
	return client
}

func startAtGroup(t *testing.T, c *cluster) { takeOverGroup(context.Background(), t, c) }

// startAtNewGroup has the consumer speak the group protocol of Kafka 4.
func startAtNewGroup(t *testing.T, c *cluster) {
	takeOverGroup(context.WithValue(context.Background(), "opt_in_kafka_next_gen_balancer_beta", true), t, c) //nolint:revive,staticcheck // franz-go's switch.
}

func takeOverGroup(ctx context.Context, t *testing.T, c *cluster) {
	topic, group := c.topic(1), testenv.Name(t)
	c.Write(topic, 0, "counted", "owed")
	consumer := c.member(ctx, group, topic)
	cfg := c.config(topic)
	cfg.Start = kafkaspout.GroupOffsets(group)
	wantPlain(t, settledBeginError(t, c, cfg), group, "still has members")
	consumer.Close()
	start(t, kafkaspout.Opaque(cfg, value)).expect("owed")
	c.GrowTopic(topic, 2)
	wantPlain(t, beginError(t, cfg), "no offset for "+topic+"/1", "--reset-offsets")
}

func (c *cluster) until(topic string, end kafkaspout.Place) spouts.Spout {
	cfg := c.config(topic)
	cfg.Until = end
	return kafkaspout.Transactional(cfg, value)
}

func untils(t *testing.T, c *cluster) {
	topic := c.topic(3)
	noon := time.Now().Add(-time.Hour).Truncate(time.Second)
	at := func(p int32, v string, after time.Duration) *kgo.Record {
		return &kgo.Record{Topic: topic, Partition: p, Value: []byte(v), Timestamp: noon.Add(after)}
	}
	c.Send(at(0, "a", -time.Minute), at(0, "b", 0), at(0, "c", -time.Minute), at(1, "d", -time.Minute))
	all := []string{"a", "b", "c", "d"}
	for _, end := range []struct {
		at   kafkaspout.Place
		want []string
	}{
		{kafkaspout.Latest(), all},
		{kafkaspout.At(noon), []string{"a", "d"}},
		{kafkaspout.At(noon.Add(-time.Hour)), nil},
		{offsets(topic, 2, 0, 0), []string{"a", "b"}},
	} {
		s := c.until(topic, end.at)
		r := start(t, s)
		same(t, slices.Sorted(slices.Values(r.finish())), end.want)
		same(t, open(t, s, r.stop()).finish(), nil)
		same(t, len(replay(t, c.until(topic, offsets(topic, 0, 0, 0)), begin(t, s), r.at).finish()), len(end.want))
		rest := open(t, c.until(topic, kafkaspout.Latest()), r.at).finish()
		same(t, slices.Sorted(slices.Values(append(rest, end.want...))), all)
	}
	s := c.until(topic, kafkaspout.At(noon))
	same(t, openLane(t, s, begin(t, s), topic+"/0").finish(), []string{"a"})
	r := start(t, s)
	r.finish()
	same(t, r.ends(time.Time{}), byPartition(topic, notAtEnd, atEnd, atEnd))
	wantPlain(t, start(t, c.until(topic, offsets(topic, 1))).failure(), "Config.Until has no offset for")

	r = start(t, c.until(topic, offsets(topic, 0, 2, 0)))
	r.expect("d")
	c.Write(topic, 1, "awaited", "beyond")
	same(t, r.finish(), []string{"d", "awaited"})
}

func untilWaitsForATransaction(t *testing.T, c *cluster) {
	topic := c.topic(1)
	c.Write(topic, 0, "before")
	producer := c.transactor()
	producer.Begin()
	producer.Write(topic, 0, "open")
	end := time.Now().Add(time.Millisecond)
	c.Send(&kgo.Record{Topic: topic, Value: []byte("after"), Timestamp: end.Add(time.Second)})
	timed, latest := start(t, c.until(topic, kafkaspout.At(end))), start(t, c.until(topic, kafkaspout.Latest()))
	timed.expect("before")
	latest.expect("before")
	producer.End(kgo.TryCommit)
	same(t, timed.finish(), []string{"before", "open"})
	same(t, latest.finish(), []string{"before", "open", "after"})
}

func TestUntilATimeToCome(t *testing.T) {
	onNetwork(t, 2, func(t *testing.T, n *network) {
		cfg, end := n.config(), time.Now().Add(10*time.Second)
		cfg.Until = kafkaspout.At(end)
		r := start(t, kafkaspout.Opaque(cfg, value))
		time.Sleep(5 * time.Second)
		n.Send(&kgo.Record{Topic: "t", Value: []byte("a")}, &kgo.Record{Topic: "t", Value: []byte("early clock"), Timestamp: end})
		r.expect("a")
		time.Sleep(4 * time.Second)
		n.Write("t", 1, "b")
		same(t, r.finish(), []string{"a", "b"})
		if late := time.Since(end); late < 0 || late > time.Second {
			t.Errorf("the source ended %v after its time", late)
		}
	})
}

func (c *cluster) awaitGroup(group string, want ...int64) {
	c.t.Helper()
	c.Await("the mirrored offsets", func(ctx context.Context) error {
		if got, err := c.groupOffsets(ctx, group); err != nil || !slices.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("got %v, want %v", got, want))
		}
		return nil
	})
}

// groupOffsets is for a group with one topic, and gives them in the order of its partitions.
func (c *cluster) groupOffsets(ctx context.Context, group string) (got []int64, err error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = group
	reply, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	found := map[int32]int64{}
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			found[p.Partition] = p.Offset
		}
	}
	for _, p := range slices.Sorted(maps.Keys(found)) {
		got = append(got, found[p])
	}
	return got, kerr.ErrorForCode(reply.ErrorCode)
}

func (c *cluster) mirrored(topic, group string) spouts.Spout {
	cfg := c.config(topic)
	cfg.MirrorTo = group
	return kafkaspout.Opaque(cfg, value)
}

func mirrors(t *testing.T, c *cluster) {
	topic, group := c.topic(2), testenv.Name(t)
	c.Write(topic, 0, "a", "b", "c")
	c.Write(topic, 1, "d")
	s := c.mirrored(topic, group)
	from, ack := begin(t, s), s.(spouts.Acker).Ack
	ack(from)
	ack(spouts.Positions{"dropped/0": []byte(`{"offset":1}`)})
	first, second := openLane(t, s, from, topic+"/0"), openLane(t, s, from, topic+"/1")
	first.expect("a")
	second.expect("d")
	ack(second.positions())
	second.close()
	c.awaitGroup(group, 0, 1)

	first.expect("b")
	ack(first.positions())
	first.expect("c")
	first.close()
	got, err := c.groupOffsets(t.Context(), group)
	same(t, err, nil)
	same(t, got, []int64{2, 1})
}

func mirrorIsRefused(t *testing.T, c *cluster) {
	topic, group := c.topic(1), testenv.Name(t)
	c.Write(topic, 0, "a", "b", "c")
	consumer := c.member(context.Background(), group, topic)
	s := c.mirrored(topic, group)
	r := start(t, s)
	r.expect("a", "b")
	s.(spouts.Acker).Ack(r.positions())
	r.awaitLog("WARN", "not mirrored", group, "has members")
	r.expect("c")
	consumer.Close()
	r.close()
	c.awaitGroup(group, 2)
}

func TestMirrorWithKafkaAway(t *testing.T) {
	onNetwork(t, 1, func(t *testing.T, n *network) {
		cfg := n.config()
		cfg.MirrorTo = "g"
		s := kafkaspout.Opaque(cfg, value)
		r := start(t, s)
		away := func(silent bool) {
			for broker := range 3 {
				n.setSilent(broker, silent)
			}
		}
		away(true)
		s.(spouts.Acker).Ack(spouts.Positions{"t/0": []byte(`{"offset":1}`)})
		r.awaitLog("WARN", "not mirrored")
		away(false)
		time.Sleep(20 * time.Second)
		n.awaitGroup("g", 1)

		away(true)
		s.(spouts.Acker).Ack(spouts.Positions{"t/0": []byte(`{"offset":2}`)})
		closing := time.Now()
		r.close()
		same(t, time.Since(closing), 2*time.Second)
		same(t, n.connections(), 0)
	})
}
