package exec

import (
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/plan"
	"github.com/gotrident/go-trident/tuple"
)

// A function is the step of an Each or a Query.
type function struct {
	*kernel
	worker *worker
	fields []origin
	in     chunk
	out    chunk
	next   fanout
}

// An origin is where one of a function's outgoing fields comes from.
type origin struct {
	made   *tuple.Column // the kernel's output, if it is one
	at     int           // otherwise its place in the input, or -1 for an output that nothing reads
	buffer *tuple.Column
}

func newFunction(w *worker, n *node, next fanout) *function {
	f := &function{worker: w, next: next, kernel: newKernel(n, n.Function, func(name string) bool { return n.Read[name] })}
	if n.Op == plan.Query {
		f.call.State = newLookup(w, n.state)
	}
	for _, field := range n.Schema {
		from := origin{at: -1, buffer: tuple.NewColumn(field.Type)}
		if i := n.Function.Out.Index(field.Name); i >= 0 {
			from.made = f.call.Out[i]
		} else {
			from.at = n.input.Schema.Index(field.Name)
		}
		f.fields = append(f.fields, from)
	}
	f.out = chunk{columns: make([]*tuple.Column, len(f.fields)), place: f.placeOf}
	return f
}

func (f *function) push(in chunk) (err error) {
	if f.out.rows, err = f.apply(f.worker.ctx, in); f.out.rows == 0 {
		return err
	}
	f.in = in
	shape := f.function.Shape
	sameRows := shape == ops.OneToOne || shape == ops.Selects && f.out.rows == in.rows
	for i, from := range f.fields {
		column := from.buffer
		column.Reset()
		switch {
		case from.made != nil:
			column = from.made
		case from.at < 0:
			column.AppendNulls(f.out.rows)
		case sameRows:
			column = in.columns[from.at]
		default:
			column.Gather(in.columns[from.at], f.call.From)
		}
		f.out.columns[i] = column
	}
	return f.next.push(f.out)
}

func (f *function) placeOf(row int) string {
	if f.function.Shape != ops.OneToOne {
		row = int(f.call.From[row])
	}
	return f.in.placeOf(row)
}
