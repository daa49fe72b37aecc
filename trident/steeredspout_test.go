package trident_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A steeredSpout gives lists of records in pieces, and lets a test watch or fail each of its calls.
type steeredSpout[T any] struct {
	kind    spouts.Kind
	binding tuple.Binding[T]
	batches [][]T
	// uncut leaves it to the engine where batches end.
	uncut bool
	// pieceRows and chunkRows bound a piece and a flush.
	pieceRows, chunkRows int
	// lend moves a chunk's text into a buffer, which is overwritten after the flush.
	lend    func([]T) (lent []T, buffer []byte)
	borrows bool
	// before is called with the name of each method, and onEmit with each piece. Their errors are the spout's.
	before func(method string) error
	onEmit func(spouts.Attempt, []T) error

	// taken counts the records handed out. sources and pieces count those that are not yet closed or released.
	taken, sources, pieces atomic.Int64
}

func steeredLines(kind spouts.Kind, batches ...[]string) *steeredSpout[string] {
	return &steeredSpout[string]{kind: kind, binding: tuple.BindField(line), batches: batches}
}

// uncutLines is a backlog, which the engine cuts into batches.
func uncutLines(kind spouts.Kind, lines []string) *steeredSpout[string] {
	spout := steeredLines(kind, lines)
	spout.uncut = true
	return spout
}

func (s *steeredSpout[T]) call(method string) error {
	if s.before == nil {
		return nil
	}
	return s.before(method)
}

func (s *steeredSpout[T]) Info() spouts.Info {
	return spouts.Info{Name: "steered", Kind: s.kind, Fields: s.binding.Schema(), Borrows: s.borrows}
}

func (s *steeredSpout[T]) Begin(context.Context, *slog.Logger) (spouts.Positions, error) {
	return spouts.Positions{}, s.call("Begin")
}

type steeredPosition struct{ Batch, Record int }

func (s *steeredSpout[T]) Open(_ context.Context, span spouts.Span) (spouts.Source, error) {
	if err := s.call("Open"); err != nil {
		return nil, err
	}
	source := &steeredSource[T]{steeredSpout: s, until: steeredPosition{Batch: len(s.batches)}}
	for position, data := range map[*steeredPosition][]byte{&source.at: span.From["only"], &source.until: span.Until["only"]} {
		if data == nil {
			continue
		}
		if err := json.Unmarshal(data, position); err != nil {
			return nil, err
		}
	}
	s.sources.Add(1)
	return source, nil
}

type steeredSource[T any] struct {
	*steeredSpout[T]
	at, until steeredPosition
}

func (s *steeredSource[T]) Next(ctx context.Context, limit int) (spouts.Piece, error) {
	if err := cmp.Or(ctx.Err(), s.call("Next")); err != nil {
		return spouts.Piece{}, err
	}
	if s.at == s.until {
		return spouts.Piece{}, io.EOF
	}
	first, records := s.at, s.batches[s.at.Batch][s.at.Record:]
	n, cut := min(len(records), cmp.Or(s.pieceRows, spouts.ChunkRows)), spouts.NoCut
	if s.uncut {
		n = min(n, limit)
	}
	if s.at.Batch == s.until.Batch {
		n = min(n, s.until.Record-s.at.Record)
	}
	if s.at.Record += n; n == len(records) {
		s.at, cut = steeredPosition{Batch: s.at.Batch + 1}, spouts.MustCut
	}
	if s.uncut {
		cut = spouts.MayCut
	}
	s.taken.Add(int64(n))
	s.pieces.Add(1)
	end, err := json.Marshal(s.at)
	return spouts.Piece{
		Partition: "only", End: end, Records: n, Cut: cut, Behind: s.uncut,
		Emit:    func(_ context.Context, out *spouts.Emitter) error { return s.emit(out, first, records[:n]) },
		Release: func() { s.pieces.Add(-1) },
	}, err
}

func (s *steeredSpout[T]) emit(out *spouts.Emitter, at steeredPosition, records []T) error {
	if err := s.call("Emit"); err != nil {
		return err
	}
	if s.onEmit != nil {
		if err := s.onEmit(out.Attempt, records); err != nil {
			return err
		}
	}
	place := func(row int) string { return fmt.Sprintf("record %d.%d", at.Batch+1, at.Record+row+1) }
	for len(records) > 0 {
		chunk := records[:min(len(records), cmp.Or(s.chunkRows, spouts.ChunkRows))]
		var buffer []byte
		if s.lend != nil {
			chunk, buffer = s.lend(chunk)
		}
		s.binding.Store(out.Columns, chunk)
		if err := out.Flush(len(chunk), place); err != nil {
			return err
		}
		scribble(buffer)
		records, at.Record = records[len(chunk):], at.Record+len(chunk)
	}
	return nil
}

func scribble(buffer []byte) {
	for i := range buffer {
		buffer[i] = '#'
	}
}

func (s *steeredSource[T]) Close() error {
	s.sources.Add(-1)
	return s.call("Close")
}
