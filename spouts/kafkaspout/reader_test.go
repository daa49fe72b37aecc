package kafkaspout_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/tuple"
)

const (
	value    tuple.Field[string] = "value"
	patience                     = time.Minute
	null                         = "<null>"
)

// A journal keeps what is logged.
type journal struct {
	mu    sync.Mutex
	lines []string
	grew  chan struct{}
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, string(line))
	select {
	case j.grew <- struct{}{}:
	default:
	}
	return len(line), nil
}

func (j *journal) has(words ...string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.lines, func(line string) bool { return mentions(line, words) })
}

func mentions(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// A reader drives a source as a job does, one piece at a time.
type reader struct {
	t      *testing.T
	source spouts.Source
	out    spouts.Emitter
	log    *journal
	// rows holds each record as its fields, joined by spaces.
	rows   []string
	places []string
	pieces []spouts.Piece
	at     spouts.Positions
	close  func()
}

func begin(t *testing.T, s spouts.Spout) spouts.Positions {
	t.Helper()
	from, err := s.Begin(t.Context(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return from
}

func start(t *testing.T, s spouts.Spout) *reader { t.Helper(); return open(t, s, begin(t, s)) }

func open(t *testing.T, s spouts.Spout, from spouts.Positions) *reader {
	t.Helper()
	return replay(t, s, from, nil)
}

func replay(t *testing.T, s spouts.Spout, from, until spouts.Positions) *reader {
	t.Helper()
	return openSpan(t, s, spouts.Span{From: maps.Clone(from), Until: until})
}

func openSpan(t *testing.T, s spouts.Spout, span spouts.Span) *reader {
	t.Helper()
	r := &reader{t: t, log: &journal{grew: make(chan struct{}, 1)}, at: spouts.Positions{}}
	maps.Copy(r.at, span.From)
	span.Logger = slog.New(slog.NewTextHandler(r.log, nil))
	var err error
	r.source, err = s.Open(context.Background(), span)
	if err != nil {
		t.Fatal(err)
	}
	r.close = sync.OnceFunc(func() {
		if err := r.source.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(r.close)
	r.out = spouts.Emitter{Columns: s.Info().Fields.Columns(), Flush: r.flush}
	return r
}

func (r *reader) flush(rows int, place func(int) string) error {
	for row := range rows {
		var fields []string
		for _, column := range r.out.Columns {
			switch {
			case column == nil:
			case column.IsNull(row):
				fields = append(fields, null)
			default:
				fields = append(fields, fmt.Sprint(column.Value(row)))
			}
		}
		r.rows, r.places = append(r.rows, strings.Join(fields, " ")), append(r.places, place(row))
	}
	for _, column := range r.out.Columns {
		if column != nil {
			column.Reset()
		}
	}
	return nil
}

func (r *reader) step(limit int) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	piece, err := r.source.Next(ctx, limit)
	if err != nil {
		return err
	}
	if piece.Release != nil {
		defer piece.Release()
	}
	before := len(r.rows)
	if piece.Emit != nil {
		if err := piece.Emit(ctx, &r.out); err != nil {
			return err
		}
	}
	if emitted := len(r.rows) - before; emitted != piece.Records || emitted > limit {
		r.t.Errorf("a piece of %d records, at a limit of %d, emitted %d", piece.Records, limit, emitted)
	}
	r.at[piece.Partition], r.pieces = piece.End, append(r.pieces, piece)
	return nil
}

func (r *reader) mustStep(limit int) {
	r.t.Helper()
	if err := r.step(limit); err != nil {
		r.t.Fatalf("after %d records: %v\n%v", len(r.rows), err, r.log.lines)
	}
}

// take reads exactly n more records.
func (r *reader) take(n int) []string {
	r.t.Helper()
	first := len(r.rows)
	for len(r.rows) < first+n {
		r.mustStep(first + n - len(r.rows))
	}
	return slices.Clone(r.rows[first:])
}

func (r *reader) expect(want ...string) {
	r.t.Helper()
	same(r.t, r.take(len(want)), want)
}

func (r *reader) expectInAnyOrder(want ...string) {
	r.t.Helper()
	same(r.t, slices.Sorted(slices.Values(r.take(len(want)))), slices.Sorted(slices.Values(want)))
}

// reach reads until a partition's position is at an offset.
func (r *reader) reach(partition string, offset int64) {
	r.t.Helper()
	for offsetOf(r.t, r.at[partition]) < offset {
		r.mustStep(1 << 20)
	}
}

func (r *reader) positions() spouts.Positions { return maps.Clone(r.at) }

// stop closes the source and gives its positions.
func (r *reader) stop() spouts.Positions {
	r.close()
	return r.positions()
}

func (r *reader) failure() error {
	for {
		if err := r.step(1 << 20); err != nil {
			return err
		}
	}
}

// finish reads a replay to its end.
func (r *reader) finish() []string {
	r.t.Helper()
	if err := r.failure(); !errors.Is(err, io.EOF) {
		r.t.Fatalf("the replay ended with %v", err)
	}
	return r.rows
}

// expectLoss checks that the source stops for a lost position, and gives no record before that.
func (r *reader) expectLoss(words ...string) {
	r.t.Helper()
	before := len(r.rows)
	wantLoss(r.t, r.failure(), words...)
	same(r.t, r.rows[before:], nil)
}

func (r *reader) awaitLog(words ...string) {
	r.t.Helper()
	for timeout := time.After(patience); !r.log.has(words...); {
		select {
		case <-r.log.grew:
		case <-timeout:
			r.close()
			r.t.Fatalf("no line has %q in %q", words, r.log.lines)
		}
	}
}

func wantLoss(t *testing.T, err error, words ...string) {
	t.Helper()
	if !errors.Is(err, kafkaspout.ErrPositionLost) {
		t.Fatalf("got %v, want a lost position", err)
	}
	wantPlain(t, err, append(words, "Config.OnLost")...)
}

// wantPlain checks for an error that a job does not wait out.
func wantPlain(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil || errors.Is(err, spouts.ErrUnavailable) || !mentions(err.Error(), words) {
		t.Errorf("got %v, want a plain error with %q", err, words)
	}
}

func wantUnavailable(t *testing.T, err error, words ...string) {
	t.Helper()
	if !errors.Is(err, spouts.ErrUnavailable) || !mentions(err.Error(), words) {
		t.Errorf("got %v, want ErrUnavailable with %q", err, words)
	}
}

func beginError(t *testing.T, cfg kafkaspout.Config) error {
	_, err := kafkaspout.Opaque(cfg, value).Begin(t.Context(), slog.New(slog.DiscardHandler))
	return err
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func offsetOf(t *testing.T, stored json.RawMessage) int64 {
	t.Helper()
	var position struct{ Offset int64 }
	if err := json.Unmarshal(stored, &position); err != nil {
		t.Fatal(err)
	}
	return position.Offset
}

func numbered(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return values
}
