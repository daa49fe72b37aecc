package kafkaspout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
)

func (s *spout) Begin(ctx context.Context, _ *slog.Logger) (spouts.Positions, error) {
	positions, err := s.begin(ctx)
	if err != nil {
		return nil, classify(ctx, err)
	}
	return positions, nil
}

func (s *spout) begin(ctx context.Context) (spouts.Positions, error) {
	topics, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	given, err := s.givenOffsets(ctx, topics)
	if err != nil {
		return nil, err
	}
	widths := map[string]int{}
	for _, topic := range topics {
		widths[topic.Name] = len(topic.Partitions)
	}
	var mu sync.Mutex
	positions := spouts.Positions{}
	return positions, s.visit(ctx, topics, func(conn *kafkawire.Conn, partitions []kafkawire.Partition) error {
		offsets, err := s.locate(conn, partitions, given)
		if err != nil {
			return err
		}
		for i, p := range partitions {
			at := position{Offset: offsets[i], TopicID: p.TopicID.String(), Partitions: widths[p.Topic]}
			if s.cfg.Start.kind != nowhere && at.Offset > 0 {
				if at, err = s.fingerprint(conn, p, at); err != nil {
					return advise(fmt.Errorf("%v: %w", partitionOf(p), err))
				}
			}
			mu.Lock()
			positions[partitionOf(p).name()] = at.encode()
			mu.Unlock()
		}
		return nil
	})
}

// locate gives the offsets at which one leader's partitions start.
func (s *spout) locate(conn *kafkawire.Conn, partitions []kafkawire.Partition, given map[string]int64) ([]int64, error) {
	switch s.cfg.Start.kind {
	case nowhere:
		return conn.Offsets(kafkawire.Earliest, partitions...)
	case atOffsets, atGroup:
		return s.checkGiven(conn, partitions, given)
	}
	// The end comes first, so that a record written between the two questions is not skipped.
	offsets, err := conn.Offsets(kafkawire.LastStable, partitions...)
	if err != nil || s.cfg.Start.kind == atEnd {
		return offsets, err
	}
	timed, err := conn.Offsets(kafkawire.Point(s.cfg.Start.millis), partitions...)
	for i, offset := range timed {
		if offset >= 0 {
			offsets[i] = offset
		}
	}
	return offsets, err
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
