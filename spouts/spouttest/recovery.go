package spouttest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gotrident/go-trident/spouts"
)

func (x *trial) positionsAfter(steps []*step) spouts.Positions {
	if len(steps) == 0 {
		return x.begin
	}
	return steps[len(steps)-1].after
}

// resumes opens the spout at every position where a batch may end.
func resumes(x *trial) error {
	if !x.resumes() {
		return errNotPromised
	}
	steps, err := x.read(reading{spout: x.spout, from: x.begin, limit: 3}, x.records)
	if err != nil {
		return err
	}
	for _, n := range cutsOf(steps) {
		from, rest := x.positionsAfter(steps[:n]), recordsOf(steps[n:])
		if _, err := x.read(reading{spout: x.spout, from: from, limit: 5}, rest); err != nil {
			return fmt.Errorf("after a failure: %w", err)
		}
		if x.info.Kind == spouts.NonTransactional {
			continue
		}
		if _, err := x.read(reading{spout: x.fresh(), from: from, limit: noLimit}, rest); err != nil {
			return fmt.Errorf("after a restart: %w", err)
		}
	}
	return nil
}

// retries commits one batch with each source, and fails with the next piece released but not emitted.
func retries(x *trial) error {
	if !x.resumes() {
		return errNotPromised
	}
	at, rest := x.begin, x.records
	for len(rest) > 0 {
		err := x.with(reading{spout: x.spout, from: at, limit: 3}, func(s *session) error {
			var batch []string
			for len(batch) == 0 || s.open {
				p, err := s.take(x.ctx)
				if errors.Is(err, io.EOF) {
					return sameRecords(batch, rest)
				} else if err != nil {
					return err
				}
				batch = append(batch, p.records...)
			}
			if err := sameRecords(without(batch, rest), nil); err != nil {
				return err
			}
			if at, rest = s.at, without(rest, batch); len(rest) == 0 {
				return nil
			}
			dropped, err := s.next(x.ctx)
			if err != nil {
				return err
			}
			return errors.Join(x.ack(at), dropped.release())
		})
		if err = errors.Join(err, x.ack(at)); err != nil {
			return fmt.Errorf("in a retry, with %s committed: %w", show(at), err)
		}
	}
	_, err := x.read(reading{spout: x.spout, from: at, limit: noLimit}, nil)
	return err
}

func (x *trial) ack(committed spouts.Positions) error {
	return awaitErr("Ack", func() error {
		if acker, ok := x.spout.(spouts.Acker); ok {
			acker.Ack(committed)
		}
		return nil
	})
}

// replays asks for the shortest and the longest batch that could have started at each position.
func replays(x *trial) error {
	if x.info.Kind != spouts.Transactional {
		return errNotPromised
	}
	steps, err := x.read(reading{spout: x.spout, from: x.begin, limit: 3}, x.records)
	if err != nil {
		return err
	}
	cuts := cutsOf(steps)
	for i, start := range cuts[:len(cuts)-1] {
		last := i + 1
		for last+1 < len(cuts) && steps[cuts[last]-1].Cut != spouts.MustCut {
			last++
		}
		from, shortest, longest := x.positionsAfter(steps[:start]), steps[start:cuts[i+1]], steps[start:cuts[last]]
		moved := spouts.Positions{}
		for _, p := range shortest {
			if p.End != nil {
				moved[p.Partition] = p.End
			}
		}
		for _, replay := range []struct {
			reading
			want []*step
		}{
			{reading{spout: x.spout, from: from, until: x.positionsAfter(shortest), limit: noLimit}, shortest},
			{reading{spout: x.fresh(), from: from, until: moved, limit: 1}, shortest},
			{reading{spout: x.fresh(), from: from, until: x.positionsAfter(longest), limit: 5}, longest},
			{reading{spout: x.spout, from: from, until: spouts.Positions{}, limit: noLimit}, nil},
		} {
			if _, err := x.read(replay.reading, recordsOf(replay.want)); err != nil {
				return fmt.Errorf("in a replay until %s: %w", show(replay.until), err)
			}
		}
	}
	return nil
}

// cancels stops as a job does: it cancels Next's context, and commits the whole batches that it was given.
func cancels(x *trial) error {
	var steps []*step
	err := x.with(reading{spout: x.spout, from: x.begin, limit: 3}, func(s *session) error {
		ctx, cancel := context.WithCancel(x.ctx)
		defer cancel()
		for range many {
			p, err := s.take(ctx)
			switch {
			case errors.Is(err, io.EOF):
				return sameRecords(recordsOf(steps), x.records)
			case errors.Is(err, errBroken), err != nil && ctx.Err() == nil:
				return err
			case err != nil:
				return nil
			}
			steps = append(steps, p)
			cancel()
		}
		return broken("Next goes on giving pieces")
	})
	if err != nil {
		return fmt.Errorf("after Next's context was cancelled: %w", err)
	}
	if !x.resumes() {
		return nil
	}
	cuts := cutsOf(steps)
	steps = steps[:cuts[len(cuts)-1]]
	at := x.positionsAfter(steps)
	if err := x.ack(at); err != nil {
		return err
	}
	_, err = x.read(reading{spout: x.spout, from: at, limit: noLimit}, without(x.records, recordsOf(steps)))
	return err
}
