package kafkaspout

import (
	"encoding/json"
	"io"
	"iter"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

// A tail is what is known of a partition's end. The queue's lock guards it.
type tail struct {
	// reached is when the last fetch was sent, if that left nothing below the high watermark.
	reached time.Time
	// absent says that the topic was made again without this partition, so no fetch will ever vouch for it.
	absent bool
	// halted says that the partition has been fetched up to Config.Until.
	halted bool
	// queued counts the runs that Next has yet to give whole, and given is the position after the last that it has.
	queued int
	given  json.RawMessage
}

func (s *source) Ends() map[string]spouts.End {
	q := &s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.tails == nil {
		return nil
	}
	ends := make(map[string]spouts.End, len(q.tails))
	for name, t := range q.tails {
		switch {
		case t.queued > 0:
			ends[name] = spouts.End{}
		case t.absent:
			ends[name] = spouts.End{At: time.Now(), After: t.given}
		default:
			ends[name] = spouts.End{At: t.reached, After: t.given}
		}
	}
	return ends
}

// watch has Ends list these partitions.
func (q *queue) watch(cursors iter.Seq[*cursor]) {
	tails := map[string]*tail{}
	for c := range cursors {
		tails[c.key] = &c.tail
	}
	q.change(func() {
		q.tails = tails
		q.endIfHalted()
	})
}

// setHalted notes that a cursor has come to its stop. Only one with nothing beyond that may count as idle.
func (q *queue) setHalted(c *cursor, last bool) {
	q.change(func() {
		c.tail.halted, c.tail.absent, c.tail.reached = true, last, time.Time{}
		q.endIfHalted()
	})
}

func (q *queue) endIfHalted() {
	for _, t := range q.tails {
		if !t.halted {
			return
		}
	}
	if len(q.tails) > 0 && q.err == nil {
		q.err = io.EOF
	}
}

// setReached notes whether a fetch has left a cursor at its end, once its run is queued. The fetch counts from when
// it was sent, because its reply may have waited in the network or for a buffer.
func (q *queue) setReached(c *cursor, sent time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// An open transaction stops the cursor at the last stable offset, which is short of the high watermark.
	if c.tail.reached = (time.Time{}); c.read.Answered && c.read.Err == nil && c.seek == 0 && c.at.Offset == c.read.HighWatermark {
		c.tail.reached = sent
	}
}

// setUnknown withdraws what was known of a cursor's end.
func (q *queue) setUnknown(c *cursor) { q.setAbsent(c, false) }

func (q *queue) setAbsent(c *cursor, absent bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c.tail.reached, c.tail.absent = time.Time{}, absent
}
