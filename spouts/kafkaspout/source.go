package kafkaspout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
)

const (
	// pieceBytes is enough work to be worth a hand-over, and little enough to spread a fetch over several workers.
	pieceBytes = 512 << 10
	// expansion is a guess at how much compressed records grow.
	expansion = 4
)

// A source is a queue from the fetchers of a feed to Next.
type source struct {
	*spout
	feed    *feed // nil if there is nothing to replay
	logger  *slog.Logger
	only    string
	replays bool
	queue   queue

	// These are Next's.
	rest    run
	counter kafkawire.Decoder
}

func (s *spout) Open(ctx context.Context, span spouts.Span) (opened spouts.Source, err error) {
	switch {
	case s.info.Err != nil:
		return nil, s.info.Err
	case span.Only != "":
		opened, err = s.openLane(ctx, span)
	default:
		opened, err = s.openSource(ctx, span)
	}
	if err != nil {
		return nil, err
	}
	s.mirror.join(ctx, span.Logger)
	return opened, nil
}

func (s *spout) openSource(ctx context.Context, span spouts.Span) (*source, error) {
	src := &source{
		spout: s, logger: span.Logger, only: span.Only, replays: span.Until != nil,
		queue: queue{wake: make(chan struct{}, 1)}, counter: kafkawire.Decoder{Limit: s.cfg.MaxBatchBytes},
	}
	cursors, err := src.cursors(span)
	if err != nil {
		return nil, err
	}
	if src.replays {
		if src.queue.replaying = len(cursors); len(cursors) == 0 {
			src.queue.fail(io.EOF)
			return src, nil
		}
	} else if src.only != "" {
		src.queue.watch(slices.Values(cursors))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attach(ctx, src, span.Logger, cursors)
	return src, nil
}

// cursors has one for each partition that a span says to go on with.
func (s *source) cursors(span spouts.Span) (cursors []*cursor, _ error) {
	listed := span.From
	if span.Until != nil {
		listed = span.Until
	} else if span.Only != "" {
		listed = spouts.Positions{span.Only: nil}
	}
	for name := range listed {
		p, err := parsePartition(name)
		if err != nil {
			return nil, err
		}
		c := s.newCursor(p)
		if stored, ok := span.From[name]; ok {
			if c.at, err = parsePosition(p, stored); err != nil {
				return nil, err
			}
			c.seek = 0
		} else if span.Only != "" {
			c.seek, c.announced = 0, true
		}
		wanted := s.cfg.reads(p.topic)
		if stored, ok := span.Until[name]; ok {
			c.replay, c.stop.sought = &replay{stored: stored}, false
			if c.replay.until, err = parsePosition(p, stored); err != nil {
				return nil, err
			}
			wanted = c.at.Offset != c.bound() || c.at.otherTopic(c.replay.until.TopicID)
		}
		if wanted {
			cursors = append(cursors, c)
		}
	}
	return cursors, nil
}

func advise(err error) error {
	if errors.Is(err, kafkawire.ErrTooLarge) {
		return fmt.Errorf("%w: raise Config.MaxBatchBytes", err)
	}
	return err
}

func (s *source) Next(ctx context.Context, limit int) (spouts.Piece, error) {
	r := &s.rest
	if r.stored == nil {
		var err error
		if *r, err = s.queue.pop(ctx); err != nil {
			return spouts.Piece{}, err
		}
	}
	w := work{partition: r.partition, batches: r.batches, first: r.at.Offset}
	piece := spouts.Piece{Partition: r.key}
	taken := 0
	for size := 0; len(r.batches) > 0 && size < pieceBytes && piece.Records < max(limit, 1); taken++ {
		b := r.batches[0]
		n, stop, err := s.counter.Take(b, r.at.Offset, r.end, max(limit, 1)-piece.Records)
		if err != nil {
			return spouts.Piece{}, advise(fmt.Errorf("%v: %w", r.partition, err))
		}
		piece.Records += n
		if size += len(b); b.Compressed() {
			size += (expansion - 1) * len(b)
		}
		if r.at.Offset = stop; stop == min(b.End(), r.end) {
			r.batches = r.batches[1:]
		}
	}
	if w.batches, w.end = w.batches[:taken], r.at.Offset; piece.Records > 0 {
		r.buffer.hold()
		piece.Release = r.buffer.release
		piece.Emit = func(ctx context.Context, out *spouts.Emitter) error { return s.emit(ctx, w, out) }
	}
	if len(r.batches) > 0 {
		if s.counts() {
			r.at.Records += int64(piece.Records)
		}
		piece.End, piece.Behind = r.at.moved(w.end, w.batches[taken-1]).encode(), true
		return piece, nil
	}
	piece.End, piece.Behind = r.stored, s.queue.given(r)
	if r.jump {
		piece.Cut = spouts.MustCut
	}
	if r.buffer != nil {
		r.buffer.release()
	}
	*r = run{}
	return piece, nil
}

func (s *source) Close() error {
	s.end()
	s.mirror.leave("")
	return nil
}

// end gives back the buffers, which other lanes may go on using.
func (s *source) end() {
	s.queue.close()
	if s.rest.buffer != nil {
		s.rest.buffer.release()
	}
	if s.rest = (run{}); s.feed != nil {
		s.feed.detach(s)
	}
}
