package exec

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/spouts"
)

// linger is how long a batch waits for more once it has caught up with its input. It bounds the rate of commits.
const linger = 5 * time.Millisecond

// fill gives the batch its input. A batch that has not begun by then does not exist: the input has ended.
//
// A batch with no input begins too, if windows are due to close or keys to expire.
//
// A batch ends when every stream has given it all that it may, at its limit of bytes or time, or once it has caught
// up with the input and could commit at once. So it is large under a backlog or behind a slow store, and else small.
func (t *term) fill(b *batch) (err error) {
	// With clocks, the batch before has the streams until it has moved the watermark.
	if err := awaitClosing(b.ctx, b.previousTimed); err != nil {
		return err
	}
	from := t.positions()
	defer func() {
		if err == nil || !t.joins { // Half a fill may have one side of a join, and its replay would part the sides for good.
			t.seal(b, from)
		}
	}()
	if b.open != nil {
		return t.replay(b)
	}
	for _, s := range t.streams {
		// A join is within one batch, so it waits for the spouts that cut their own.
		s.taken, s.full, s.behind = 0, false, s.cuts && t.joins
	}
	var lingering, deadline <-chan time.Time
	previous, overdue := b.previous, false
	for {
		reading := t.ask()
		mayTick := !b.begun && t.clocks.used && t.intake.Err() == nil
		var alarm <-chan time.Time
		if mayTick && previous == nil {
			if wait := t.nextTick(); wait == 0 {
				return t.begin(b)
			} else if wait > 0 {
				alarm = time.After(wait)
			}
		}
		var stopped <-chan struct{}
		if !reading && alarm != nil && t.program.lane.lasts() {
			stopped = t.intake.Done()
		} else if !reading && (!mayTick || previous == nil) {
			return nil
		}
		select {
		case <-stopped:
		case <-alarm:
		case <-b.ctx.Done():
			return context.Cause(b.ctx)
		case <-deadline:
			overdue = true
		case <-lingering:
			lingering = nil
		case <-previous:
			previous = nil
		case r := <-t.runs:
			r.stream.reading = false
			if err := t.take(b, r); err != nil {
				return err
			}
			if b.begun && deadline == nil {
				lingering, deadline = time.After(linger), time.After(t.delay(b))
			}
		}
		size := b.kept + b.memory.bytes.Load()
		if limit, stretches := t.stretch(b); stretches && previous != nil {
			if size >= limit {
				return awaitClosing(b.ctx, previous)
			}
		} else if overdue || size >= int64(t.cfg.BatchBytes) && !t.awaitSides() {
			return nil
		}
		if b.begun && lingering == nil && !b.memory.backlog.Load() && t.caughtUp(previous == nil) {
			return nil
		}
	}
}

// delay is short for a term's first batch: the store has nothing to do until that has ended, and users wait for it.
func (t *term) delay(b *batch) time.Duration {
	if b.first {
		return t.cfg.BatchDelay / 8
	}
	return t.cfg.BatchDelay
}

func awaitClosing(ctx context.Context, c <-chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// awaitSides lets only those streams go on that cut their own batches and owe one to a join, and reports whether any do.
func (t *term) awaitSides() (some bool) {
	for _, s := range t.streams {
		s.full = s.full || !t.joins || !s.cuts
		some = some || !s.full && !s.ended
	}
	return some
}

// caughtUp reports whether there is no point in waiting for more.
func (t *term) caughtUp(nextToCommit bool) bool {
	behind := slices.ContainsFunc(t.streams, func(s *stream) bool { return s.behind && !s.full && !s.ended })
	return !behind && (nextToCommit || slices.ContainsFunc(t.streams, func(s *stream) bool { return s.full }))
}

// ask starts a read of each stream that may add to the batch, and reports whether there is any.
func (t *term) ask() (some bool) {
	for _, s := range t.streams {
		if !s.reading && t.intake.Err() != nil {
			s.ended = true
		}
		if s.ended || s.full {
			continue
		}
		if some = true; s.reading {
			continue
		}
		var span spouts.Span
		if s.source == nil {
			span.From, span.Only = maps.Clone(s.at), s.only
		}
		s.reading = true
		limit := t.cfg.BatchSize - s.taken
		t.goroutines.Go(func() { t.runs <- s.read(t.ctx, t.intake, span, limit) })
	}
	return some
}

// take hands a run's pieces to the workers.
func (t *term) take(b *batch, r run) error {
	s := r.stream
	if r.err != nil {
		release(s.logger, r.pieces...)
		return s.node.failed("", r.err)
	}
	if s.ended, s.exhausted = len(r.pieces) == 0, r.eof; s.ended {
		return nil
	}
	if err := t.begin(b); err != nil {
		release(s.logger, r.pieces...)
		return err
	}
	for _, piece := range r.pieces {
		if piece.End != nil {
			s.at[piece.Partition], s.lastEnds[piece.Partition] = piece.End, piece.End
		}
		if s.timing != nil {
			s.heard[piece.Partition] = time.Now()
		}
		b.kept += int64(piece.Kept)
		s.taken += piece.Records
		s.cuts, s.behind = piece.Cut == spouts.MustCut, piece.Behind
		s.full = s.cuts || s.taken >= t.cfg.BatchSize
		if piece.Emit == nil {
			release(s.logger, piece)
		} else {
			t.submit(task{batch: b, source: s.node, piece: piece, sighting: b.sight(s, piece)})
		}
	}
	return nil
}

// replay gives the batch exactly what it had of the transactional streams, and nothing of the others. Replays come
// first in a term, so no other source is open.
func (t *term) replay(b *batch) error {
	if t.intake.Err() != nil {
		return nil
	}
	b.partial = slices.ContainsFunc(t.streams, func(s *stream) bool { return s.kind != spouts.Transactional })
	if err := t.begin(b); err != nil {
		return err
	}
	for _, s := range t.streams {
		until := b.open[s.node.Name]
		if len(until) == 0 || s.kind != spouts.Transactional {
			continue
		}
		span := spouts.Span{From: maps.Clone(s.at), Until: until, Only: s.only}
		var err error
		for err == nil && !s.ended {
			err = t.take(b, s.read(b.ctx, b.ctx, span, t.cfg.BatchSize))
		}
		if err != nil {
			return err
		}
		b.tasks.Wait()
		s.close()
		s.ended, s.exhausted = false, false
		clear(s.lastEnds)
		maps.Copy(s.at, until)
	}
	return context.Cause(b.ctx)
}

func (t *term) positions() ledger.Streams {
	positions := make(ledger.Streams, len(t.streams))
	for _, s := range t.streams {
		positions[s.node.Name] = maps.Clone(s.at)
	}
	return positions
}

// seal notes where the batch ends, and remembers its range for a replay, even if it has failed while filling.
func (t *term) seal(b *batch, from ledger.Streams) {
	b.positions = t.positions()
	if t.program.lane != nil && t.streams[0].behind && !t.streams[0].ended {
		b.memory.backlog.Store(true)
	}
	if !b.begun || b.open != nil {
		return
	}
	for _, s := range t.streams {
		if s.kind != spouts.Transactional {
			continue
		}
		if b.open == nil {
			b.open = ledger.Streams{}
		}
		name, moved := s.node.Name, maps.Clone(s.at)
		maps.DeleteFunc(moved, func(partition string, end json.RawMessage) bool { return bytes.Equal(from[name][partition], end) })
		b.open[name] = moved
	}
	t.history.remember(b.txid, b.open)
}
