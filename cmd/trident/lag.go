package main

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

var kafkaPartition = regexp.MustCompile(`^([A-Za-z0-9._-]+)/[0-9]+$`)

// offset is that of a Kafka spout's position. The log does not say which spout a stream has, so it goes by the form.
func (p position) offset() (int64, bool) {
	at := struct{ Offset int64 }{-1}
	err := json.Unmarshal(p.Position, &at)
	return at.Offset, err == nil && at.Offset >= 0 && kafkaPartition.MatchString(p.Partition)
}

// A source is one topic, as one stream reads it.
type source struct{ stream, topic string }

func (p position) source() (source, bool) {
	match := kafkaPartition.FindStringSubmatch(p.Partition)
	if _, ok := p.offset(); match == nil || !ok && p.Position != nil {
		return source{}, false
	}
	return source{p.Stream, match[1]}, true
}

// comparePositions puts partition 2 before partition 10.
func comparePositions(a, b position) int {
	sa, _ := a.source()
	sb, _ := b.source()
	return cmp.Or(cmp.Compare(a.Stream, b.Stream), cmp.Compare(sa.topic, sb.topic), len(a.Partition)-len(b.Partition), cmp.Compare(a.Partition, b.Partition))
}

// topics gathers the positions that are in Kafka from all lanes.
func (job *jobStatus) topics() map[source]spouts.Positions {
	all := map[source]spouts.Positions{}
	for _, lane := range job.Lanes {
		for _, p := range lane.Positions {
			from, ok := p.source()
			if ok && all[from] == nil {
				all[from] = spouts.Positions{}
			}
			if ok && p.Position != nil {
				all[from][p.Partition] = p.Position
			}
		}
	}
	return all
}

// addLag asks about each topic on its own, so that one which is gone hides no other.
func (s *servers) addLag(ctx context.Context, job *jobStatus) (failed error) {
	var (
		mu   sync.Mutex
		asks sync.WaitGroup
		lags = map[source]map[string]int64{}
	)
	for from, at := range job.topics() {
		asks.Go(func() {
			spout := kafkaspout.Opaque[string](kafkaspout.Config{Brokers: s.brokers, Topics: []string{from.topic}, Transport: s.transport}, "value")
			lag, err := spout.(spouts.Gauge).Lag(ctx, at)
			mu.Lock()
			defer mu.Unlock()
			lags[from], failed = lag, cmp.Or(failed, err)
		})
	}
	asks.Wait()
	total, whole := int64(0), failed == nil && len(lags) > 0
	for _, lane := range job.Lanes {
		whole = whole && lane.LogFound
		for i, p := range lane.Positions {
			from, _ := p.source()
			lag, known := lags[from][p.Partition]
			if whole = whole && known; known {
				lane.Positions[i].Lag, total = &lag, total+lag
				delete(lags[from], p.Partition)
			}
		}
	}
	// What is left are partitions that were added since the job last looked. They are owed too.
	for from, added := range lags {
		for _, partition := range slices.Sorted(maps.Keys(added)) {
			if total += added[partition]; job.Group == "" {
				job.Lanes[0].Positions = append(job.Lanes[0].Positions, position{Stream: from.stream, Partition: partition, Lag: new(added[partition])})
			} else if whole {
				job.Notes = append(job.Notes, "Partition "+shown(partition)+" has no lane yet, and counts in the job's lag.")
			}
		}
	}
	slices.SortFunc(job.Lanes[0].Positions, comparePositions)
	if whole {
		job.Lag = &total
	}
	return failed
}
