package kafkaspout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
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

// A source is a supervisor, which follows the cluster and runs a fetcher for each leader, and a queue from them to Next.
type source struct {
	*spout
	logger  *slog.Logger
	replays bool
	counts  bool // whether positions count records
	pool    *pool
	queue   queue
	// stale asks the supervisor to look at the cluster again.
	stale  chan struct{}
	cancel func()
	ended  chan struct{}

	// These are Next's.
	rest    run
	counter kafkawire.Decoder
}

func (s *spout) Open(ctx context.Context, span spouts.Span) (spouts.Source, error) {
	if s.info.Err != nil {
		return nil, s.info.Err
	}
	cursors, err := s.cursors(span)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	src := &source{
		spout: s, logger: span.Logger, replays: span.Until != nil, counts: s.info.Kind == spouts.Transactional,
		pool: newPool(s.cfg.BufferBytes), queue: queue{wake: make(chan struct{}, 1)},
		stale: make(chan struct{}, 1), cancel: cancel, ended: make(chan struct{}),
		counter: kafkawire.Decoder{Limit: s.cfg.MaxBatchBytes},
	}
	topics := s.cfg.Topics
	if src.replays {
		// A batch is replayed whole even if the program no longer reads one of its topics.
		named := map[string]bool{}
		for p := range cursors {
			named[p.topic] = true
		}
		topics, src.queue.replaying = slices.Sorted(maps.Keys(named)), len(cursors)
	}
	go func() {
		defer close(src.ended)
		if len(topics) == 0 {
			src.fail(io.EOF)
			return
		}
		src.fail((&supervisor{source: src, topics: topics, cursors: cursors}).run(ctx))
	}()
	return src, nil
}

// cursors has one for each partition that a span says to go on with.
func (s *spout) cursors(span spouts.Span) (map[partition]*cursor, error) {
	listed := span.From
	if span.Until != nil {
		listed = span.Until
	}
	cursors := map[partition]*cursor{}
	for name := range listed {
		p, err := parsePartition(name)
		if err != nil {
			return nil, err
		}
		c := newCursor(p)
		if stored, ok := span.From[name]; ok {
			if c.at, err = parsePosition(p, stored); err != nil {
				return nil, err
			}
			c.seek = 0
		}
		wanted := slices.Contains(s.cfg.Topics, p.topic)
		if stored, ok := span.Until[name]; ok {
			c.replay = &replay{stored: stored}
			if c.replay.until, err = parsePosition(p, stored); err != nil {
				return nil, err
			}
			wanted = c.at.Offset != c.bound() || c.at.otherTopic(c.replay.until.TopicID)
		}
		if wanted {
			cursors[p] = c
		}
	}
	return cursors, nil
}

// fail ends the source's goroutines. Next reports the first failure.
func (s *source) fail(err error) {
	s.queue.fail(advise(err))
	s.cancel()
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
		if s.counts {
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
	s.cancel()
	<-s.ended
	return nil
}
