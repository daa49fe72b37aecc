package exec

import (
	"context"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/plan"
	"github.com/gotrident/go-trident/tuple"
)

// A chunk is some rows on their way from one step to the next. Its columns are the sender's, and last for the call.
type chunk struct {
	rows    int
	columns []*tuple.Column
	// place says where a row came from. It is nil after an exchange.
	place func(row int) string
}

func (c chunk) placeOf(row int) string {
	if c.place == nil || row < 0 || row >= c.rows {
		return ""
	}
	return c.place(row)
}

// pick fills dst with some of the chunk's columns.
func (c chunk) pick(dst []*tuple.Column, places []int) {
	for i, at := range places {
		dst[i] = c.columns[at]
	}
}

// A step is a node as one worker runs it. It gets no empty chunk.
type step interface {
	push(c chunk) error
}

// A finisher is a step that holds rows back until its partition of the batch is complete.
type finisher interface {
	finish() error
}

// A fanout is the steps after a node.
type fanout []step

func (f fanout) push(c chunk) error {
	for _, next := range f {
		if err := next.push(c); err != nil {
			return err
		}
	}
	return nil
}

// A worker runs one task at a time. Its steps hold kernels and buffers, and nothing of a batch from task to task.
type worker struct {
	steps  []step         // by node, made at first use
	ledger *ledger.Ledger // only for the worker of the serial stages
	query  *query         // only for a worker that answers DRPC

	// The task at hand.
	ctx       context.Context
	memory    *memory
	partition int
	emitted   int64
}

func newWorker(p *program) *worker { return &worker{steps: make([]step, len(p.nodes))} }

func (w *worker) step(n *node) step {
	if w.steps[n.index] != nil {
		return w.steps[n.index]
	}
	var next fanout
	for _, out := range n.outputs {
		if out.stage == n.stage {
			next = append(next, w.step(out))
		} else {
			next = append(next, newExchange(w, n, out))
		}
	}
	if w.query != nil && len(next) == 0 {
		next = fanout{&w.query.reply}
	}
	var s step
	switch n.Op {
	case plan.Source:
		s = newSource(w, n, next)
	case plan.Request:
		s = newProjection([]int{0}[:len(n.Schema)], next)
	case plan.Project, plan.Shuffle:
		s = newProjection(n.places(n.Schema), next)
	case plan.Each, plan.Query:
		s = newFunction(w, n, next)
	case plan.Aggregate:
		s = newAggregate(w, n, next)
	case plan.Persist:
		s = newPersist(w, n)
	case plan.Bolt:
		s = newBolt(w, n, next)
	}
	w.steps[n.index] = s
	return s
}

// runStage takes a partition's rows through a stage, and then what its steps have held back.
func (w *worker) runStage(ctx context.Context, m *memory, s *stage, partition int) (err error) {
	defer func() { err = s.nodes[0].failed("", err) }()
	defer catch(&err)
	w.ctx, w.memory, w.partition = ctx, m, partition
	first := w.step(s.nodes[0])
	for block := range m.blocks(s, partition) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := first.push(chunk{rows: block.rows, columns: block.columns}); err != nil {
			return err
		}
	}
	for _, n := range s.nodes {
		if f, ok := w.steps[n.index].(finisher); ok {
			if err := f.finish(); err != nil {
				return err
			}
		}
	}
	return nil
}

// A projection passes on some of the columns.
type projection struct {
	places  []int
	columns []*tuple.Column
	next    fanout
}

func newProjection(places []int, next fanout) *projection {
	return &projection{places, make([]*tuple.Column, len(places)), next}
}

func (p *projection) push(c chunk) error {
	c.pick(p.columns, p.places)
	return p.next.push(chunk{c.rows, p.columns, c.place})
}
