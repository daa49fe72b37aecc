package trident_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strconv"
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
	// next, if set, makes each time's lines anew, and faster.
	next func(time int) []string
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
	lines, pause := m.lines, 110*time.Millisecond
	if m.next != nil {
		lines, pause = m.next(m.times), time.Millisecond
	}
	time.Sleep(pause)
	return spouts.Piece{Records: len(lines), Behind: true, Emit: func(_ context.Context, out *spouts.Emitter) error {
		for chunk := range slices.Chunk(lines, spouts.ChunkRows) {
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
		"many keys":                {17_000, 32 << 20, 17, 17},
		"few keys":                 {100, 32 << 20, 5, 5},
		"more keys than its bytes": {17_000, 100_000, 1, 3},
	} {
		inBubble(t, name, func(t *testing.T) {
			store, lines := newSteeredStore(2), numbered(test.keys)
			time.AfterFunc(2*time.Second, store.holdWrites())
			var pieces []int64
			job := run(t, wordCount(&treadmill{lines: lines, times: times}, store.opaque("counts")), trident.WithParallelism(1), trident.WithBatchBytes(test.bytes),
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

func TestABatchOutgrowsItsBytesOnlyIfKeysRepeatAndTheStoreKeepsUp(t *testing.T) {
	const keys, pieces, share = 17_000, 14, 2 // A share is the pieces that pass WithBatchBytes.
	for name, test := range map[string]struct {
		repeats     int
		write       time.Duration // of 4,096 keys
		least, most int64         // the pieces in the largest batch
	}{
		"keys repeat":        {3, 30 * time.Millisecond, 3 * share, 3*share + 1},
		"keys do not repeat": {1, 30 * time.Millisecond, share, share + 1},
		"a slow store":       {3, 300 * time.Millisecond, share, share + 1},
	} {
		inBubble(t, name, func(t *testing.T) {
			store := newSteeredStore(1)
			store.around = func(_ context.Context, write func() error) error {
				time.Sleep(test.write)
				return write()
			}
			spout := &treadmill{times: pieces, next: func(time int) []string {
				lines := make([]string, keys)
				for i := range lines {
					lines[i] = strconv.Itoa(1e7 + time*keys + i)
				}
				return slices.Repeat(lines, test.repeats)
			}}
			var largest int64
			run(t, wordCount(spout, store.opaque("counts")), trident.WithParallelism(1), trident.WithBatchBytes(share*keys*70),
				trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { largest = max(largest, b.CacheMisses/keys) }}))
			if largest < test.least || largest > test.most {
				t.Errorf("the largest batch has %d pieces, want %d to %d", largest, test.least, test.most)
			}
		})
	}
}
