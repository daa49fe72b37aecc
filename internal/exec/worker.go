package exec

import (
	"context"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/tuple"
)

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
	program *program
	letters bool           // the program keeps dead letters
	steps   []step         // by node, made at first use
	ledger  *ledger.Ledger // only for the worker of the serial stages
	query   *query         // only for a worker that answers DRPC

	// The task at hand.
	ctx       context.Context
	memory    *memory
	partition int
	emitted   int64
	sighting  *sighting
}

func newWorker(p *program) *worker {
	return &worker{program: p, letters: p.has(plan.DeadLetters), steps: make([]step, len(p.nodes))}
}

func (w *worker) step(n *node) step {
	if w.steps[n.index] == nil {
		w.steps[n.index] = w.newStep(n, w.next(n))
	}
	return w.steps[n.index]
}

// next is the steps after a node, other than its taps.
func (w *worker) next(n *node) (next fanout) {
	for _, out := range n.outputs {
		switch {
		case out.Op == plan.Tap:
		case out.stage == n.stage:
			next = append(next, w.step(out))
		default:
			next = append(next, newExchange(w, n, out))
		}
	}
	if w.query != nil && len(next) == 0 {
		return fanout{&w.query.reply}
	}
	return next
}

func (w *worker) taps(n *node, port plan.Port) (taps fanout) {
	for _, out := range n.outputs {
		if out.Op == plan.Tap && out.Port == port {
			taps = append(taps, w.step(out))
		}
	}
	return taps
}

func (w *worker) newStep(n *node, next fanout) step {
	switch n.Op {
	case plan.Source:
		return newSource(w, n, n.Schema, n.RecordFields(), next)
	case plan.Receive:
		return newSource(w, n, tuple.SchemaOf(groups.Message), nil, fanout{newReceive(w, n, next)})
	case plan.Send:
		return newSend(w, n)
	case plan.Request:
		return newProjection([]int{0}[:len(n.Schema)], next)
	case plan.DeadLetters:
		return newDeadLetters(w, n, next)
	case plan.Each, plan.Query:
		return newFunction(w, n, next)
	case plan.EventTime:
		return newEventTime(w, n, next)
	case plan.ProcessingTime:
		return newProcessingTime(w, n, next)
	case plan.Number:
		return newNumber(w, n, next)
	case plan.Dedupe:
		return newDedupe(w, n, next)
	case plan.Aggregate:
		return newAggregate(w, n, next)
	case plan.Join:
		return newJoin(w, n, next)
	case plan.Bolt:
		return newBolt(w, n, next)
	case plan.Publish:
		return newPublish(w, n)
	case plan.Persist:
		if n.Window != nil {
			return newWindows(w, n)
		}
		return newPersist(w, n)
	}
	return newProjection(n.places(n.Schema), next)
}

// runStage takes a partition's rows through a stage, and then what its steps have held back.
func (w *worker) runStage(ctx context.Context, m *memory, s *stage, partition int) (err error) {
	defer func() { err = s.nodes[0].failed("", err) }()
	defer catch(&err)
	w.ctx, w.memory, w.partition = ctx, m, partition
	first := w.step(s.nodes[0])
	if j, ok := first.(*join); ok {
		j.start()
	}
	for block := range m.blocks(s, partition) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := first.push(chunk{block.rows, block.columns, block.trace, block.side}); err != nil {
			return err
		}
	}
	if from := s.nodes[0].input; from != nil && from.handsOver() {
		if err := w.step(from).(*aggregate).handOver(first); err != nil {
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
	return p.next.push(chunk{rows: c.rows, columns: p.columns, trace: c.trace})
}
