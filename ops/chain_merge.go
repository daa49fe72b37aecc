package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// init runs each link's Init on the same rows, and packs their values into one struct.
func (c chain) init(name, out string, values record) Function {
	fn := Function{Name: name, Out: tuple.Schema{{Name: out, Type: values.typ}}, Shape: OneToOne, Pure: true, Borrows: true}
	for _, link := range c {
		fn.Pure, fn.Borrows = fn.Pure && link.Init.Pure, fn.Borrows && link.Init.Borrows
		for _, in := range link.Init.In {
			switch i := fn.In.Index(in.Name); {
			case i < 0:
				fn.In = append(fn.In, in)
			case fn.In[i].Type != in.Type:
				fn.Err = errors.Join(fn.Err, fmt.Errorf("%s reads %v, and an earlier combiner reads %v: give both one type", link.Init.Name, in, fn.In[i]))
			case !in.Nullable:
				fn.In[i].Nullable = false
			}
		}
	}
	fn.New = func() Kernel {
		kernels, calls := make([]Kernel, len(c)), make([]Call, len(c))
		for i, link := range c {
			kernels[i], calls[i] = link.Init.New(), Call{In: make([]*tuple.Column, len(link.Init.In)), Out: link.Init.Out.Columns()}
		}
		var all counting
		// The engine hears of each bad row once, and in order, however many links refuse it.
		bad := map[int]error{}
		skip := func(row int, cause error) {
			if bad[row] == nil {
				bad[row] = cause
			}
		}
		return func(ctx context.Context, call *Call) error {
			clear(bad)
			call.Out[0].AppendZeros(call.Rows)
			for i, link := range c {
				inner := &calls[i]
				for j, in := range link.Init.In {
					inner.In[j] = call.In[fn.In.Index(in.Name)]
				}
				if inner.Skip = nil; call.Skip != nil {
					inner.Skip = skip
				}
				if err := callWithin(ctx, call, kernels[i], inner); err != nil {
					return err
				}
				values.members[i].Scatter(call.Out[0], inner.Out[0], all.upTo(call.Rows))
			}
			if len(bad) > 0 {
				for _, row := range slices.Sorted(maps.Keys(bad)) {
					call.Row = row
					call.Skip(row, bad[row])
				}
			}
			return nil
		}
	}
	return fn
}

// callWithin runs a kernel on the rows of an outer call, which learns the row at fault even after a panic.
func callWithin(ctx context.Context, outer *Call, kernel Kernel, inner *Call) error {
	inner.Rows, inner.Row, inner.From = outer.Rows, -1, inner.From[:0]
	for _, column := range inner.Out {
		if column != nil {
			column.Reset()
		}
	}
	defer func() { outer.Row = inner.Row }()
	return kernel(ctx, inner)
}

// merger gives each link plain columns of its values, and of only those totals that the chunk touches.
func (c chain) merger(values, totals record, mergerOf func(Combiner) Merger) Merger {
	mergers, merges := make([]Merger, len(c)), make([]Merge, len(c))
	for i, link := range c {
		mergers[i] = mergerOf(link)
		merges[i] = Merge{Values: tuple.NewColumn(values.members[i].Type), Totals: tuple.NewColumn(totals.members[i].Type)}
	}
	var all counting
	var t touched
	return func(ctx context.Context, m *Merge) error {
		known := t.renumber(m)
		var inner *Merge
		defer func() { m.Row = inner.Row }()
		for i, merge := range mergers {
			inner = &merges[i]
			inner.Groups, inner.Known, inner.Row, inner.Grew = t.groups, known, -1, 0
			inner.Values.Reset()
			inner.Totals.Reset()
			values.members[i].Gather(inner.Values, m.Values, all.upTo(len(m.Groups)))
			totals.members[i].Gather(inner.Totals, m.Totals, t.rows)
			if err := merge(ctx, inner); err != nil {
				return err
			}
			totals.members[i].Scatter(m.Totals, inner.Totals, t.rows)
			m.Grew += inner.Grew
		}
		return nil
	}
}

// touched numbers a chunk's groups from 0, the known ones first, as a [Merge] requires.
type touched struct {
	rows   []int32 // each one's row in the totals
	groups []int32 // each value's new number
	places []int32 // a known group's new number plus one; all 0 between calls
}

func (t *touched) renumber(m *Merge) (known int) {
	t.rows, t.groups = t.rows[:0], t.groups[:0]
	if missing := m.Known - len(t.places); missing > 0 {
		t.places = append(t.places, make([]int32, missing)...)
	}
	for _, group := range m.Groups {
		if int(group) < m.Known && t.places[group] == 0 {
			t.rows = append(t.rows, group)
			t.places[group] = int32(len(t.rows))
		}
	}
	known = len(t.rows)
	for _, group := range m.Groups {
		if int(group) < m.Known {
			t.groups = append(t.groups, t.places[group]-1)
			continue
		}
		number := known + int(group) - m.Known
		if t.groups = append(t.groups, int32(number)); number == len(t.rows) {
			t.rows = append(t.rows, group)
		}
	}
	for _, group := range t.rows[:known] {
		t.places[group] = 0
	}
	return known
}

// counting is 0, 1, 2 and so on.
type counting []int32

func (c *counting) upTo(n int) []int32 {
	for len(*c) < n {
		*c = append(*c, int32(len(*c)))
	}
	return (*c)[:n]
}
