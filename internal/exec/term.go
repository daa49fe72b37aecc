package exec

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gotrident/go-trident/internal/commit"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
)

// A term is the time from one take-over to the next failure. Its sources, workers and batches end with it.
type term struct {
	*runner
	// ctx ends with the term, and intake also when the job is asked to stop.
	ctx, intake context.Context
	cancel      func()

	streams      []*stream
	joins        bool
	clocks       *clocks
	runs         chan run
	tasks        chan task
	events       chan commit.Event
	writer       *worker // for the serial stages
	extraWorkers spares[*worker]
	memories     spares[*memory]
	// inTime is the bytes that a batch could commit in stretchDelays, going by the last commit. It is 0 before the first.
	inTime atomic.Int64
	// goroutines counts all but the workers, which outlast them.
	goroutines, workers sync.WaitGroup

	// These are only for the runner's goroutine.
	batches map[int64]*batch
	started bool
}

func (r *runner) startTerm(stop context.Context, positions ledger.Streams, c *clocks) *term {
	t := &term{
		runner: r, runs: make(chan run, len(r.program.sources)), tasks: make(chan task, r.cfg.Workers), events: make(chan commit.Event),
		writer: newWorker(r.program), batches: map[int64]*batch{}, joins: r.program.has(plan.Join), clocks: c,
	}
	t.writer.ledger = r.ledger
	var endTerm, endIntake func()
	t.ctx, endTerm = context.WithCancel(context.WithoutCancel(stop))
	t.intake, endIntake = context.WithCancel(stop)
	t.cancel = func() {
		endTerm()
		endIntake()
	}
	for _, n := range r.program.sources {
		t.streams = append(t.streams, newStream(r.program, n, positions[n.Name], r.cfg.Logger))
	}
	for i := range r.cfg.Workers {
		t.workers.Go(func() { t.work(newWorker(r.program), i) })
	}
	return t
}

// end gives up whatever is open, and waits until nothing of the term runs.
func (t *term) end() {
	t.cancel()
	t.goroutines.Wait()
	close(t.tasks)
	t.workers.Wait()
	close(t.runs)
	for r := range t.runs {
		release(r.stream.logger, r.pieces...)
	}
	for _, s := range t.streams {
		s.close()
	}
}

func (t *term) start(txid int64) {
	known := t.history.get(txid)
	b := &batch{txid: txid, open: known.open, committed: make(chan struct{}), timed: make(chan struct{})}
	b.first, t.started = !t.started, true
	b.emitted = make([]atomic.Int64, len(t.program.nodes))
	b.ctx, b.fail = context.WithCancelCause(t.ctx)
	if before := t.batches[txid-1]; before != nil {
		b.previous, b.previousTimed = before.committed, before.timed
	} else {
		b.previousTimed = make(chan struct{})
		close(b.previousTimed)
	}
	b.memory = t.memories.take(t.program, newMemory)
	b.memory.attempt = spouts.Attempt{TxID: txid, Number: known.count}
	t.batches[txid] = b
	t.goroutines.Go(func() { t.process(b) })
}

func (t *term) startCommit(txid int64) {
	b := t.batches[txid]
	t.goroutines.Go(func() { t.report(commit.Committed, b, t.commit(b)) })
}

// retire lets go of a batch that has committed.
func (t *term) retire(b *batch) {
	delete(t.batches, b.txid)
	b.fail(nil)
	close(b.committed)
	b.memory.reset()
	t.memories.put(b.memory)
}

var errDropped = errors.New("an earlier batch failed")

func (t *term) drop(from int64) {
	for txid, b := range t.batches {
		if txid >= from {
			b.fail(errDropped)
		}
	}
}

// report tells the runner that a batch has come so far, or with an error that it has failed.
func (t *term) report(kind commit.EventKind, b *batch, err error) {
	event := commit.Event{Kind: kind, TxID: b.txid, Partial: b.partial}
	if err != nil {
		event.Kind, event.Fault = commit.Failed, faultOf(err)
	}
	select {
	case t.events <- event:
	case <-t.ctx.Done():
	}
}
