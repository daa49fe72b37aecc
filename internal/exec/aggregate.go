package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// An aggregate is the step that reduces a partition's rows to one for each key.
type aggregate struct {
	worker    *worker
	node      *node
	init      *kernel // nil for a final aggregate, whose rows are values already
	valueAt   int
	keyPlaces []int
	key       keyer
	merger    merger
	ids       []int32
	out       []*tuple.Column
	next      fanout
	early     *earlyMerge // made at first use
}

func newAggregate(w *worker, n *node, next fanout) *aggregate {
	a := &aggregate{
		worker: w, node: n, keyPlaces: n.places(n.Fields), key: newKeyer(n.Fields),
		merger: merger{make: n.Combiner.NewMerger}, out: n.Schema.Columns(), next: next,
	}
	if n.Part == plan.Final {
		a.valueAt = n.places(n.Combiner.Init.Out)[0]
	} else {
		a.init = newKernel(w, n, n.Combiner.Init, func(string) bool { return true })
	}
	return a
}

// emitsIfEmpty reports whether the node gives rows in a partition that gets none.
func (n *node) emitsIfEmpty(partition int) bool {
	return n.Op == plan.Aggregate && n.EmitsIfEmpty() && (partition == 0 || n.PerPartition)
}

func (a *aggregate) groups() *grouping {
	g := &a.worker.memory.groups[a.node.index][a.worker.partition]
	if *g == nil {
		*g = newGrouping(a.node.Fields, a.node.Combiner.Init.Out[0].Type)
	}
	return *g
}

func (a *aggregate) push(in chunk) error {
	var values *tuple.Column
	if a.init == nil {
		values = in.columns[a.valueAt]
	} else {
		var err error
		if in, _, err = a.init.apply(in); in.rows == 0 {
			return err
		}
		values = a.init.call.Out[0]
	}
	g := a.groups()
	if g.bypassed {
		return a.bypass(in, values)
	}
	known := g.totals.Len()
	in.pick(a.key.columns, a.keyPlaces)
	a.ids = slices.Grow(a.ids[:0], in.rows)[:in.rows]
	size, bad, err := g.assign(&a.key, a.ids)
	if err != nil {
		return a.node.failed(in.placeOf(bad), err)
	}
	bad, err = a.merger.merge(a.worker.ctx, values, a.ids, g.totals, known)
	if size += a.merger.call.Grew; size > 0 {
		a.worker.memory.bytes.Add(int64(size))
	}
	if g.rows, g.size = g.rows+in.rows, g.size+size; err == nil {
		return a.spillIfFull(g)
	}
	place := in.placeOf(bad)
	if bad >= 0 && len(a.key.columns) > 0 {
		key, _ := tuple.AppendKey(nil, a.key.columns, bad) // It has been a key before.
		if place == "" {
			place = keyPlace(string(key))
		} else {
			err = fmt.Errorf("%s: %w", keyPlace(string(key)), err)
		}
	}
	return a.node.failed(place, err)
}

func keyPlace(key string) string { return fmt.Sprintf("key %.200q", key) }

func (a *aggregate) finish() error {
	g := a.groups()
	if g.totals.Len() == 0 && a.node.emitsIfEmpty(a.worker.partition) {
		if g.totals.AppendZeros(1); !a.node.Combiner.ZeroIfEmpty {
			g.totals.SetNull(0)
		}
	}
	switch {
	case a.node.handsOver():
		return nil
	case g.totals.Len() >= trialKeys && finalOf(a.node) != nil:
		return a.emit(g, a.earlyMerge(), 2*spouts.ChunkRows)
	}
	return a.emit(g, a.next, 2*spouts.ChunkRows)
}

// handsOver reports whether the node is an aggregate whose rows go to a state alone. That stage then reads them from
// its tables, and no lane holds a copy.
func (n *node) handsOver() bool {
	return n.Op == plan.Aggregate && len(n.outputs) == 1 && n.outputs[0].Op == plan.Persist && n.outputs[0].stage != n.stage
}

// handOver runs in the state's stage. Each chunk may cost a round trip to the store, so they are large.
func (a *aggregate) handOver(to step) error { return a.emit(a.groups(), to, ledger.MaxKeys) }

func (a *aggregate) emit(g *grouping, next step, chunkRows int) error {
	for first := 0; first < g.totals.Len(); first += len(a.ids) {
		if err := a.worker.ctx.Err(); err != nil {
			return err
		}
		a.ids = a.ids[:0]
		for id := first; id < min(first+chunkRows, g.totals.Len()); id++ {
			a.ids = append(a.ids, int32(id))
		}
		for i, column := range a.out {
			column.Reset()
			if field := a.node.Fields.Index(a.node.Schema[i].Name); field >= 0 {
				g.appendKey(column, field, a.key.bare, a.ids)
			} else {
				column.Gather(g.totals, a.ids)
			}
		}
		if err := next.push(chunk{rows: len(a.ids), columns: a.out}); err != nil {
			return err
		}
	}
	return nil
}

// A merger calls a combiner's merger, which it makes at first use.
type merger struct {
	make func() ops.Merger
	run  ops.Merger
	call ops.Merge
}

// merge returns the row at fault with any error.
func (m *merger) merge(ctx context.Context, values *tuple.Column, groups []int32, totals *tuple.Column, known int) (bad int, err error) {
	m.call = ops.Merge{Values: values, Groups: groups, Totals: totals, Known: known, Row: -1}
	defer func() { bad = m.call.Row }()
	defer catch(&err)
	if m.run == nil {
		m.run = m.make()
	}
	return 0, m.run(ctx, &m.call)
}
