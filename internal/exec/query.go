package exec

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/tuple"
)

const (
	// freeTries is how often a query starts again before it holds commits off, which it does for maxHold at most.
	freeTries = 3
	maxHold   = 250 * time.Millisecond
)

// A query is what a worker needs to answer DRPC calls.
type query struct {
	memory *memory
	args   []*tuple.Column
	view   ledger.View
	reply  reply
	meters []*meter
}

// Execute answers a DRPC call on the caller's goroutine, so it waits behind no batch.
func (e *Engine) Execute(ctx context.Context, function, args string) (result string, err error) {
	stages := e.program.requests[function]
	if stages == nil {
		return "", fmt.Errorf("%w %.100q: the job has %q", drpc.ErrUnknownFunction, function, slices.Sorted(maps.Keys(e.program.requests)))
	}
	err = ledger.Restarting(ctx, func(try int) error {
		if try >= freeTries {
			release, err := e.holdCommits(ctx)
			if err != nil {
				return err
			}
			defer release()
		}
		result, err = e.answer(ctx, stages, args)
		return err
	})
	if _, panicked := errors.AsType[*panicError](err); panicked {
		e.cfg.Logger.Error("a DRPC function panicked", logAttrs(err, "function", function)...)
	}
	return result, err
}

func (e *Engine) holdCommits(ctx context.Context) (release func(), err error) {
	if err := e.writing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	once := sync.OnceFunc(func() { e.writing.Release(1) })
	timer := time.AfterFunc(maxHold, once)
	return func() {
		timer.Stop()
		once()
	}, nil
}

func (e *Engine) answer(ctx context.Context, stages []*stage, args string) (string, error) {
	w, ok := e.queries.Get().(*worker)
	if !ok {
		w = newWorker(e.program)
		w.query = &query{memory: newMemory(e.program), args: tuple.SchemaOf(plan.Args).Columns()}
	}
	q := w.query
	q.view = ledger.View{AtLeast: e.committed.Load()}
	q.reply.begin()
	if err := w.request(ctx, stages, args); err != nil {
		return "", err
	}
	for _, s := range stages {
		if err := w.runStage(ctx, q.memory, s, 0); err != nil {
			return "", err // The worker is not used again: a panic may have left its kernels in any state.
		}
	}
	result := q.reply.end()
	drpc.Cite(ctx, commitsOf(q.view.Pins())...)
	q.memory.reset()
	w.ctx = nil
	e.queries.Put(w)
	return result, nil
}

func commitsOf(pins []ledger.Pin) (commits []drpc.Commit) {
	for _, pin := range pins {
		commit := drpc.Commit{Lane: pin.Lane, TxID: pin.TxID}
		if !pin.At.IsZero() {
			commit.Age = max(0, time.Since(pin.At)) // The committer's clock may be ahead of ours.
		}
		commits = append(commits, commit)
	}
	return commits
}

// request starts a DRPC function with its one row.
func (w *worker) request(ctx context.Context, stages []*stage, args string) (err error) {
	n := stages[0].nodes[0]
	defer func() { err = n.failed("", err) }()
	defer catch(&err)
	w.ctx, w.memory = ctx, w.query.memory
	w.meter(stages)
	column := w.query.args[0]
	column.Reset()
	tuple.Extend[string](column, 1)[0] = args
	return w.step(n).push(chunk{rows: 1, columns: w.query.args})
}
