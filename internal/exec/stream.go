package exec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
)

// A stream is a spout as one term reads it.
type stream struct {
	node   *node
	kind   spouts.Kind
	only   string // the partition, in a group
	logger *slog.Logger
	// timing is that of the stream's EventTime, if it has one.
	timing  *plan.Timing
	watched bool
	watcher atomic.Pointer[spouts.Watcher] // once a source that is no replay is open
	opened  time.Time
	// source is nil until the first read. It belongs to the goroutine that is reading.
	source spouts.Source
	cancel func()

	// These belong to the batch that is filling.
	at      spouts.Positions // after the last piece that a batch took
	reading bool
	ended   bool
	taken   int  // records in this batch
	full    bool // it adds no more to this batch
	behind  bool
	cuts    bool // its last run was a whole batch, as its next probably is
	// exhausted says that it has ended because there is no more, and not because the job stops.
	exhausted bool
	lastEnds  spouts.Positions     // of the pieces taken from the watcher
	heard     map[string]time.Time // when each partition last gave a piece, if the stream is timed
	busy      map[string]time.Time // when each last had a record with a time, or was out of reach
}

func newStream(p *program, n *node, at spouts.Positions, logger *slog.Logger) *stream {
	info := n.Spout.Info()
	s := &stream{
		node: n, kind: info.Kind, logger: logger.With("stream", n.Name), watched: info.Watched, opened: time.Now(),
		at: spouts.Positions{}, cuts: true, lastEnds: spouts.Positions{}, heard: map[string]time.Time{}, busy: map[string]time.Time{},
	}
	if maps.Copy(s.at, at); p.lane != nil {
		s.only = p.lane.only
	}
	for _, clock := range p.all(plan.EventTime) {
		if clock.Root() == n.Node {
			s.timing = &clock.Timing
		}
	}
	return s
}

// A run is the pieces up to the next place where a batch may end. At the end of the input it has none.
type run struct {
	stream *stream
	pieces []spouts.Piece
	err    error
	eof    bool
}

// read waits for a run. If first ends before one has begun, that is the end of the input. Holding a run back until it
// is whole means that no operator sees part of a batch whose range is unknown.
func (s *stream) read(term, first context.Context, span spouts.Span, limit int) run {
	r := run{stream: s}
	r.err = safely(func() error {
		if s.source == nil {
			if err := s.open(term, span); err != nil {
				return err
			}
		}
		return r.gather(term, first, limit)
	})
	if len(r.pieces) == 0 && term.Err() == nil && first.Err() != nil {
		r.err = nil
	}
	return r
}

func (r *run) gather(term, ctx context.Context, limit int) error {
	for ; ; ctx = term {
		piece, err := r.stream.source.Next(ctx, limit)
		switch ended := err == io.EOF; { //nolint:errorlint // A wrapped one is a connection that was cut.
		case ended && len(r.pieces) > 0:
			return errors.New("the input ended after a piece that said NoCut")
		case ended:
			r.eof = true
			return nil
		case err != nil:
			return err
		}
		if r.pieces = append(r.pieces, piece); piece.End != nil && !json.Valid(piece.End) {
			return fmt.Errorf("the position of partition %q is not JSON: %.60q", piece.Partition, piece.End)
		}
		if piece.Cut != spouts.NoCut {
			return nil
		}
	}
}

func (s *stream) open(ctx context.Context, span spouts.Span) error {
	ctx, s.cancel = context.WithCancel(ctx)
	span.Logger = s.logger
	source, err := s.node.Spout.Open(ctx, span)
	if err != nil {
		s.cancel()
		return err
	}
	s.source = source
	if watcher, ok := source.(spouts.Watcher); ok && span.Until == nil {
		s.watcher.Store(&watcher)
	} else if s.watched && span.Until == nil {
		return errors.New("its Info says Watched, but its source is no spouts.Watcher")
	}
	return nil
}

// close must follow the release of every piece.
func (s *stream) close() {
	if s.source == nil {
		return
	}
	s.cancel()
	if err := safely(s.source.Close); err != nil {
		s.logger.Warn("the source did not close cleanly", "error", err)
	}
	s.source = nil
}

// release logs a panic and goes on: the pieces' records are not at stake.
func release(logger *slog.Logger, pieces ...spouts.Piece) {
	for _, piece := range pieces {
		if piece.Release == nil {
			continue
		}
		if err := safely(func() error { piece.Release(); return nil }); err != nil {
			logger.Warn("a piece was not released cleanly", logAttrs(err)...)
		}
	}
}

// A guardedSpout turns a failure of Begin into one of its node.
type guardedSpout struct {
	spouts.Spout
	node *node
}

func (g guardedSpout) Begin(ctx context.Context, logger *slog.Logger) (_ spouts.Positions, err error) {
	defer func() { err = g.node.failed("", err) }()
	defer catch(&err)
	return g.Spout.Begin(ctx, logger)
}
