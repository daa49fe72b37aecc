package ops

import (
	"context"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// sideBySide is the Complete of a [Chain]: each group's cross product of its links' rows.
func (c chain) sideBySide(init Function, values record) Function {
	in := init.Out[0]
	in.Nullable = true
	fn := Function{Name: init.Name, In: tuple.Schema{in}, Shape: OneToMany}
	for _, link := range c {
		fn.Out = append(fn.Out, outputsOf(link)...)
		fn.Borrows = fn.Borrows || link.Complete.Borrows
	}
	fn.New = func() Kernel {
		factors := make([]factor, len(c))
		for i, link := range c {
			factors[i] = newFactor(link, values.members[i])
		}
		return func(ctx context.Context, call *Call) error {
			for i := range factors {
				if err := factors[i].complete(ctx, call); err != nil {
					return err
				}
			}
			for row := range int32(call.Rows) {
				call.From = multiply(factors, row, call.From)
			}
			out := call.Out
			for _, f := range factors {
				for i, column := range f.results {
					if out[i] != nil {
						out[i].Gather(column, f.picked)
					}
				}
				out = out[len(f.results):]
			}
			return nil
		}
	}
	return fn
}

func outputsOf(link Combiner) tuple.Schema {
	if link.Complete.New != nil {
		return link.Complete.Out
	}
	out := link.Init.Out[0]
	out.Nullable = !link.ZeroIfEmpty
	return tuple.Schema{out}
}

// A factor is one link's part in the cross product.
type factor struct {
	link   Combiner
	member tuple.Member
	kernel Kernel // nil if the link's value is its result
	call   Call
	all    counting

	results    []*tuple.Column
	from       []int32 // each result's group
	start, end int     // the results of the group at hand
	picked     []int32 // the result for each row of the product
}

func newFactor(link Combiner, member tuple.Member) factor {
	f := factor{link: link, member: member, call: Call{In: link.Init.Out.Columns()}}
	if f.results = f.call.In; link.Complete.New != nil {
		f.kernel, f.call.Out = link.Complete.New(), link.Complete.Out.Columns()
		f.results = f.call.Out
	}
	return f
}

func (f *factor) complete(ctx context.Context, outer *Call) error {
	f.from, f.end, f.picked = f.all.upTo(outer.Rows), 0, f.picked[:0]
	values := f.call.In[0]
	values.Reset()
	f.member.Gather(values, outer.In[0], f.from)
	for row := range outer.Rows {
		if outer.In[0].IsNull(row) {
			if values.Value(row).SetZero(); !f.link.ZeroIfEmpty {
				values.SetNull(row)
			}
		}
	}
	if f.kernel == nil {
		return nil
	}
	err := callWithin(ctx, outer, f.kernel, &f.call)
	if f.link.Complete.Shape != OneToOne {
		f.from = f.call.From
	}
	return err
}

// multiply picks every combination of one group's results, and appends the group to from for each.
func multiply(factors []factor, group int32, from []int32) []int32 {
	size := 1
	for i := range factors {
		f := &factors[i]
		for f.start = f.end; f.end < len(f.from) && f.from[f.end] == group; {
			f.end++
		}
		size *= f.end - f.start
	}
	if size == 0 {
		return from
	}
	from = slices.Grow(from, size)
	run := size // how many rows in a row share a result of the factor
	for i := range factors {
		f := &factors[i]
		run /= f.end - f.start
		for row := range size {
			f.picked = append(f.picked, int32(f.start+row/run%(f.end-f.start)))
		}
	}
	for range size {
		from = append(from, group)
	}
	return from
}

// foldedAlone is a Complete that gives what a state would keep, if this batch were its first.
func foldedAlone(c Combiner) Function {
	in, out := c.Init.Out[0], c.Fold.Out
	in.Nullable, out.Nullable = true, !c.ZeroIfEmpty
	return Function{Name: c.Init.Name, In: tuple.Schema{in}, Out: tuple.Schema{out}, Shape: OneToMany, New: func() Kernel {
		fold, merge := c.Fold.NewMerger(), Merge{Totals: tuple.NewColumn(out.Type)}
		var all counting
		return func(ctx context.Context, call *Call) error {
			merge.Values, merge.Groups, merge.Row = call.In[0], all.upTo(call.Rows), -1
			call.From = append(call.From, merge.Groups...)
			merge.Totals.Reset()
			if call.In[0].IsNull(0) { // Only an empty batch has a null, as its only row.
				merge.Totals.AppendNulls(call.Rows)
			} else {
				merge.Totals.AppendZeros(call.Rows)
				defer func() { call.Row = merge.Row }()
				if err := fold(ctx, &merge); err != nil {
					return err
				}
			}
			if call.Out[0] != nil {
				call.Out[0].Gather(merge.Totals, merge.Groups)
			}
			return nil
		}
	}}
}
