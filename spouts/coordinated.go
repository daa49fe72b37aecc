package spouts

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// A Coordinator is a transactional source that first decides what a batch is, as metadata M, and then has several
// emitters turn that into records of the struct type T. M is stored as JSON. The methods run concurrently.
type Coordinator[M, T any] interface {
	// NextBatch makes a batch's metadata from the previous batch's, which at first is the zero M. Instead it may
	// return [ErrNotReady], or io.EOF at the end of the input. After a failure it may be asked about the same
	// previous batch again.
	NextBatch(ctx context.Context, previous M) (M, error)
	// EmitBatch returns the share of a batch that falls to one emitter, numbered from 0 to emitters-1. The same
	// metadata must always give the same records, taking all shares together.
	EmitBatch(ctx context.Context, attempt Attempt, batch M, emitter, emitters int) ([]T, error)
}

// Coordinated is the transactional spout of a [Coordinator], with so many emitters in parallel.
func Coordinated[M, T any](name string, emitters int, coordinator Coordinator[M, T]) Spout {
	c := &coordinated[M, T]{newTyped[M, T](name, Transactional, coordinator == nil), emitters, coordinator}
	if emitters < 1 {
		c.info.Err = errors.Join(c.info.Err, fmt.Errorf("it has %d emitters: give it at least one", emitters))
	}
	return c
}

const coordinatorPartition = "coordinator"

type coordinated[M, T any] struct {
	typed[T]
	emitters int
	user     Coordinator[M, T]
}

func (c *coordinated[M, T]) Open(_ context.Context, span Span) (Source, error) {
	at, until, err := stepToReplay(span, coordinatorPartition)
	switch {
	case err != nil:
		return nil, err
	case until.Steps > at.Steps:
		return &batchSource{pieces: c.pieces(until)}, nil
	case span.Until != nil:
		return &batchSource{}, nil
	}
	return &batchSource{nextBatch: func(ctx context.Context) ([]Piece, error) {
		next, err := c.after(ctx, at)
		if err != nil {
			return nil, err
		}
		at = next
		return c.pieces(at), nil
	}}, nil
}

func (c *coordinated[M, T]) after(ctx context.Context, at stepPosition) (stepPosition, error) {
	metadata, err := decodeMetadata[M](at)
	if err != nil {
		return at, err
	}
	ended, err := callUser("NextBatch", func() (err error) {
		metadata, err = c.user.NextBatch(ctx, metadata)
		return err
	})
	switch {
	case err != nil:
		return at, err
	case ended:
		return at, io.EOF
	}
	return advance(at, metadata, 0)
}

// pieces leaves Records at 0: only an emitter knows its share, and it needs the attempt, which comes with Emit.
func (c *coordinated[M, T]) pieces(batch stepPosition) []Piece {
	pieces := make([]Piece, c.emitters)
	for emitter := range pieces {
		pieces[emitter] = Piece{
			Partition: coordinatorPartition,
			Emit:      func(ctx context.Context, out *Emitter) error { return c.emit(ctx, out, batch, emitter) },
		}
	}
	pieces[len(pieces)-1].End = encodePosition(batch)
	return pieces
}

func (c *coordinated[M, T]) emit(ctx context.Context, out *Emitter, batch stepPosition, emitter int) error {
	metadata, err := decodeMetadata[M](batch)
	if err != nil {
		return err
	}
	share := fmt.Sprintf("batch %s, emitter %d", batch.Metadata, emitter)
	records, err := c.user.EmitBatch(ctx, out.Attempt, metadata, emitter, c.emitters)
	if err != nil {
		return failure("EmitBatch of "+share, err)
	}
	return emitRows(out, c.binding, records, func(i int) string { return fmt.Sprintf("%s, record %d", share, i+1) })
}
