package exec

import (
	"context"
	"fmt"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A kernel calls a function, and holds both sides to its contract.
type kernel struct {
	node     *node
	function ops.Function
	run      ops.Kernel
	places   []int
	copies   []int
	call     ops.Call
}

// newKernel makes the outputs for which wanted is true.
func newKernel(n *node, f ops.Function, wanted func(name string) bool) *kernel {
	k := &kernel{node: n, function: f, places: n.places(f.In), copies: n.mustCopy(f)}
	k.call.In, k.call.Out = make([]*tuple.Column, len(f.In)), make([]*tuple.Column, len(f.Out))
	for i, out := range f.Out {
		if wanted(out.Name) {
			k.call.Out[i] = tuple.NewColumn(out.Type)
		}
	}
	return k
}

// apply leaves the results in k.call, and returns their number of rows.
func (k *kernel) apply(ctx context.Context, in chunk) (rows int, err error) {
	if rows, err = k.try(ctx, in); err != nil {
		return 0, k.node.failed(in.placeOf(k.call.Row), err)
	}
	return rows, nil
}

func (k *kernel) try(ctx context.Context, in chunk) (rows int, err error) {
	defer catch(&err)
	call := &k.call
	call.Rows, call.From, call.Row = in.rows, call.From[:0], -1
	if in.rows > 0 {
		if err := k.load(in); err != nil {
			return 0, err
		}
	}
	for _, out := range call.Out {
		if out != nil {
			out.Reset()
		}
	}
	if k.run == nil {
		k.run = k.function.New()
	}
	if err := k.run(ctx, call); err != nil {
		return 0, err
	}
	if rows, call.Row = len(call.From), -1; k.function.Shape == ops.OneToOne {
		rows = in.rows
	}
	for i, out := range call.Out {
		if out != nil && out.Len() != rows {
			return 0, fmt.Errorf("its kernel wrote %d values of %q for %d rows", out.Len(), k.function.Out[i].Name, rows)
		}
	}
	return rows, nil
}

func (k *kernel) load(in chunk) error {
	call := &k.call
	in.pick(call.In, k.places)
	for i, field := range k.function.In {
		if field.Nullable {
			continue
		}
		if call.Row = call.In[i].FirstNull(); call.Row >= 0 {
			return ops.Reject(fmt.Errorf("the field %q is null: drop such rows with ops.FilterNull, or read it as a pointer", field.Name))
		}
	}
	for _, i := range k.copies {
		call.In[i].Detach(0)
	}
	return nil
}
