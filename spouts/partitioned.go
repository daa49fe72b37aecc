package spouts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A PartitionReplayer is a [PartitionReader] that can give a step again.
type PartitionReplayer[M, T any] interface {
	PartitionReader[M, T]
	// Reread returns the very records that Read did when it was given last and returned next.
	Reread(ctx context.Context, partition string, last, next M) ([]T, error)
}

// Partitioned is the transactional spout of a [PartitionReplayer]. A batch is one step of each partition that has
// one ready, so Read should not wait for records, and a partition that fails holds back the others.
func Partitioned[M, T any](name string, replayer PartitionReplayer[M, T]) Spout {
	return &partitioned[M, T]{newPartitions[M, T](name, Transactional, replayer), replayer}
}

const concurrentReads = 64

type partitioned[M, T any] struct {
	partitions[M, T]
	replayer PartitionReplayer[M, T]
}

func (p *partitioned[M, T]) Open(_ context.Context, span Span) (Source, error) {
	s := &partitionedSource{}
	if span.Until == nil {
		s.nextBatch = (&rounds[M, T]{partitions: p.within(span), from: span.From, known: &s.tails}).next
		return s, nil
	}
	for _, name := range slices.Sorted(maps.Keys(span.Until)) {
		from, until, err := stepToReplay(span, name)
		if err != nil {
			return nil, err
		}
		if until.Steps > from.Steps {
			s.pieces = append(s.pieces, p.piece(name, until, func(ctx context.Context) ([]T, error) { return p.reread(ctx, name, from, until) }))
		}
	}
	return s, nil
}

type partitionedSource struct {
	batchSource
	tails
}

func (s *partitionedSource) Next(ctx context.Context, limit int) (Piece, error) {
	piece, err := s.batchSource.Next(ctx, limit)
	if err == nil {
		s.noteGiven(piece)
	}
	return piece, err
}

func (p *partitioned[M, T]) reread(ctx context.Context, name string, from, until stepPosition) ([]T, error) {
	what := fmt.Sprintf("Reread of partition %q to %s", name, until.Metadata)
	last, lastErr := decodeMetadata[M](from)
	next, nextErr := decodeMetadata[M](until)
	if err := errors.Join(lastErr, nextErr); err != nil {
		return nil, failure(what, err)
	}
	records, err := p.replayer.Reread(ctx, name, last, next)
	switch {
	case err != nil:
		return nil, failure(what, err)
	case len(records) != until.Records:
		return nil, fmt.Errorf("%s gave %d records, where Read gave %d: a source that cannot repeat a step needs spouts.OpaquePartitioned",
			what, len(records), until.Records)
	}
	return records, nil
}

// rounds makes each batch by reading every partition once.
type rounds[M, T any] struct {
	partitions[M, T]
	from   Positions
	known  *tails
	active []*partition
	listed time.Time
}

func (r *rounds[M, T]) next(ctx context.Context) ([]Piece, error) {
	if len(r.active) == 0 || time.Since(r.listed) >= listEvery {
		found, err := r.discover(ctx, r.from, r.known)
		if err != nil && (len(r.active) == 0 || !errors.Is(err, ErrNotReady)) {
			return nil, err
		}
		if r.active, r.listed = append(r.active, found...), time.Now(); len(r.active) == 0 {
			return nil, io.EOF
		}
	}

	// The round works on copies, so that one which fails has moved no partition.
	moved, pieces := make([]partition, len(r.active)), make([]Piece, len(r.active))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	for i, part := range r.active {
		moved[i] = *part
		reads.Go(func() (err error) {
			if pieces[i], err = r.read(ctx, &moved[i], r.known); errors.Is(err, ErrNotReady) || errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	for i, part := range r.active {
		*part = moved[i]
	}
	r.active = slices.DeleteFunc(r.active, func(part *partition) bool { return part.ended })
	if pieces = slices.DeleteFunc(pieces, func(piece Piece) bool { return piece.End == nil }); len(pieces) == 0 {
		return nil, ErrNotReady
	}
	return pieces, nil
}
