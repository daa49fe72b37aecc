package spouts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/gotrident/go-trident/tuple"
)

// ErrNotReady is how a [Coordinator] or a [PartitionReader] says that it has nothing yet. It is asked again within
// 50 ms.
var ErrNotReady = errors.New("nothing to read yet")

const (
	notReadyPause    = 50 * time.Millisecond
	unavailablePause = 5 * time.Second
)

// typed is what the adapters of users' spouts share.
type typed[T any] struct {
	info    Info
	binding tuple.Binding[T]
}

func newTyped[M, T any](name string, kind Kind, isNil bool) typed[T] {
	binding, err := tuple.BindStruct[T]()
	err = errors.Join(err, checkMetadata[M]())
	if isNil {
		err = errors.Join(err, errors.New("its implementation is nil"))
	}
	return typed[T]{Info{Name: name, Kind: kind, Fields: binding.Schema(), Err: err}, binding}
}

func (t typed[T]) Info() Info { return t.info }

func (t typed[T]) Begin(context.Context, *slog.Logger) (Positions, error) { return Positions{}, nil }

// callUser runs the user's code, which may be on a goroutine where nothing else would catch its panic. Only io.EOF
// itself is the end.
func callUser(what string, call func() error) (ended bool, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s panicked: %v\n%s", what, p, debug.Stack())
		}
	}()
	if err = call(); err == nil || err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		return err != nil, nil
	}
	return false, failure(what, err)
}

// A backoff is a pause that doubles, from a millisecond.
type backoff struct{ last time.Duration }

func (b *backoff) wait(ctx context.Context, longest time.Duration) error {
	b.last = min(max(2*b.last, time.Millisecond), longest)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(b.last):
		return nil
	}
}

// A batchSource gives the pieces of whole batches.
type batchSource struct {
	pieces []Piece
	// nextBatch fails with ErrNotReady to be asked again. It is nil in a replay.
	nextBatch func(ctx context.Context) ([]Piece, error)
}

// Next gives the rest of a batch even after its context has ended, so that a job which is stopping can commit it.
func (s *batchSource) Next(ctx context.Context, _ int) (Piece, error) {
	for pause := (backoff{}); len(s.pieces) == 0; {
		if s.nextBatch == nil {
			return Piece{}, io.EOF
		}
		err := ctx.Err()
		if err == nil {
			s.pieces, err = s.nextBatch(ctx)
		}
		if errors.Is(err, ErrNotReady) {
			err = pause.wait(ctx, notReadyPause)
		}
		if err != nil {
			return Piece{}, err
		}
	}
	piece := s.pieces[0]
	s.pieces[0], s.pieces = Piece{}, s.pieces[1:]
	if piece.Cut = NoCut; len(s.pieces) == 0 {
		piece.Cut = MustCut
	}
	return piece, nil
}

func (s *batchSource) Close() error { return nil }
