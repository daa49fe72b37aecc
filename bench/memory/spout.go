package main

import (
	"context"
	"io"
	"log/slog"
	"slices"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A backlog is a spout that repeats lines in memory. Like Kafka's, it leaves the batches to the job, and only lends its text.
type backlog struct {
	all, lines []string
	repeats    int // those not yet begun
}

func (*backlog) Info() spouts.Info {
	return spouts.Info{Name: "backlog", Kind: spouts.NonTransactional, Fields: tuple.SchemaOf(line), Borrows: true}
}

func (*backlog) Begin(context.Context, *slog.Logger) (spouts.Positions, error) {
	return spouts.Positions{}, nil
}

func (b *backlog) Open(context.Context, spouts.Span) (spouts.Source, error) { return b, nil }

func (*backlog) Close() error { return nil }

func (b *backlog) Next(_ context.Context, limit int) (spouts.Piece, error) {
	if len(b.lines) == 0 {
		if b.repeats == 0 {
			return spouts.Piece{}, io.EOF
		}
		b.lines, b.repeats = b.all, b.repeats-1
	}
	lines := b.lines[:min(len(b.lines), limit, 8192)]
	b.lines = b.lines[len(lines):]
	return spouts.Piece{Records: len(lines), Behind: len(b.lines)+b.repeats > 0, Emit: func(_ context.Context, out *spouts.Emitter) error {
		for chunk := range slices.Chunk(lines, spouts.ChunkRows) {
			copy(tuple.Extend[string](out.Columns[0], len(chunk)), chunk)
			if err := out.Flush(len(chunk), nil); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}
