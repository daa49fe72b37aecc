package exec

import (
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A function is the step of an Each or a Query, and the base of others that add fields or keep some rows.
type function struct {
	*kernel
	fields []origin
	from   []int32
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
	f := &function{next: next, kernel: newKernel(w, n, n.Function, func(name string) bool { return n.Read[name] })}
	if n.Static != nil {
		f.call.State = n.Static.New()
	} else if n.Op == plan.Query {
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
	f.out = chunk{columns: make([]*tuple.Column, len(f.fields)), trace: f.trace}
	return f
}

func (f *function) push(in chunk) error {
	_, rows, err := f.apply(in)
	if rows == 0 {
		return err
	}
	if shape := f.function.Shape; shape == ops.OneToOne || shape == ops.Selects && rows == f.in.rows {
		return f.send(nil, rows, f.next)
	}
	return f.send(f.call.From, rows, f.next)
}

// send passes on the kernel's outputs, each with the input row that from names, or with nil, its own.
func (f *function) send(from []int32, rows int, next fanout) error {
	if len(next) == 0 {
		return nil
	}
	f.from, f.out.rows = from, rows
	for i, field := range f.fields {
		column := field.buffer
		column.Reset()
		switch {
		case field.made != nil:
			column = field.made
		case field.at < 0:
			column.AppendNulls(rows)
		case from == nil:
			column = f.in.columns[field.at]
		default:
			column.Gather(f.in.columns[field.at], from)
		}
		f.out.columns[i] = column
	}
	return next.push(f.out)
}

func (f *function) trace(row int) whence {
	if f.from != nil {
		row = int(f.from[row])
	}
	return f.in.whence(row)
}
