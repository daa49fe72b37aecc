package spouttest

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// emitsInParallel lets Next run ahead, and then has several pieces inside Emit at once.
func emitsInParallel(x *trial) error {
	return x.with(reading{spout: x.spout, from: x.begin, limit: 100}, func(s *session) error {
		ctx, cancel := context.WithTimeout(x.ctx, patience-time.Second)
		defer cancel()
		pieces := make(chan *step)
		var nextErr error
		go func() {
			defer close(pieces)
			for nextErr == nil {
				var p *step
				if p, nextErr = s.next(ctx); nextErr == nil {
					pieces <- p
					nextErr = ctx.Err()
				}
			}
		}()

		var got []string
		var err error
		for err == nil && (len(got) < len(x.records) || !x.Endless && len(got) == len(x.records)) {
			held := gather(pieces)
			if len(held) == 0 {
				break
			}
			err = s.emitTogether(held)
			got = append(got, recordsOf(held)...)
		}
		cancel()
		for p := range pieces {
			err = errors.Join(err, p.release())
		}
		if !errors.Is(nextErr, io.EOF) && !errors.Is(nextErr, context.Canceled) {
			err = errors.Join(err, nextErr)
		}
		if err != nil {
			return err
		}
		return sameRecords(got, x.records)
	})
}

// gather waits for one piece, and adds those that follow soon. A source may hold back until one is released.
func gather(pieces <-chan *step) []*step {
	var held []*step
	var enough <-chan time.Time
	for len(held) < 8 {
		select {
		case p, open := <-pieces:
			if !open {
				return held
			}
			held, enough = append(held, p), time.After(quiet)
		case <-enough:
			return held
		}
	}
	return held
}

// emitTogether holds each piece in its first Flush until the others have got as far.
func (s *session) emitTogether(held []*step) error {
	var arrived atomic.Int64
	together := make(chan struct{})
	errs := make([]error, len(held))
	var workers sync.WaitGroup
	for i, p := range slices.Backward(held) {
		arrive := sync.OnceFunc(func() {
			if arrived.Add(1) == int64(len(held)) {
				close(together)
			}
			select {
			case <-together:
			case <-time.After(quiet):
			}
		})
		workers.Go(func() {
			defer arrive()
			errs[i] = s.emit(p, func() error {
				arrive()
				return nil
			})
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}
