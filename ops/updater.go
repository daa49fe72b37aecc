package ops

import (
	"context"
	"sync"
)

// An Updater is one partition of a state of your own. For every batch, in txid order, it gets BeginCommit, then Update
// unless the partition has no rows, and then Commit. After a failure the same txid comes again from BeginCommit.
type Updater[In, Out any] interface {
	BeginCommit(ctx context.Context, txid int64) error
	// Update gets all the partition's rows of the batch. What it emits goes on in the stream.
	Update(ctx context.Context, rows []In, emit func(Out)) error
	Commit(ctx context.Context, txid int64) error
}

// Update makes the committer for PartitionPersist. newState is called once for each partition, which keeps its updater.
func Update[In, Out any](newState func(partition, partitions int) Updater[In, Out]) Bolt {
	if newState == nil {
		return Bolt{Err: errIfNil(true)}
	}
	var mu sync.Mutex
	updaters := map[[2]int]Updater[In, Out]{}
	return Committer(func(task Task) BatchBolt[In, Out] {
		mu.Lock()
		defer mu.Unlock()
		partition := [2]int{task.Index, task.Tasks}
		if updaters[partition] == nil {
			updaters[partition] = newState(task.Index, task.Tasks)
		}
		return &update[In, Out]{state: updaters[partition], txid: task.TxID}
	})
}

type update[In, Out any] struct {
	state Updater[In, Out]
	txid  int64
	rows  []In
}

func (u *update[In, Out]) Execute(_ context.Context, row In, _ func(Out)) error {
	u.rows = append(u.rows, row)
	return nil
}

func (u *update[In, Out]) Finish(ctx context.Context, emit func(Out)) error {
	if err := u.state.BeginCommit(ctx, u.txid); err != nil {
		return err
	}
	if len(u.rows) > 0 {
		if err := u.state.Update(ctx, u.rows, emit); err != nil {
			return err
		}
	}
	return u.state.Commit(ctx, u.txid)
}
