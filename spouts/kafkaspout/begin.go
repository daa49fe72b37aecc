package kafkaspout

import (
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
	led := map[string][]kafkawire.Partition{}
	for _, topic := range topics {
		if topic.Err != nil {
			return nil, topicError(topic)
		}
		for _, p := range topic.Partitions {
			if p.Leader == "" {
				return nil, fmt.Errorf("%w: %v has no leader", spouts.ErrUnavailable, partitionOf(p))
			}
			led[p.Leader] = append(led[p.Leader], p)
		}
	}
	positions := spouts.Positions{}
	for leader, partitions := range led {
		if err := s.locate(ctx, leader, partitions, positions); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

// locate adds the starts of one leader's partitions.
func (s *spout) locate(ctx context.Context, leader string, partitions []kafkawire.Partition, positions spouts.Positions) error {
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
			if offsets[i] >= 0 {
				positions[partitionOf(p).name()] = position{Offset: offsets[i], TopicID: p.TopicID.String()}.encode()
			}
		}
	}
	return nil
}

func missing(topic kafkawire.Topic) bool { return errors.Is(topic.Err, kafka.UnknownTopicOrPartition) }

func topicError(topic kafkawire.Topic) error {
	if missing(topic) {
		return fmt.Errorf("topic %q does not exist: create it, or correct Config.Topics", topic.Name)
	}
	return fmt.Errorf("topic %q: %w", topic.Name, topic.Err)
}
