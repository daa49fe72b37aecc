package kafkastate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// A conduit holds the messages that the batch at work sends to a topic of its group. The group has made the topic, so
// unlike an outlet it has no rules to check, and the sender picks the partition.
type conduit struct {
	topic      string
	codec      kafka.Compression
	stale      bool
	partitions []kafkawire.Partition
	builders   []kafkawire.Builder // by partition
}

// Stage is how package kafkagroup sends: it copies a record into the next Publish. The index is not negative.
func (s *session) Stage(ctx context.Context, topic string, index int, record *kafkawire.Record, codec kafka.Compression) error {
	at := slices.IndexFunc(s.conduits, func(c *conduit) bool { return c.topic == topic })
	if at < 0 {
		at, s.conduits = len(s.conduits), append(s.conduits, &conduit{topic: topic, codec: codec})
	}
	c := s.conduits[at]
	if c.stale || index >= len(c.partitions) {
		if err := s.visit(ctx, func() error { return c.describe(s.cluster, index) }); err != nil {
			return err
		}
	}
	b := &c.builders[index]
	if !b.Fits(record, fullBatch) {
		if err := b.Cut(c.codec); err != nil {
			return err
		}
	}
	b.Add(record)
	return nil
}

func (c *conduit) describe(cluster *kafkawire.Client, index int) error {
	partitions, err := cluster.Partitions(c.topic)
	switch {
	case errors.Is(err, kafkawire.ErrNoTopic):
		return fmt.Errorf("the group's topic %q does not exist where the batch log is: it was deleted, or the group and the Kafka output are not on one cluster", c.topic)
	case err != nil:
		return err
	case max(index, len(c.partitions)-1) >= len(partitions):
		return fmt.Errorf("topic %q has no partition %d: it has %d", c.topic, max(index, len(c.partitions)-1), len(partitions))
	}
	c.builders = append(c.builders, make([]kafkawire.Builder, len(partitions)-len(c.partitions))...)
	c.partitions, c.stale = partitions, false
	return nil
}
