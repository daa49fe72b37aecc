package kafkaspout

import (
	"fmt"
	"math"
	"time"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// A stop is where Config.Until ends a cursor.
type stop struct {
	// sought says that the offset has yet to be found.
	sought bool
	offset int64
	// last says that the partition had nothing beyond the offset, so it need not hold the watermark back.
	last bool
}

func (s *spout) newStop() stop {
	return stop{sought: s.cfg.Until.kind != nowhere, offset: math.MaxInt64}
}

// findStops asks where cursors end, counting the records of open transactions, which the cursors then wait for. A time
// that is still to come may give no answer yet, and must be asked for after every fetch and before its records are used.
func (f *fetcher) findStops(cursors []*cursor) (err error) {
	var seekers []*cursor
	var partitions []kafkawire.Partition
	for _, c := range cursors {
		if c.stop.sought {
			seekers, partitions = append(seekers, c), append(partitions, c.read.Partition)
		}
	}
	if len(seekers) == 0 {
		return nil
	}
	until := f.cfg.Until
	passed := time.Now().UnixMilli() >= until.millis
	// The end comes first, so that a record written between the two questions is not taken for an earlier one.
	ends, err := f.conn.Offsets(kafkawire.HighWatermark, partitions...)
	if err != nil {
		return err
	}
	var timed []int64
	if until.kind == atTime {
		if timed, err = f.conn.UncommittedOffsets(kafkawire.Point(until.millis), partitions...); err != nil {
			return err
		}
	}
	for i, c := range seekers {
		offset, ok := ends[i], passed
		if until.kind == atOffsets {
			if offset, ok = until.offsets[c.key]; !ok {
				return fmt.Errorf("kafkaspout.Config.Until has no offset for %q: give one, or 0 to read none of it", c.key)
			}
		} else if timed != nil && timed[i] >= 0 {
			offset, ok = timed[i], true
		}
		if ok {
			c.stop = stop{offset: offset, last: offset >= ends[i]}
		}
	}
	return nil
}

// halt ends a cursor that has come to its stop, and reports whether it has.
func (c *cursor) halt() bool {
	if c.seek == 0 && c.at.Offset >= c.stop.offset && !c.done {
		c.done = true
		c.queue.setBehind(c, false)
		c.queue.setHalted(c, c.stop.last)
	}
	return c.done
}
