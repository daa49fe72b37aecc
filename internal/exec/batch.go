package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gotrident/go-trident/internal/commit"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/netyield"
	"github.com/gotrident/go-trident/spouts"
)

// A batch is one attempt at a txid.
type batch struct {
	txid   int64
	memory *memory
	// ctx ends with the batch's first failure as its cause.
	ctx   context.Context
	fail  context.CancelCauseFunc
	tasks sync.WaitGroup
	// committed is closed when the batch has, and previous is that of the batch before, if that is open.
	committed, previous chan struct{}
	// timed is closed when the batch has done with the streams and the clocks.
	timed, previousTimed chan struct{}
	sightings            []*sighting
	timeIsFixed          bool // a replay has taken its clocks from its first try
	watermark            time.Time
	pulse                *ledger.Pulse // for the other lanes, once it has committed

	first     bool // of its term
	begun     bool
	partial   bool  // it is a replay, and some stream has no part in one
	kept      int64 // bytes that the spouts hold for it
	records   atomic.Int64
	emitted   []atomic.Int64 // by the source's index
	bad       badRecords     // the run's, with the batch
	positions ledger.Streams // after it
	open      ledger.Streams // its range in the transactional streams, or nil if there are none
}

// A task is a piece to emit, or one partition of a stage.
type task struct {
	batch     *batch
	source    *node
	piece     spouts.Piece
	sighting  *sighting
	stage     *stage
	partition int
}

func (t *term) begin(b *batch) error {
	if b.begun {
		return nil
	}
	b.begun = true
	t.history.countTry(b.txid)
	t.watch.begun(b)
	return t.startClocks(b)
}

// sight makes room for the times of a piece, if its stream has any.
func (b *batch) sight(s *stream, piece spouts.Piece) *sighting {
	if s.timing == nil {
		return nil
	}
	seen := &sighting{stream: s}
	if b.sightings = append(b.sightings, seen); s.watched {
		seen.partition = piece.Partition
	}
	return seen
}

// submit waits for a worker, which is the back-pressure on the spouts.
func (t *term) submit(next task) {
	next.batch.tasks.Add(1)
	t.tasks <- next
}

func (t *term) work(w *worker, index int) {
	for next := range t.tasks {
		b := next.batch
		var err error
		switch {
		case b.ctx.Err() != nil:
		case next.source != nil:
			w.emitted, w.sighting = 0, next.sighting
			err = w.emit(b.ctx, b.memory, index, next.source, next.piece)
			b.records.Add(w.emitted)
			b.emitted[next.source.index].Add(w.emitted)
		default:
			err = w.runStage(b.ctx, b.memory, next.stage, next.partition)
		}
		if err != nil {
			b.fail(err)
		}
		release(t.cfg.Logger, next.piece)
		b.tasks.Done()
		if len(t.tasks) > 0 {
			netyield.Yield()
		}
	}
}

// process fills a batch, and takes it through the parallel phase.
func (t *term) process(b *batch) {
	if err := safely(func() error { return t.fill(b) }); err != nil {
		b.fail(err)
	} else if !b.begun {
		t.report(commit.Ended, b, nil)
		return
	} else {
		t.report(commit.Sealed, b, nil)
	}
	if !t.clocks.used {
		close(b.timed)
	}
	if b.tasks.Wait(); t.clocks.used && b.ctx.Err() == nil {
		if err := safely(func() error { t.advanceClocks(b); return nil }); err != nil {
			b.fail(err)
		} else {
			close(b.timed)
		}
	}
	t.report(commit.Processed, b, t.runStages(b, false))
}

// runStages runs the stages of one phase, each after all partitions of the one before.
func (t *term) runStages(b *batch, ordered bool) error {
	for _, s := range t.program.stages {
		if s.ordered != ordered {
			continue
		}
		for partition := range s.width {
			switch {
			case b.ctx.Err() != nil || b.memory.idle(s, partition):
			case s.atOnce && !s.serial:
				b.tasks.Go(func() { t.runAtOnce(b, s, partition) })
			case !s.serial:
				t.submit(task{batch: b, stage: s, partition: partition})
			default:
				if err := t.writer.runStage(b.ctx, b.memory, s, partition); err != nil {
					b.fail(err)
				}
			}
		}
		b.tasks.Wait()
	}
	return context.Cause(b.ctx)
}

// runAtOnce takes no worker from the pool: such tasks often wait on I/O.
func (t *term) runAtOnce(b *batch, s *stage, partition int) {
	w := t.extraWorkers.take(t.program, newWorker)
	defer t.extraWorkers.put(w)
	if err := w.runStage(b.ctx, b.memory, s, partition); err != nil {
		b.fail(err)
	}
}

// commit takes a batch through the ordered phase and into the log.
func (t *term) commit(b *batch) (err error) {
	defer catch(&err)
	defer t.notePace(b, time.Now())
	t.watch.ordering()
	t.ledger.Begin()
	if t.program.commits {
		if _, err := t.bad.with(b, t.program.badShare); err != nil { // No committer may take a batch that is known to be refused.
			return err
		}
		if err := t.ledger.Prepare(b.ctx, b.open); err != nil {
			return err
		}
	}
	t.clocks.startCounters(b.memory)
	if err := t.runStages(b, true); err != nil {
		return err
	}
	if b.bad, err = t.bad.with(b, t.program.badShare); err != nil {
		return err
	}
	t.clocks.record(b)
	t.watch.writing(b, t.program, t.ledger)
	if err := t.writing.Acquire(b.ctx, everyone); err != nil {
		return err
	}
	defer t.writing.Release(everyone)
	return t.ledger.Commit(b.ctx, b.positions, b.open)
}
