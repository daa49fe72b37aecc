package kafkaspout

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// A cursor is how far a partition has been fetched, which is ahead of what Next has given. It belongs to the fetcher
// of the partition's leader or, while no fetcher runs, to the supervisor.
type cursor struct {
	partition
	key string
	// queue and logger are those of the cursor's source.
	queue  *queue
	logger *slog.Logger
	read   kafkawire.Read
	at     position
	// seek, if not zero, is where to go before reading on: at.Offset means nothing until then.
	seek kafkawire.Point
	// lost says that seek follows a lost position, and not the discovery of the partition.
	lost bool
	// verified says that the leader has shown, on the present connection, the batch that at was taken from.
	verified bool
	behind   bool
	// tail is shared with Next and Ends.
	tail tail

	replay *replay // nil unless the source replays
	stop   stop
	done   bool
	// announced says that a lane was opened for the partition as a new one, so a broker that lacks it is out of date.
	announced bool

	trouble trouble
	resume  time.Time
}

// A replay is the end of the range that a cursor must read again.
type replay struct {
	until  position
	stored json.RawMessage
	// excused says that a policy has already accepted that records are missing.
	excused bool
}

func (s *source) newCursor(p partition) *cursor {
	return &cursor{partition: p, key: p.name(), queue: &s.queue, logger: s.logger, seek: kafkawire.Earliest, stop: s.newStop()}
}

// over says that the cursor needs no more fetches.
func (c *cursor) over() bool { return c.done || c.queue.closed.Load() }

// bound is the offset at which to stop.
func (c *cursor) bound() int64 {
	if c.replay != nil {
		return c.replay.until.Offset
	}
	return c.stop.offset
}

// needs is the offset that the log is known to have reached.
func (c *cursor) needs() int64 {
	if c.replay != nil {
		return c.replay.until.Offset
	}
	return c.at.Offset
}

// aim sets where the next fetch starts: one offset early, if the batch there has yet to be compared.
func (c *cursor) aim() {
	c.read.Offset = c.at.Offset
	if !c.verified && c.at.fingerprinted() {
		c.read.Offset--
	}
}

// A run is what one fetch brought for one partition.
type run struct {
	partition
	key  string
	tail *tail
	// batches are the committed ones. The first may start before at, and the last reach past end.
	batches []kafkawire.Batch
	buffer  *buffer
	at      position
	end     int64
	// stored is the position at end.
	stored json.RawMessage
	// jump says that the position does not follow from the one before.
	jump bool
}

func (c *cursor) emptyRun() run {
	return run{partition: c.partition, key: c.key, tail: &c.tail, at: c.at}
}

// skim reads the headers of the fetched batches, and moves the cursor past them. It gives a run without a position if
// there was nothing new. If it fails, the cursor has not moved.
func (c *cursor) skim(buf *buffer, counter *kafkawire.Decoder) (run, error) {
	r, first := c.emptyRun(), len(buf.batches)
	at, bound := c.at, c.bound()
	var last kafkawire.Batch
	seen := false
	err := c.read.Scan(func(b kafkawire.Batch, committed bool) (bool, error) {
		if c.at.contradicts(b) || c.replay != nil && c.replay.until.contradicts(b) {
			if err := b.Check(); err != nil {
				return false, err
			}
			return false, loss(fmt.Sprintf("offsets %d to %d hold other records than were read there: the log was cut short and written again",
				b.First(), b.End()-1))
		}
		seen = seen || b.End() >= c.at.Offset
		if b.End() <= at.Offset {
			return true, b.Check() // Nothing else would notice damage that makes a batch look shorter.
		}
		if committed && b.First() < bound {
			buf.batches = append(buf.batches, b)
			if counter != nil {
				n, _, err := counter.Take(b, at.Offset, bound, math.MaxInt)
				if err != nil {
					return false, err
				}
				at.Records += int64(n)
			}
		}
		at.Offset, last = min(b.End(), bound), b
		return at.Offset < bound, nil
	})
	if err != nil {
		return r, err
	}
	if c.verified = c.verified || seen; last != nil {
		c.at = at.moved(at.Offset, last)
		r.batches, r.buffer, r.end, r.stored = buf.batches[first:], buf, at.Offset, c.at.encode()
	}
	return r, nil
}
