package exec

import (
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// With many keys, a partial aggregate reduces little, and every worker would hold a copy of most of them. So its table
// is kept small: it spills into the final aggregate's tables, which hold each key of the batch once.
const (
	maxPartialKeys = 60_000
	// A table with trialKeys keys and hardly more rows is not worth filling.
	trialKeys = 16_384
)

// finalOf is the final aggregate that gets a partial one's rows by key and within the batch, or nil.
func finalOf(partial *node) *node {
	if partial.Part != plan.Partial || len(partial.outputs) != 1 {
		return nil
	}
	shuffle := partial.outputs[0]
	if shuffle.Op != plan.Shuffle || shuffle.Routing != plan.ByKey || shuffle.stage != partial.stage || len(shuffle.outputs) != 1 {
		return nil
	}
	if final := shuffle.outputs[0]; final.Op == plan.Aggregate && final.Part == plan.Final && final.stage != shuffle.stage {
		return final
	}
	return nil
}

func (a *aggregate) spillIfFull(g *grouping) error {
	keys := g.totals.Len()
	if keys < trialKeys || keys < maxPartialKeys && g.rows > keys+keys/8 || finalOf(a.node) == nil {
		return nil
	}
	if err := a.emit(g, a.earlyMerge(), 2*spouts.ChunkRows); err != nil {
		return err
	}
	a.worker.memory.bytes.Add(-int64(g.size))
	poor := g.rows < 2*keys
	g.reset()
	g.bypassed = poor
	return nil
}

// bypass sends each row on as a group of its own.
func (a *aggregate) bypass(in chunk, values *tuple.Column) error {
	e := a.earlyMerge()
	for i, field := range a.node.Schema {
		if e.passed[i] = values; a.node.Fields.Index(field.Name) >= 0 {
			e.passed[i] = in.columns[a.keyPlaces[a.node.Fields.Index(field.Name)]]
		}
	}
	return e.push(chunk{rows: in.rows, columns: e.passed, trace: in.trace})
}

// An earlyMerge is the step that takes a partial aggregate's rows through the shuffle and into the final tables.
type earlyMerge struct {
	shuffle  *projection
	exchange *exchange
	final    *aggregate
	passed   []*tuple.Column // the partial aggregate's fields
	share    []*tuple.Column // one partition's rows of the shuffle's
	trace    func(row int) whence

	// The share at hand.
	from chunk
	rows []int32
	err  error
}

func (a *aggregate) earlyMerge() *earlyMerge {
	if a.early == nil {
		shuffle, final := a.node.outputs[0], finalOf(a.node)
		e := &earlyMerge{
			exchange: newExchange(a.worker, shuffle, final), final: newAggregate(a.worker, final, nil),
			passed: make([]*tuple.Column, len(a.node.Schema)), share: shuffle.Schema.Columns(),
		}
		e.shuffle, e.exchange.early = newProjection(shuffle.places(shuffle.Schema), fanout{e.exchange}), e
		e.trace = func(row int) whence { return e.from.whence(int(e.rows[row])) }
		a.early = e
	}
	return a.early
}

func (e *earlyMerge) push(c chunk) error {
	e.err = nil
	if err := e.shuffle.push(c); err != nil {
		return err
	}
	return e.err
}

// merge is for the exchange, which has chosen the rows of one partition.
func (e *earlyMerge) merge(c chunk, partition int, rows []int32) {
	if e.err != nil || len(rows) == 0 {
		return
	}
	for i, column := range e.share {
		column.Reset()
		column.Gather(c.columns[i], rows)
	}
	w := e.final.worker
	lock, own := &w.memory.early[e.final.node.index][partition], w.partition
	lock.Lock()
	defer func() {
		w.partition = own
		lock.Unlock()
	}()
	w.partition, e.from, e.rows = partition, c, rows
	w.memory.merged[e.exchange.from.index].Add(int64(len(rows)))
	totals := e.final.groups().totals
	known := totals.Len()
	if e.err = e.final.push(chunk{rows: len(rows), columns: e.share, trace: e.trace}); e.final.node.handsOver() {
		w.memory.stateRows.Add(int64(len(rows)))
		w.memory.stateKeys.Add(int64(totals.Len() - known))
	}
}
