package spouts_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

const (
	line    tuple.Field[string] = "line"
	noLimit                     = 1 << 30
)

// A driver plays the engine's part for a spout whose first field is a string.
type driver struct {
	spout  spouts.Spout
	source spouts.Source
	at     spouts.Positions
	log    strings.Builder

	pieces          []spouts.Piece
	records, places []string
	batches         [][]string // as MustCut closed them
	cut             int
}

func open(t *testing.T, spout spouts.Spout, from, until spouts.Positions) (*driver, error) {
	t.Helper()
	if err := spout.Info().Err; err != nil {
		return nil, err
	}
	d := &driver{spout: spout, at: spouts.Positions{}}
	maps.Copy(d.at, from)
	var err error
	d.source, err = spout.Open(t.Context(), spouts.Span{From: from, Until: until, Logger: slog.New(slog.NewTextHandler(&d.log, nil))})
	return d, err
}

func mustOpen(t *testing.T, spout spouts.Spout, from spouts.Positions) *driver {
	t.Helper()
	d, err := open(t, spout, from, nil)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *driver) step(ctx context.Context, limit int) error {
	piece, err := d.source.Next(ctx, limit)
	if err != nil {
		return err
	}
	if piece.Release != nil {
		defer piece.Release()
	}
	out := &spouts.Emitter{Attempt: spouts.Attempt{TxID: int64(len(d.batches)) + 1}, Columns: d.spout.Info().Fields.Columns()}
	out.Flush = func(rows int, place func(int) string) error {
		for row, record := range tuple.Values[string](out.Columns[0])[:rows] {
			d.records, d.places = append(d.records, strings.Clone(record)), append(d.places, place(row))
		}
		for _, column := range out.Columns {
			column.Reset()
		}
		return nil
	}
	if piece.Emit != nil {
		if err := piece.Emit(ctx, out); err != nil {
			return err
		}
	}
	d.pieces = append(d.pieces, piece)
	if piece.End != nil {
		d.at[piece.Partition] = piece.End
	}
	if piece.Cut == spouts.MustCut {
		d.batches, d.cut = append(d.batches, d.records[d.cut:]), len(d.records)
	}
	return nil
}

func (d *driver) mustStep(t *testing.T, limit int) spouts.Piece {
	t.Helper()
	if err := d.step(t.Context(), limit); err != nil {
		t.Fatal(err)
	}
	return d.pieces[len(d.pieces)-1]
}

// read reads a span to its end.
func read(t *testing.T, spout spouts.Spout, from, until spouts.Positions) (*driver, error) {
	t.Helper()
	d, err := open(t, spout, from, until)
	if err != nil {
		return d, err
	}
	defer d.source.Close()
	for err == nil {
		err = d.step(t.Context(), noLimit)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return d, err
}

func mustRead(t *testing.T, spout spouts.Spout, from, until spouts.Positions) *driver {
	t.Helper()
	d, err := read(t, spout, from, until)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	expect.Equal(t, what, want, got, cmpopts.EquateEmpty())
}

func failsWith(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
