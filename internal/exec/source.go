package exec

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A source is the step that a spout's pieces emit into.
type source struct {
	*projection
	worker       *worker
	node         *node
	emitter      spouts.Emitter
	wanted       tuple.Schema
	recordFields tuple.Schema
	place        func(row int) string // of the chunk at hand
	tracer       func(row int) whence
	// err is the first failure downstream, kept in case the spout drops it.
	err error
}

func newSource(w *worker, n *node, wanted, record tuple.Schema, next fanout) *source {
	fields := n.Spout.Info().Fields
	s := &source{worker: w, node: n, wanted: wanted, recordFields: record, emitter: spouts.Emitter{Columns: make([]*tuple.Column, len(fields))}}
	places := make([]int, len(wanted))
	for i, field := range wanted {
		places[i] = fields.Index(field.Name)
		s.emitter.Columns[places[i]] = tuple.NewColumn(field.Type)
	}
	s.projection, s.emitter.Flush, s.tracer = newProjection(places, next), s.flush, s.trace
	return s
}

// emit takes one piece through its stream's first stage.
func (w *worker) emit(ctx context.Context, m *memory, partition int, n *node, piece spouts.Piece) (err error) {
	defer func() { err = n.failed("", err) }()
	defer catch(&err)
	w.ctx, w.memory, w.partition = ctx, m, partition
	s := w.step(n).(*source)
	s.reset()
	s.emitter.Attempt, s.err = m.attempt, nil
	if err = piece.Emit(ctx, &s.emitter); s.err != nil {
		return s.err
	}
	if err == nil {
		err = s.check(0)
	}
	return err
}

func (s *source) flush(rows int, place func(row int) string) error {
	if s.err == nil {
		s.err = s.check(rows)
	}
	if s.err == nil {
		s.err = s.worker.ctx.Err()
	}
	if s.err == nil && rows > 0 {
		s.worker.emitted += int64(rows)
		s.place = place
		s.err = s.push(chunk{rows: rows, columns: s.emitter.Columns, trace: s.tracer})
	}
	s.reset()
	return s.err
}

func (s *source) trace(row int) whence {
	from := whence{stream: s.node.Name}
	if s.place != nil {
		from.place = s.place(row)
	}
	if s.worker.letters {
		from.record = s.record(row)
	}
	return from
}

// record gives a row as [plan.Node.RecordFields] says. The fields are the spout's first.
func (s *source) record(row int) []byte {
	if len(s.recordFields) == 1 && plan.IsText(s.recordFields[0].Type) {
		switch column := s.emitter.Columns[0]; {
		case column.IsNull(row):
			return nil
		case column.Type().Kind() == reflect.String:
			return append([]byte{}, tuple.Values[string](column)[row]...)
		default:
			return append([]byte{}, tuple.Values[[]byte](column)[row]...)
		}
	}
	object := map[string]json.RawMessage{}
	for i, field := range s.recordFields {
		if column := s.emitter.Columns[i]; column.IsNull(row) {
			object[field.Name] = json.RawMessage("null")
		} else if data, err := json.Marshal(column.Value(row).Addr().Interface()); err == nil {
			object[field.Name] = data
		} else {
			object[field.Name] = mustJSON(fmt.Sprint(column.Value(row)))
		}
	}
	return mustJSON(object)
}

func (s *source) check(rows int) error {
	for i, at := range s.places {
		if n := s.emitter.Columns[at].Len(); n != rows {
			return fmt.Errorf("the spout wrote %d rows of %q, but flushed %d", n, s.wanted[i].Name, rows)
		}
	}
	return nil
}

func (s *source) reset() {
	for _, at := range s.places {
		s.emitter.Columns[at].Reset()
	}
}
