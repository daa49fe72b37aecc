package kafkaspout

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

// neglect is how long a lane may sit on fetched records without a call of Next.
const neglect = 2 * time.Second

// A lane is the source of one partition. Lanes share their buffers, so one that is not being read gives back what was
// fetched for it, and fetches that again later. Otherwise a lane that is stuck would stop them all.
type lane struct {
	spout *spout
	// source is nil while the lane is set aside.
	source atomic.Pointer[source]
	// given is the End of the last piece of the sources that were set aside.
	given atomic.Pointer[json.RawMessage]

	mu    sync.Mutex
	span  spouts.Span // what is left of it
	last  json.RawMessage
	timer *time.Timer
}

func (s *spout) openLane(ctx context.Context, span spouts.Span) (*lane, error) {
	p, err := parsePartition(span.Only)
	if err != nil || span.Until == nil && !s.cfg.reads(p.topic) {
		return nil, fmt.Errorf("%s has no partition %q: give a name from its Partitions", s.info.Name, span.Only)
	}
	span.From, span.Until = narrow(span.From, span.Only), narrow(span.Until, span.Only)
	src, err := s.openSource(ctx, span)
	if err != nil {
		return nil, err
	}
	l := &lane{spout: s, span: span}
	l.source.Store(src)
	l.given.Store(new(json.RawMessage))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(neglect, l.setAside)
	return l, nil
}

// narrow copies one partition's position. Nil stays nil.
func narrow(positions spouts.Positions, name string) spouts.Positions {
	if stored, ok := positions[name]; ok {
		return spouts.Positions{name: stored}
	} else if positions != nil {
		return spouts.Positions{}
	}
	return nil
}

func (l *lane) Next(ctx context.Context, limit int) (piece spouts.Piece, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer.Stop()
	defer l.timer.Reset(neglect)
	src := l.source.Load()
	if src == nil {
		if l.last != nil {
			l.span.From = spouts.Positions{l.span.Only: l.last}
		}
		if src, err = l.spout.openSource(ctx, l.span); err != nil {
			return piece, err
		}
		l.source.Store(src)
	}
	if piece, err = src.Next(ctx, limit); err == nil {
		l.last = piece.End
	}
	return piece, err
}

func (l *lane) setAside() {
	if !l.mu.TryLock() {
		return // Next will set the timer again.
	}
	defer l.mu.Unlock()
	switch src := l.source.Load(); {
	case src == nil:
	case src.rest.stored == nil && src.queue.empty():
		l.timer.Reset(neglect)
	default:
		l.given.Store(new(l.last))
		l.source.Store(nil)
		src.end()
	}
}

func (l *lane) Ends() map[string]spouts.End {
	var end spouts.End
	if src := l.source.Load(); src != nil {
		end = src.Ends()[src.only]
	}
	if end.After == nil {
		end.After = *l.given.Load()
	}
	return map[string]spouts.End{l.span.Only: end}
}

func (l *lane) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer.Stop()
	if src := l.source.Swap(nil); src != nil {
		src.end()
	}
	l.spout.mirror.leave(l.span.Only)
	return nil
}
