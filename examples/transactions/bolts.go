package main

import (
	"context"

	"github.com/gotrident/go-trident/ops"
)

// Partial is one task's share of a batch's count.
type Partial struct{ Count int64 }

// partialCount is a batch bolt: it runs for several batches at once, and writes nothing.
type partialCount struct {
	task   ops.Task
	faults faults
	count  int64
}

func (p *partialCount) Execute(context.Context, Tuple, func(Partial)) error {
	p.count++
	return nil
}

func (p *partialCount) Finish(_ context.Context, emit func(Partial)) error {
	emit(Partial{p.count})
	return p.faults.at(p.task, whileProcessing)
}

// updateCount is a committer. It stores the txid with the count, and so knows a batch that comes again.
type updateCount struct {
	task   ops.Task
	faults faults
	db     *database
	sum    int64
}

func (u *updateCount) Execute(_ context.Context, partial Partial, _ func(struct{})) error {
	u.sum += partial.Count
	return nil
}

func (u *updateCount) Finish(context.Context, func(struct{})) error {
	stored := u.db.get()
	if err := u.faults.at(u.task, beforeWrite); err != nil || stored.txid >= u.task.TxID {
		return err
	}
	u.db.put(row{txid: u.task.TxID, count: stored.count + u.sum})
	return u.faults.at(u.task, afterWrite)
}
