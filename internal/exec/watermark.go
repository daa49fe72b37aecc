package exec

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"time"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/spouts"
)

// An eventClock is the topology's watermark, and what it is derived from. Its maps are never changed.
type eventClock struct {
	Watermark int64 `json:"watermark"`
	// Ended says that the input has ended for good.
	Ended bool `json:"ended,omitempty"`
	// Streams has each partition that has had a time. A stream that is not watched is the one partition "".
	Streams map[string]map[string]progress `json:"streams"`
}

func (c eventClock) bound() int64 {
	if c.Ended {
		return never
	}
	return c.Watermark
}

// progress is a run of one partition's times.
type progress struct {
	// Latest is the latest time that is believed.
	Latest int64 `json:"latest"`
	Last   int64 `json:"last"`
}

// then adds the next time. Of two neighbours the earlier is always believed, and the later if it is no leap ahead. So one
// time far in the future moves nothing, and a real gap costs one record's delay. A time does not vouch for itself, since
// a record may be sent twice, or be split into several rows.
func (p *progress) then(t, leap int64) {
	if t == p.Last {
		return
	}
	believed := max(p.Last, t)
	if earlier := min(p.Last, t); believed-earlier > leap {
		believed = earlier
	}
	p.Latest, p.Last = max(p.Latest, believed), t
}

// A sighting is the times of one piece.
type sighting struct {
	stream    *stream
	partition string
	some      bool
	first     int64
	progress
}

func (s *sighting) see(t, leap int64) {
	if s.some {
		s.then(t, leap)
	} else {
		s.some, s.first, s.progress = true, t, progress{math.MinInt64, t}
	}
}

// advanceEventTime joins a batch's sightings, which are in their partitions' order, and moves the watermark.
func (t *term) advanceEventTime(b *batch) {
	c, now := t.clocks.event, time.Now()
	before := c.Streams
	c.Streams = map[string]map[string]progress{}
	for name, partitions := range before {
		c.Streams[name] = maps.Clone(partitions)
	}
	for _, s := range b.sightings {
		if !s.some {
			continue
		}
		name := s.stream.node.Name
		if c.Streams[name] == nil {
			c.Streams[name] = map[string]progress{}
		}
		if p, known := c.Streams[name][s.partition]; known {
			p.then(s.first, s.stream.timing.Leap.Milliseconds())
			s.Latest = max(s.Latest, p.Latest)
		}
		c.Streams[name][s.partition], s.stream.busy[s.partition] = s.progress, now
	}
	if t.clocks.event, b.pulse = t.withWatermark(c); b.pulse != nil {
		t.program.lane.pulses.works(t.program.lane.String(), *b.pulse)
	}
}

// withWatermark moves the watermark as far as the slowest partition that is not idle, or if all are, the fastest. In a
// lane that has a pulse, it gives that too.
func (t *term) withWatermark(c eventClock) (_ eventClock, own *ledger.Pulse) {
	slowest, fastest, ended, timed := int64(never), int64(math.MinInt64), true, false
	for _, s := range t.streams {
		if s.timing == nil {
			continue
		}
		timed, ended = true, ended && s.exhausted && s.timing.CloseAtEnd
		seen := c.Streams[s.node.Name]
		partitions := s.idleness(seen)
		if partitions == nil {
			slowest = math.MinInt64
		}
		for partition, idle := range partitions {
			mark := int64(math.MinInt64)
			if p, ok := seen[partition]; ok && p.Latest > math.MinInt64 {
				mark = p.Latest - s.timing.Lateness.Milliseconds()
			}
			if fastest = max(fastest, mark); !idle {
				slowest = min(slowest, mark)
			}
		}
	}
	if lane := t.program.lane; lane != nil && lane.pulses != nil {
		own = &ledger.Pulse{Mark: min(slowest, fastest), Idle: slowest == never, Ended: ended}
		lane.pulses.others(lane.String(), func(p ledger.Pulse) {
			if fastest, ended = max(fastest, p.Mark), ended && p.Ended; !p.Idle {
				slowest = min(slowest, p.Mark)
			}
		})
	}
	c.Watermark, c.Ended = max(c.Watermark, min(slowest, fastest)), c.Ended || timed && ended
	return c, own
}

// freshFor is how long a partition counts as read to its end after its source last saw that.
const freshFor = 3 * time.Second

// idleness says of each of the stream's partitions whether it is idle. It is nil while they are not known.
func (s *stream) idleness(seen map[string]progress) map[string]bool {
	idle := map[string]bool{}
	switch watcher := s.watcher.Load(); {
	case s.exhausted:
		var listed map[string]spouts.End // What a watcher leaves out, such as dead letters, has no part in the watermark.
		if s.watched && watcher != nil {
			listed = (*watcher).Ends()
		}
		for partition := range seen {
			if _, has := listed[partition]; has || listed == nil {
				idle[partition] = true
			}
		}
	case !s.watched:
		idle[""] = false
	case watcher == nil:
		return nil
	default:
		ends := (*watcher).Ends()
		if ends == nil {
			return nil
		}
		for partition, end := range ends {
			atEnd := time.Since(end.At) <= freshFor
			if !atEnd && time.Since(cmp.Or(s.heard[partition], s.opened)) > freshFor {
				s.busy[partition] = time.Now() // It is out of reach, perhaps for its producers too, who then need time to catch up.
			}
			quiet := end.At.Sub(cmp.Or(s.busy[partition], s.opened))
			idle[partition] = atEnd && bytes.Equal(end.After, s.lastEnds[partition]) && quiet >= s.timing.Idle
		}
	}
	return idle
}
