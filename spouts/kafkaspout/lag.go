package kafkaspout

import (
	"context"
	"slices"
	"sync"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
)

// Lag counts offsets up to the high watermark, as Kafka's own tools do, so an open transaction shows as lag.
func (s *spout) Lag(ctx context.Context, at spouts.Positions) (map[string]int64, error) {
	topics, err := s.survey(ctx)
	if err != nil {
		return nil, classify(ctx, err)
	}
	offsets := map[partition]int64{}
	for _, topic := range topics {
		for _, p := range topic.Partitions {
			key := partitionOf(p)
			stored, ok := at[key.name()]
			if !ok {
				continue
			}
			position, err := parsePosition(key, stored)
			if err != nil {
				return nil, err
			}
			if !position.otherTopic(topic.ID.String()) {
				offsets[key] = position.Offset
			}
		}
	}
	unread := func(p kafkawire.Partition) bool { _, ok := offsets[partitionOf(p)]; return !ok }

	var mu sync.Mutex
	lags := map[string]int64{}
	err = s.visit(ctx, topics, func(conn *kafkawire.Conn, partitions []kafkawire.Partition) (err error) {
		var firsts []int64
		if slices.ContainsFunc(partitions, unread) {
			if firsts, err = conn.Offsets(kafkawire.Earliest, partitions...); err != nil {
				return err
			}
		}
		ends, err := conn.Offsets(kafkawire.HighWatermark, partitions...)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for i, p := range partitions {
			from := offsets[partitionOf(p)]
			if unread(p) {
				from = firsts[i]
			}
			lags[partitionOf(p).name()] = max(ends[i]-from, 0)
		}
		return nil
	})
	return lags, classify(ctx, err)
}
