package exec

import (
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// What one step may give in one DRPC call. The largest arguments have half as many words.
const (
	maxQueryRows = 1 << 20
	maxQueryText = 64 << 20
)

// meter readies the steps of a DRPC function for a call, each with a meter behind it.
func (w *worker) meter(stages []*stage) {
	for _, m := range w.query.meters {
		m.rows, m.text = 0, 0
	}
	if w.steps[stages[0].nodes[0].index] != nil {
		return
	}
	// Last first, so that each step finds the steps after it made.
	for _, s := range slices.Backward(stages) {
		for _, n := range slices.Backward(s.nodes) {
			m := &meter{worker: w, node: n, next: w.next(n)}
			w.query.meters = append(w.query.meters, m)
			made := w.newStep(n, fanout{m})
			if f, ok := made.(*function); ok && (n.Op == plan.Each || n.Op == plan.Query) && n.Function.Shape == ops.OneToMany {
				made = &slicer{next: f, meter: m}
			}
			w.steps[n.index] = made
		}
	}
}

// A meter ends a DRPC call whose rows multiply, before the next step holds them.
type meter struct {
	worker     *worker
	node       *node
	rows, text int
	next       fanout
}

func (m *meter) push(c chunk) error {
	m.rows += c.rows
	for _, column := range c.columns {
		m.text += textBytes(column, 0)
	}
	switch {
	case m.rows > maxQueryRows:
		return m.node.failed("", fmt.Errorf("it gives more than %d rows in one call; ask for less, or filter earlier", maxQueryRows))
	case m.text > maxQueryText:
		return m.node.failed("", fmt.Errorf("its rows hold more than %d MiB of text in one call; ask for less, or drop long fields earlier", maxQueryText>>20))
	}
	if err := m.worker.ctx.Err(); err != nil {
		return err
	}
	return m.next.push(c)
}

// A slicer gives a function that multiplies rows a few at a time, because the meter sees only what a kernel has
// finished. Slices grow while the function gives little, so that a state query after it keeps its large reads.
type slicer struct {
	next    *function
	meter   *meter
	columns []*tuple.Column
	all     counting
}

const (
	firstSlice = 16
	sliceRows  = 1 << 14 // what a slice should give
	sliceText  = 1 << 20 // what the function may read of a slice of several rows
)

func (s *slicer) push(c chunk) error {
	if c.rows == 1 {
		return s.next.push(c)
	}
	size := firstSlice
	if s.next.node.Op == plan.Query {
		size = 1 // One row may give a whole state.
	}
	for from := 0; from < c.rows; {
		size = min(size, c.rows-from)
		for s.load(c, from, size) > sliceText && size > 1 {
			size /= 2
		}
		before := s.meter.rows
		if err := s.next.push(chunk{rows: size, columns: s.columns}); err != nil {
			return err
		}
		from += size
		size = max(1, min(4*size, sliceRows, sliceRows*size/max(1, s.meter.rows-before)))
	}
	return nil
}

// load returns the bytes of text that the function will read.
func (s *slicer) load(c chunk, from, size int) (text int) {
	for i, column := range c.columns {
		if i == len(s.columns) {
			s.columns = append(s.columns, tuple.NewColumn(column.Type()))
		}
		s.columns[i].Reset()
		s.columns[i].Gather(column, s.all.upTo(from + size)[from:])
	}
	for _, at := range s.next.places {
		text += textBytes(s.columns[at], 0)
	}
	return text
}
