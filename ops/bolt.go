package ops

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/tuple"
)

// A Bolt is an operator of the transactional layer. Each of its parallel tasks gets an instance for every attempt at
// every batch, which sees the task's rows and is then finished. Its outputs replace its inputs.
type Bolt struct {
	In, Out tuple.Schema
	// Commits makes it a committer, which runs only once the batch before has committed.
	Commits bool
	// New makes an instance. Both kernels are OneToMany, and may keep what they are given. finish is called once, even
	// if there were no rows: it gets none, and appends -1 to [Call.From] for each row that it emits.
	New func(Task) (execute, finish Kernel)
	// Err is a mistake in how the bolt was made. Building the plan reports it.
	Err error
}

// A Task is one share of one attempt at a batch.
type Task struct {
	// TxID counts a job's batches from 1. A batch that is tried again keeps it.
	TxID int64
	// Attempt counts this process's tries at the batch from 0.
	Attempt int
	// Index is the task's place among the bolt's Tasks, from 0.
	Index, Tasks int
}

// A BatchBolt is one task's work on one attempt at a batch. In and Out are structs with a member for each field, and
// struct{} is none. An error from either method fails the attempt, except that Execute may [Reject] a record in a job
// that skips bad ones. Its methods are called from one goroutine.
type BatchBolt[In, Out any] interface {
	// Execute is called for each row that the groupings send to the task.
	Execute(ctx context.Context, row In, emit func(Out)) error
	// Finish is called once the task has had all its rows, even if that is none.
	Finish(ctx context.Context, emit func(Out)) error
}

// Batch makes a bolt that works on several batches at once. Its work may be dropped and done again, so it should have
// no effect but what it emits. Tasks call newBolt concurrently.
func Batch[In, Out any](newBolt func(Task) BatchBolt[In, Out]) Bolt {
	in, inErr := tuple.BindStruct[In]()
	out, outErr := tuple.BindStruct[Out]()
	return Bolt{
		In: in.Schema(), Out: out.Schema(), Err: errors.Join(inErr, outErr, errIfNil(newBolt == nil)),
		New: func(task Task) (execute, finish Kernel) {
			bolt := newBolt(task)
			return oneToMany("", in, out, bolt.Execute).New(), func(ctx context.Context, call *Call) error {
				var results []Out
				err := bolt.Finish(ctx, func(row Out) { results, call.From = append(results, row), append(call.From, -1) })
				out.Store(call.Out, results)
				return err
			}
		},
	}
}

// Committer makes a bolt that runs in strict txid order: a batch reaches it only when every earlier one has committed,
// and commits only when all its tasks have finished. A txid may come again, so a committer stores it with what it writes.
func Committer[In, Out any](newBolt func(Task) BatchBolt[In, Out]) Bolt {
	bolt := Batch(newBolt)
	bolt.Commits = true
	return bolt
}
