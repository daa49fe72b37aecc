package kafkastate

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// trustFor is how long what one session has learnt of the log topic serves the next. It spans a hand-over of many
// lanes, and is far shorter than compaction keeps a tombstone or a marker.
const trustFor = 5 * time.Second

// shared is what an output's sessions know of the log topic together. It lets any number of lanes be taken over for
// about the cost of the one whose record is oldest.
type shared struct {
	check atomic.Pointer[check]

	// turn is a lock that a context can give up on. It guards the rest.
	turn chan struct{}
	log  kafkawire.Partition
	tail *stretch // nil, or reaches to what was the end of the log at the time read
	read time.Time
}

// A check says when a topic's settings were last found good.
type check struct {
	topic kafkawire.TopicID
	at    time.Time
}

func newShared() *shared { return &shared{turn: make(chan struct{}, 1)} }

func (s *shared) checked(log kafkawire.Partition) bool {
	c := s.check.Load()
	return c != nil && c.topic == log.TopicID && time.Since(c.at) < trustFor
}

// latestRecord gives a lane's last committed record, or nil if it has none. It searches back from the end in windows
// that grow, so its cost follows what has been written since the record, not before.
func (s *shared) latestRecord(ctx context.Context, conn *kafkawire.Conn, log kafkawire.Partition, lane string) (*logRecord, error) {
	first, err := conn.Offsets(kafkawire.Earliest, log)
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	end, err := conn.Offsets(kafkawire.HighWatermark, log)
	if err != nil {
		return nil, err
	}
	ended := time.Now()
	search := newSearch(conn, log)
	if end[0] == first[0] {
		// Otherwise a user who may not read would learn of it only at the job's first restart.
		return nil, search.fetch(end[0])
	}

	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// An end that lies before one which was known earlier means that the log was cut short.
	if s.tail == nil || s.log != log || asked.Sub(s.read) > trustFor || s.tail.from < first[0] ||
		s.tail.to > end[0] && s.read.Before(asked) {
		s.log, s.tail, s.read = log, newStretch(end[0], end[0]), ended
	}
	if end[0] >= s.tail.to {
		news, err := search.scan(s.tail.to, end[0], nil)
		if err != nil {
			return nil, err
		}
		s.tail, s.read = join(s.tail, news), ended
	}
	for s.tail.latest[lane] == nil && s.tail.from > first[0] {
		size := max(firstWindow, 3*(s.tail.to-s.tail.from))
		older, err := search.scan(max(s.tail.from-size, first[0]), s.tail.from, s.tail.latest)
		if err != nil {
			return nil, err
		}
		s.tail = join(older, s.tail)
	}
	return s.tail.latest[lane], nil
}
