package exec

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gotrident/go-trident/internal/commit"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/plan"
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

	begun     bool
	partial   bool  // it is a replay, and some stream has no part in one
	kept      int64 // bytes that the spouts hold for it
	records   atomic.Int64
	positions ledger.Streams // after it
	open      ledger.Streams // its range in the transactional streams, or nil if there are none
}

// A task is a piece to emit, or one partition of a stage.
type task struct {
	batch     *batch
	source    *node
	piece     spouts.Piece
	stage     *stage
	partition int
}

func (t *term) begin(b *batch) {
	if !b.begun {
		b.begun = true
		t.history.countTry(b.txid)
	}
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
			w.emitted = 0
			err = w.emit(b.ctx, b.memory, index, next.source, next.piece)
			b.records.Add(w.emitted)
		default:
			err = w.runStage(b.ctx, b.memory, next.stage, next.partition)
		}
		if err != nil {
			b.fail(err)
		}
		release(t.cfg.Logger, next.piece)
		b.tasks.Done()
	}
}

// process fills a batch, and takes it through the parallel phase.
func (t *term) process(b *batch) {
	if err := t.fill(b); err != nil {
		b.fail(err)
	} else if !b.begun {
		t.report(commit.Ended, b, nil)
		return
	} else {
		t.report(commit.Sealed, b, nil)
	}
	b.tasks.Wait()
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
			case s.nodes[0].Op == plan.Bolt:
				b.tasks.Go(func() { t.runBoltTask(b, s, partition) })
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

// runBoltTask takes no worker from the pool: a bolt's tasks often wait on I/O, and all of them are to run at once.
func (t *term) runBoltTask(b *batch, s *stage, partition int) {
	w := t.boltWorkers.take(t.program, newWorker)
	defer t.boltWorkers.put(w)
	if err := w.runStage(b.ctx, b.memory, s, partition); err != nil {
		b.fail(err)
	}
}

// commit takes a batch through the ordered phase and into the log.
func (t *term) commit(b *batch) (err error) {
	defer catch(&err)
	t.ledger.Begin()
	if t.program.commits {
		if err := t.ledger.Prepare(b.ctx, b.open); err != nil {
			return err
		}
	}
	if err := t.runStages(b, true); err != nil {
		return err
	}
	if err := t.writing.Acquire(b.ctx, everyone); err != nil {
		return err
	}
	defer t.writing.Release(everyone)
	return t.ledger.Commit(b.ctx, b.positions, b.open)
}
