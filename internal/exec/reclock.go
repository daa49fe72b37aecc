package exec

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/spouts"
)

// clocksOfLane gives a new lane the job's clocks, with the times of no partition but its own.
func clocksOfLane(whole spouts.Positions, stream, partition string) (spouts.Positions, error) {
	if whole[eventName] == nil {
		return whole, nil
	}
	var event eventClock
	err := loadClock(whole, eventName, &event)
	own := maps.Clone(event.Streams[stream])
	maps.DeleteFunc(own, func(name string, _ progress) bool { return name != partition && name != "" })
	if event.Streams = nil; len(own) > 0 {
		event.Streams = map[string]map[string]progress{stream: own}
	}
	whole = maps.Clone(whole)
	whole[eventName] = mustJSON(event)
	return whole, err
}

// clocksOfAll joins the clocks of a group's lanes. Each takes the latest of its values, so that no window which a lane
// has closed is open again.
func clocksOfAll(y *ledger.Layout, lanes [][]ledger.Standing) (spouts.Positions, error) {
	all := spouts.Positions{}
	var errs []error
	for _, lane := range slices.Concat(lanes...) {
		own := lane.Streams[ledger.Clocks]
		for name := range own {
			switch {
			case name == eventName:
				errs = append(errs, joinClock(all, own, name, eventClock.join))
			case name == processingName:
				errs = append(errs, joinClock(all, own, name, func(a, b processingClock) processingClock {
					return processingClock{max(a.Now, b.Now), max(a.Watermark, b.Watermark)}
				}))
			case name == dueName:
				errs = append(errs, joinClock(all, own, name, joinDue))
			case strings.HasPrefix(name, counterPrefix):
				errs = append(errs, joinClock(all, own, name, func(a, b int64) int64 { return max(a, b) }))
			}
		}
	}
	if all[eventName] != nil {
		var event eventClock
		errs = append(errs, loadClock(all, eventName, &event))
		event.Watermark = watermarkOfAll(y, lanes)
		all[eventName] = mustJSON(event)
	}
	return all, errors.Join(errs...)
}

// watermarkOfAll is the latest of the lanes that have states, or the earliest of the streams' lanes if that is later. One
// of the latter runs ahead of another that it takes for idle, and the records of that one must not become late.
func watermarkOfAll(y *ledger.Layout, lanes [][]ledger.Standing) int64 {
	applied, read := int64(math.MinInt64), int64(never)
	for i, input := range y.Inputs {
		for _, lane := range lanes[i] {
			event := eventClock{Watermark: math.MinInt64}
			_ = loadClock(lane.Streams[ledger.Clocks], eventName, &event) // The join has checked it.
			if len(input.States) > 0 {
				applied = max(applied, event.Watermark)
			}
			if input.Rows == "" {
				read = min(read, event.Watermark)
			}
		}
	}
	return max(applied, read)
}

func joinClock[T any](all, own spouts.Positions, name string, join func(a, b T) T) error {
	if all[name] == nil {
		all[name] = own[name]
		return nil
	}
	var a, b T
	err := errors.Join(loadClock(all, name, &a), loadClock(own, name, &b))
	all[name] = mustJSON(join(a, b))
	return err
}

// join leaves the watermark out.
func (c eventClock) join(other eventClock) eventClock {
	joined := eventClock{Ended: c.Ended || other.Ended, Streams: map[string]map[string]progress{}}
	for _, streams := range []map[string]map[string]progress{c.Streams, other.Streams} {
		for stream, partitions := range streams {
			if joined.Streams[stream] == nil {
				joined.Streams[stream] = map[string]progress{}
			}
			for partition, p := range partitions {
				if known, ok := joined.Streams[stream][partition]; !ok || p.Latest > known.Latest {
					joined.Streams[stream][partition] = p
				}
			}
		}
	}
	return joined
}

func joinDue(a, b map[string]due) map[string]due {
	for name, d := range b {
		known, ok := a[name]
		if !ok {
			known = due{math.MaxInt64, math.MaxInt64}
		}
		a[name] = due{min(known.Close, d.Close), min(known.Expire, d.Expire)}
	}
	return a
}
