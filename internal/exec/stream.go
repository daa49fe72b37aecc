package exec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/gotrident/go-trident/spouts"
)

// A stream is a spout as one term reads it.
type stream struct {
	node   *node
	kind   spouts.Kind
	logger *slog.Logger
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
}

// A run is the pieces up to the next place where a batch may end.
type run struct {
	stream *stream
	pieces []spouts.Piece
	// err comes after the pieces. At the end of the input it is io.EOF.
	err error
}

// read waits for a run. If first ends before one has begun, that is the end of the input. Holding a run back until it
// is whole means that no operator sees part of a batch whose range is unknown.
func (s *stream) read(term, first context.Context, span spouts.Span, limit int) run {
	r := run{stream: s}
	r.err = func() (err error) {
		defer catch(&err)
		if s.source == nil {
			if err := s.open(term, span); err != nil {
				return err
			}
		}
		for ctx := first; len(r.pieces) == 0 || r.pieces[len(r.pieces)-1].Cut == spouts.NoCut; ctx = term {
			piece, err := s.source.Next(ctx, limit)
			if err != nil {
				return err
			}
			if r.pieces = append(r.pieces, piece); piece.End != nil && !json.Valid(piece.End) {
				return fmt.Errorf("the position of partition %q is not JSON: %.60q", piece.Partition, piece.End)
			}
		}
		return nil
	}()
	switch {
	case len(r.pieces) == 0 && term.Err() == nil && first.Err() != nil:
		r.err = io.EOF
	case len(r.pieces) > 0 && errors.Is(r.err, io.EOF):
		r.err = errors.New("the input ended after a piece that said NoCut")
	}
	return r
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
	return nil
}

// close must follow the release of every piece.
func (s *stream) close() {
	if s.source == nil {
		return
	}
	s.cancel()
	if err := s.source.Close(); err != nil {
		s.logger.Warn("the source did not close cleanly", "error", err)
	}
	s.source = nil
}

func release(pieces ...spouts.Piece) {
	for _, piece := range pieces {
		if piece.Release != nil {
			piece.Release()
		}
	}
}
