package spouts

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"
)

// OpaquePartitioned is the opaque spout of a [PartitionReader]. Each partition is read on its own goroutine, so Read
// may wait for records until its context ends. A partition that fails with [ErrUnavailable] is logged and tried
// again, while the others go on.
func OpaquePartitioned[M, T any](name string, reader PartitionReader[M, T]) Spout {
	return &opaque[M, T]{newPartitions(name, Opaque, reader)}
}

type opaque[M, T any] struct{ partitions[M, T] }

func (o *opaque[M, T]) Open(ctx context.Context, span Span) (Source, error) {
	ctx, stop := context.WithCancel(ctx)
	s := &opaqueSource[M, T]{
		partitions: o.within(span), logger: span.Logger.With("spout", o.info.Name),
		pieces: make(chan Piece, 1), stop: stop,
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.supervise(ctx, group, span.From) })
	go func() {
		s.err = group.Wait()
		close(s.pieces)
	}()
	return s, nil
}

type opaqueSource[M, T any] struct {
	partitions[M, T]
	tails
	logger *slog.Logger
	stop   context.CancelFunc
	pieces chan Piece // closed once every goroutine has ended
	err    error      // why they did
}

// supervise follows each partition that turns up, and returns io.EOF once all have ended.
func (s *opaqueSource[M, T]) supervise(ctx context.Context, group *errgroup.Group, from Positions) error {
	ended := make(chan struct{})
	for following := 0; ; {
		var found []*partition
		if err := persist(ctx, s.logger, func() (err error) {
			found, err = s.discover(ctx, from, &s.tails)
			return err
		}); err != nil {
			return err
		}
		for _, part := range found {
			group.Go(func() error { return s.follow(ctx, part, ended) })
		}
		if following += len(found); following == 0 {
			return io.EOF
		}
		for due := time.After(listEvery); due != nil && following > 0; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-ended:
				following--
			case <-due:
				due = nil
			}
		}
	}
}

func (s *opaqueSource[M, T]) follow(ctx context.Context, part *partition, ended chan<- struct{}) error {
	for !part.ended {
		var piece Piece
		err := persist(ctx, s.logger, func() (err error) {
			piece, err = s.read(ctx, part, &s.tails)
			return err
		})
		if err == nil {
			err = send(ctx, s.pieces, piece)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return send(ctx, ended, struct{}{})
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case to <- value:
		return nil
	}
}

// persist calls try until it has an answer that waiting would not change.
func persist(ctx context.Context, logger *slog.Logger, try func() error) error {
	var pause backoff
	for down := false; ctx.Err() == nil; {
		err, longest := try(), notReadyPause
		unavailable := errors.Is(err, ErrUnavailable)
		if unavailable && !down && ctx.Err() == nil {
			logger.Warn("going on without a part of the source, and trying it again", "error", err)
		}
		if down = unavailable; down {
			longest = unavailablePause
		} else if !errors.Is(err, ErrNotReady) {
			return err
		}
		if err := pause.wait(ctx, longest); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *opaqueSource[M, T]) Next(ctx context.Context, limit int) (Piece, error) {
	if err := ctx.Err(); err != nil {
		return Piece{}, err
	}
	select {
	case <-ctx.Done():
		return Piece{}, ctx.Err()
	case piece, open := <-s.pieces:
		if !open {
			return Piece{}, s.err
		}
		// A step has no position inside it, so one past the limit is given whole and ends the batch.
		if piece.Behind = len(s.pieces) > 0; piece.Records > limit {
			piece.Cut = MustCut
		}
		s.noteGiven(piece)
		return piece, nil
	}
}

func (s *opaqueSource[M, T]) Close() error {
	s.stop()
	for range s.pieces {
	}
	return nil
}
