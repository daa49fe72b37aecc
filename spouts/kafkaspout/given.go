package kafkaspout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// givenOffsets has an offset for each partition, if the start is a list of them or a group's.
func (s *spout) givenOffsets(ctx context.Context, topics []kafkawire.Topic) (given map[string]int64, err error) {
	start := s.cfg.Start
	if start.kind != atOffsets && start.kind != atGroup {
		return nil, nil
	}
	if given = start.offsets; start.kind == atGroup {
		if given, err = s.groupOffsets(ctx, start.group); err != nil {
			return nil, fmt.Errorf("consumer group %q: %w", start.group, err)
		}
	}
	found, unused := map[string]int64{}, maps.Clone(given)
	var lacking []string
	for _, topic := range topics {
		for _, p := range topic.Partitions {
			name := partitionOf(p).name()
			if offset, ok := given[name]; ok {
				found[name] = offset
			} else {
				lacking = append(lacking, name)
			}
			delete(unused, name)
		}
	}
	switch {
	case start.kind == atOffsets && len(unused) > 0:
		return nil, fmt.Errorf("kafkaspout.Config.Start has an offset for %s, which the topic lacks: take it out", some(slices.Collect(maps.Keys(unused))))
	case len(lacking) == 0:
		return found, nil
	case start.kind == atOffsets:
		return nil, fmt.Errorf("kafkaspout.Config.Start has no offset for %s: give one for every partition", some(lacking))
	case len(found) == 0:
		return nil, fmt.Errorf("consumer group %q has no offsets for these topics: check its name. "+
			"If they have expired, start at kafkaspout.Offsets with ones that you know", start.group)
	}
	return nil, fmt.Errorf("consumer group %q has no offset for %s: commit one with kafka-consumer-groups --reset-offsets --execute "+
		"(--to-earliest if the group has counted none of it), or start at kafkaspout.Offsets with one for every partition", start.group, some(lacking))
}

func (s *spout) groupOffsets(ctx context.Context, group string) (map[string]int64, error) {
	keeper := &groupKeeper{directory: s.roster.directory(), group: group}
	defer keeper.close()
	given := map[string]int64{}
	return given, keeper.ask(ctx, func(conn *kafkawire.Conn) error {
		// Members come first, because one that leaves commits as it goes.
		if live, err := conn.GroupInUse(group); err != nil {
			return err
		} else if live {
			return errors.New("it still has members, which would count the same records: stop them, and wait until the group is empty")
		}
		offsets, err := conn.GroupOffsets(group)
		for _, at := range offsets {
			given[partition{at.Topic, at.Index}.name()] = at.Offset
		}
		return err
	})
}

// checkGiven refuses an offset outside its partition now, because a start that is stored cannot be corrected.
func (s *spout) checkGiven(conn *kafkawire.Conn, partitions []kafkawire.Partition, given map[string]int64) ([]int64, error) {
	firsts, err := conn.Offsets(kafkawire.Earliest, partitions...)
	if err != nil {
		return nil, err
	}
	ends, err := conn.Offsets(kafkawire.HighWatermark, partitions...)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, len(partitions))
	for i, p := range partitions {
		key := partitionOf(p)
		switch offsets[i] = given[key.name()]; {
		case offsets[i] > ends[i]:
			return nil, fmt.Errorf("%v is to start at offset %d, but ends at %d: check Config.Start, and that this is the same cluster", key, offsets[i], ends[i])
		case offsets[i] < firsts[i] && s.cfg.OnLost == Stop:
			return nil, fmt.Errorf("%v is to start at offset %d: %w: the records before %d have been removed. Start there, or set Config.OnLost",
				key, offsets[i], ErrPositionLost, firsts[i])
		}
	}
	return offsets, nil
}
