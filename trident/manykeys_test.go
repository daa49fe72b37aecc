package trident_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

// A treadmill is a backlog that gives the same lines every 110 ms, so many times.
type treadmill struct {
	lines []string
	times int
}

func (*treadmill) Info() spouts.Info {
	return spouts.Info{Name: "treadmill", Kind: spouts.NonTransactional, Fields: tuple.SchemaOf(line)}
}

func (*treadmill) Begin(context.Context, *slog.Logger) (spouts.Positions, error) {
	return spouts.Positions{}, nil
}

func (m *treadmill) Open(context.Context, spouts.Span) (spouts.Source, error) { return m, nil }

func (*treadmill) Close() error { return nil }

func (m *treadmill) Next(context.Context, int) (spouts.Piece, error) {
	if m.times--; m.times < 0 {
		return spouts.Piece{}, io.EOF
	}
	time.Sleep(110 * time.Millisecond)
	return spouts.Piece{Records: len(m.lines), Behind: true, Emit: func(_ context.Context, out *spouts.Emitter) error {
		for chunk := range slices.Chunk(m.lines, spouts.ChunkRows) {
			copy(tuple.Extend[string](out.Columns[0], len(chunk)), chunk)
			if err := out.Flush(len(chunk), nil); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}

func TestABatchOfManyKeysFillsWhileTheOneBeforeCommits(t *testing.T) {
	const times = 20
	for name, test := range map[string]struct {
		keys, bytes int
		least, most int64 // the pieces in the second batch
	}{
		"many keys":                {17_000, 32 << 20, 16, 16},
		"few keys":                 {100, 32 << 20, 5, 5},
		"more keys than its bytes": {17_000, 100_000, 1, 3},
	} {
		inBubble(t, name, func(t *testing.T) {
			store, lines := newSteeredStore(2), numbered(test.keys)
			time.AfterFunc(2*time.Second, store.holdWrites())
			var pieces []int64
			job := run(t, wordCount(&treadmill{lines, times}, store.opaque("counts")), trident.WithParallelism(1), trident.WithBatchBytes(test.bytes),
				trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { pieces = append(pieces, b.Records/int64(test.keys)) }}))
			if pieces[1] < test.least || pieces[1] > test.most {
				t.Errorf("the batches have %v pieces, want %d to %d in the second", pieces, test.least, test.most)
			}
			if !maps.Equal(tally(slices.Repeat(lines, times)), committed(t, store.opaque("counts"))) {
				t.Error("the counts are not those of the input")
			}
			equal(t, "rows out of the count", int64(len(pieces)*test.keys), job.Status(t.Context()).Totals.Rows[5])
		})
	}
}
