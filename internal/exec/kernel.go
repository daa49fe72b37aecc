package exec

import (
	"fmt"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A kernel calls a function, holds both sides to its contract, and takes out the bad records where the job skips them.
type kernel struct {
	worker   *worker
	node     *node
	function ops.Function
	run      ops.Kernel
	places   []int
	copies   []int
	call     ops.Call
	in       chunk
	skipped  map[int32]bool
	keys     keyCheck // of the node's key, where bad records are skipped
}

// newKernel makes the outputs for which wanted is true.
func newKernel(w *worker, n *node, f ops.Function, wanted func(name string) bool) *kernel {
	k := &kernel{worker: w, node: n, function: f, places: n.places(f.In), copies: n.mustCopy(f)}
	k.call.In, k.call.Out = make([]*tuple.Column, len(f.In)), make([]*tuple.Column, len(f.Out))
	for i, out := range f.Out {
		if wanted(out.Name) {
			k.call.Out[i] = tuple.NewColumn(out.Type)
		}
	}
	if w.program.badShare > 0 && n.GetsRecords() {
		k.call.Skip, k.skipped = k.skip, map[int32]bool{}
		if n.Op != plan.Query || len(f.In) > 0 { // A query that reads no field names the key only for its outputs.
			k.keys = newKeyCheck(n.arrives(n.input), n.Fields)
		}
	}
	return k
}

// apply leaves the results in k.call. It returns their number of rows, and the input that they refer to, which lacks
// some bad records.
func (k *kernel) apply(in chunk) (_ chunk, rows int, err error) {
	if rows, err = k.try(in); err != nil {
		return chunk{}, 0, k.node.failed(k.in.placeOf(k.call.Row), err)
	}
	return k.in, rows, nil
}

func (k *kernel) try(in chunk) (rows int, err error) {
	defer catch(&err)
	call := &k.call
	k.in, call.From, call.Row = in, call.From[:0], -1
	clear(k.skipped)
	if in.rows > 0 {
		if err := k.load(); err != nil || k.in.rows == 0 {
			return 0, err
		}
	}
	for _, out := range call.Out {
		if out != nil {
			out.Reset()
		}
	}
	if call.Rows = k.in.rows; k.run == nil {
		k.run = k.function.New()
	}
	if err := k.run(k.worker.ctx, call); err != nil {
		return 0, err
	}
	if rows, call.Row = len(call.From), -1; k.function.Shape == ops.OneToOne {
		rows = k.in.rows
	}
	for i, out := range call.Out {
		if out != nil && out.Len() != rows {
			return 0, fmt.Errorf("its kernel wrote %d values of %q for %d rows", out.Len(), k.function.Out[i].Name, rows)
		}
	}
	if k.function.Shape == ops.OneToOne && len(k.skipped) > 0 {
		k.dropOutputs(k.dropSkipped())
		rows = k.in.rows
	}
	return rows, nil
}

func (k *kernel) load() error {
	call := &k.call
	for i, field := range k.function.In {
		column := k.in.columns[k.places[i]]
		if field.Nullable || column.FirstNull() < 0 {
			continue
		}
		for call.Row = range k.in.rows {
			if !column.IsNull(call.Row) {
				continue
			}
			if err := call.Reject(fmt.Errorf("the field %q is null: drop such rows with ops.FilterNull, or read it as a pointer", field.Name)); err != nil {
				return err
			}
		}
	}
	for row, err := range k.keys.faults(k.in) {
		k.skip(row, err)
	}
	if call.Row = -1; len(k.skipped) > 0 {
		k.dropSkipped()
	}
	k.in.pick(call.In, k.places)
	for _, i := range k.copies {
		call.In[i].Detach(0)
	}
	return nil
}

func (k *kernel) skip(row int, cause error) {
	if !k.skipped[int32(row)] {
		k.skipped[int32(row)] = true
		k.worker.skip(k.node, k.in.whence(row), cause)
	}
}

// dropSkipped takes the skipped rows out of the input, and returns the others.
func (k *kernel) dropSkipped() []int32 {
	kept := k.in.rowsBut(k.skipped)
	clear(k.skipped)
	k.in = k.in.only(kept)
	return kept
}

func (k *kernel) dropOutputs(kept []int32) {
	for _, out := range k.call.Out {
		if out != nil {
			copied := gathered(out, kept)
			out.Reset()
			out.Gather(copied, new(counting).upTo(len(kept)))
		}
	}
}
