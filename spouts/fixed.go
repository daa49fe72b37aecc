package spouts

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/gotrident/go-trident/tuple"
)

// Fixed is a transactional spout that gives each slice as exactly one batch, an empty one too, and then ends. It
// does not copy the slices.
func Fixed[T any](field tuple.Field[T], batches ...[]T) Spout {
	return &fixed[T]{binding: tuple.BindField(field), batches: batches}
}

// FixedRows is [Fixed] for a struct type, with a field for each of its members.
func FixedRows[T any](batches ...[]T) Spout {
	binding, err := tuple.BindStruct[T]()
	return &fixed[T]{binding: binding, batches: batches, err: err}
}

const fixedPartition = "fixed"

type fixedPosition struct {
	Batches uint `json:"batches"`
}

type fixed[T any] struct {
	binding tuple.Binding[T]
	batches [][]T
	err     error
}

func (f *fixed[T]) Info() Info {
	return Info{Name: "fixed", Kind: Transactional, Fields: f.binding.Schema(), Err: f.err}
}

func (f *fixed[T]) Begin(context.Context, *slog.Logger) (Positions, error) { return Positions{}, nil }

func (f *fixed[T]) Open(_ context.Context, span Span) (Source, error) {
	from, err := decodePosition[fixedPosition](span.From, fixedPartition)
	if err != nil {
		return nil, err
	}
	until := fixedPosition{uint(len(f.batches))}
	if span.Until != nil {
		if until, err = decodePosition[fixedPosition](span.Until, fixedPartition); err != nil {
			return nil, err
		}
	}
	if read := max(from.Batches, until.Batches); read > uint(len(f.batches)) {
		return nil, fmt.Errorf("the stream has read %d fixed batches, but the spout has only %d: "+
			"put the earlier batches back, or give the stream a new name", read, len(f.batches))
	}
	return &fixedSource[T]{fixed: f, next: from.Batches, end: until.Batches}, nil
}

type fixedSource[T any] struct {
	*fixed[T]
	next, end uint
}

func (s *fixedSource[T]) Next(ctx context.Context, _ int) (Piece, error) {
	if err := ctx.Err(); err != nil {
		return Piece{}, err
	}
	if s.next >= s.end {
		return Piece{}, io.EOF
	}
	records := s.batches[s.next]
	s.next++
	number := s.next
	return Piece{
		Partition: fixedPartition,
		End:       encodePosition(fixedPosition{number}),
		Records:   len(records),
		Cut:       MustCut,
		Emit: func(_ context.Context, out *Emitter) error {
			return emitRows(out, s.binding, records, func(i int) string { return fmt.Sprintf("batch %d, record %d", number, i+1) })
		},
	}, nil
}

func (s *fixedSource[T]) Close() error { return nil }
