package kafkagroup

import (
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
)

type topic struct {
	group *Group
	name  string // Kafka's
	err   error
	// live serves all of the topic's lanes, so that they share their fetches and buffers.
	live spouts.Spout
}

func (t *topic) spout(until kafkaspout.Place) spouts.Spout {
	cfg := &t.group.cfg
	return kafkaspout.Opaque(kafkaspout.Config{Brokers: cfg.Brokers, Transport: cfg.Transport, Topics: []string{t.name}, Until: until}, groups.Message)
}

// key is the Kafka spout's name for a partition.
func (t *topic) key(index int) string { return fmt.Sprint(t.name, "/", index) }

// visit lends f a client.
func (t *topic) visit(ctx context.Context, f func(*kafkawire.Client) error) error {
	if t.err != nil {
		return t.err
	}
	c := t.group.pool.Client()
	defer c.Close()
	return explain(c.Visit(ctx, func() error { return f(c) }))
}

func (t *topic) checkIndex(index int) error {
	if t.err == nil && (index < 0 || index >= maxLanes) {
		return fmt.Errorf("topic %q has no partition %d", t.name, index)
	}
	return t.err
}

// A stager is a session of a [kafkastate.Output].
type stager interface {
	Stage(ctx context.Context, topic string, index int, record *kafkawire.Record, codec kafka.Compression) error
}

func (t *topic) Send(ctx context.Context, session states.Session, partition int, message []byte) error {
	if err := t.checkIndex(partition); err != nil {
		return err
	}
	s, ok := session.(stager)
	switch {
	case !ok:
		return fmt.Errorf("the batch log is in a %T, and a group on Kafka needs it there: publish through package kafkastate", session)
	case len(message) > groups.MaxMessage:
		return fmt.Errorf("a message for topic %q has %d bytes, and the limit is %d", t.name, len(message), groups.MaxMessage)
	case message == nil:
		message = []byte{} // not null
	}
	return s.Stage(ctx, t.name, partition, &kafkawire.Record{Value: message, Timestamp: time.Now().UnixMilli()}, t.group.cfg.Compression)
}

func (t *topic) Receive(partition int, drain bool) spouts.Spout {
	return &receiver{topic: t, index: partition, drain: drain}
}
