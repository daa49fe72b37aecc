package kafkaspout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
)

func (s *spout) Begin(ctx context.Context, _ *slog.Logger) (spouts.Positions, error) {
	if s.info.Err != nil {
		return nil, s.info.Err
	}
	positions, err := s.begin(ctx)
	switch {
	case err == nil:
		return positions, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case kafkawire.Transient(err):
		return nil, fmt.Errorf("%w: %w", spouts.ErrUnavailable, err)
	}
	return nil, err
}

func (s *spout) begin(ctx context.Context) (spouts.Positions, error) {
	directory := newDirectory(s.cfg)
	defer directory.close()
	topics, err := directory.lookUp(ctx, s.cfg.Topics)
	if err != nil {
		return nil, err
	}
	led, starts := map[string][]kafkawire.Partition{}, map[partition]position{}
	for _, topic := range topics {
		if topic.Err != nil {
			return nil, topicError(topic)
		}
		for _, p := range topic.Partitions {
			if p.Leader == "" {
				return nil, fmt.Errorf("%w: %v has no leader", spouts.ErrUnavailable, partitionOf(p))
			}
			led[p.Leader] = append(led[p.Leader], p)
			starts[partitionOf(p)] = position{TopicID: topic.ID.String(), Partitions: len(topic.Partitions)}
		}
	}
	for leader, partitions := range led {
		if err := s.locate(ctx, leader, partitions, starts); err != nil {
			return nil, err
		}
	}
	positions := spouts.Positions{}
	for p, at := range starts {
		positions[p.name()] = at.encode()
	}
	return positions, nil
}

// locate moves the starts of one leader's partitions to where the configuration says.
func (s *spout) locate(ctx context.Context, leader string, partitions []kafkawire.Partition, starts map[partition]position) error {
	conn, err := kafkawire.Dial(ctx, s.cfg.Transport, leader)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, point := range s.cfg.Start.points() {
		offsets, err := conn.Offsets(point, partitions...)
		if err != nil {
			return err
		}
		for i, p := range partitions {
			if key := partitionOf(p); offsets[i] >= 0 {
				starts[key] = starts[key].jumped(offsets[i])
			}
		}
	}
	for _, p := range partitions {
		if key := partitionOf(p); s.cfg.Start.atEnd && starts[key].Offset > 0 {
			if starts[key], err = s.fingerprint(conn, p, starts[key]); err != nil {
				return advise(fmt.Errorf("%v: %w", key, err))
			}
		}
	}
	return nil
}

// fingerprint ties a start to the batch before it, if there is one. Without that, a log that was cut short and grew
// again before its first commit would have its new records skipped.
func (s *spout) fingerprint(conn *kafkawire.Conn, p kafkawire.Partition, at position) (position, error) {
	read := kafkawire.Read{Partition: p, Offset: at.Offset - 1}
	err := conn.Fetch(kafkawire.Fetch{
		Reads: []*kafkawire.Read{&read}, MaxBytes: 1, MaxPartitionBytes: 1,
		Buffer: func(size int) ([]byte, error) {
			if size > s.cfg.MaxBatchBytes+leastBytes {
				return nil, fmt.Errorf("%w: a reply has %d bytes", kafkawire.ErrTooLarge, size)
			}
			return make([]byte, size), nil
		},
	})
	if err = cmp.Or(err, read.Err); errors.Is(err, kafka.OffsetOutOfRange) {
		return at, nil
	} else if err != nil {
		return at, err
	}
	err = read.Scan(func(b kafkawire.Batch, _ bool) (bool, error) {
		if b.First() < at.Offset && at.Offset <= b.End() {
			at = at.moved(at.Offset, b)
		}
		return false, b.Check()
	})
	return at, err
}

func missing(topic kafkawire.Topic) bool { return errors.Is(topic.Err, kafka.UnknownTopicOrPartition) }

func topicError(topic kafkawire.Topic) error {
	if missing(topic) {
		return fmt.Errorf("topic %q does not exist: create it, or correct Config.Topics", topic.Name)
	}
	return fmt.Errorf("topic %q: %w", topic.Name, topic.Err)
}
