package exec

import (
	"fmt"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A bolt is the step of a batch bolt or a committer. It starts a stage, so an instance lasts for one task.
type bolt struct {
	*kernel
	task            ops.Task // of the instance
	execute, finals ops.Kernel
	out             []*tuple.Column
	next            fanout
}

func newBolt(w *worker, n *node, next fanout) *bolt {
	f := ops.Function{In: n.Bolt.In, Out: n.Bolt.Out, Shape: ops.OneToMany, Borrows: true} // The exchange has copied.
	b := &bolt{kernel: newKernel(w, n, f, func(name string) bool { return n.Schema.Index(name) >= 0 }), next: next}
	for _, field := range n.Schema {
		b.out = append(b.out, b.call.Out[f.Out.Index(field.Name)])
	}
	return b
}

func (b *bolt) push(in chunk) error { return b.pass(&b.execute, in) }

func (b *bolt) finish() error {
	defer func() { b.task, b.execute, b.finals, b.run = ops.Task{}, nil, nil, nil }()
	return b.pass(&b.finals, chunk{})
}

// pass calls one of the instance's kernels, and sends on what it emits.
func (b *bolt) pass(k *ops.Kernel, in chunk) error {
	attempt := b.worker.memory.attempt
	task := ops.Task{TxID: attempt.TxID, Attempt: attempt.Number, Index: b.worker.partition, Tasks: b.node.stage.width}
	rows, err := 0, b.instantiate(task)
	if err == nil {
		b.run = *k
		rows, err = b.try(in)
	}
	if err != nil {
		return b.node.failed(fmt.Sprintf("txid %d, task %d", task.TxID, task.Index), err)
	}
	if rows == 0 {
		return nil
	}
	return b.next.push(chunk{rows: rows, columns: b.out})
}

func (b *bolt) instantiate(task ops.Task) (err error) {
	defer catch(&err)
	if task != b.task {
		b.execute, b.finals = b.node.Bolt.New(task)
		b.task = task
	}
	return nil
}
