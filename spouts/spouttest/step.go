package spouttest

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A step is a piece, and what came of it.
type step struct {
	spouts.Piece
	endWas string
	after  spouts.Positions

	rows            int
	records, places []string
	lent            []string // the records, in the spout's own memory
}

// emit emits and releases a piece. onFlush, if not nil, runs before each chunk is looked at, and its error is Flush's.
func (s *session) emit(p *step, onFlush func() error) error {
	if p.Emit == nil {
		return p.release()
	}
	columns := s.info.Fields.Columns()
	for i := range columns {
		if s.reading.pruned != nil && s.reading.pruned(i) {
			columns[i] = nil
		}
	}
	var breach error
	out := &spouts.Emitter{Attempt: spouts.Attempt{TxID: 1}, Columns: slices.Clone(columns)}
	out.Flush = func(rows int, place func(int) string) (err error) {
		if onFlush != nil {
			err = onFlush()
		}
		if breach == nil {
			breach = s.collect(p, columns, rows, place)
		}
		for _, column := range columns {
			if column != nil {
				column.Reset()
			}
		}
		return err
	}
	if err := errors.Join(awaitErr("Emit", func() error { return p.Emit(s.ctx, out) }), p.release()); err != nil {
		return err
	}
	if uncounted := p.Records == 0 && p.Cut != spouts.MayCut; p.rows > p.Records && !uncounted {
		return broken("a piece said that it had at most %d records, and emitted %d", p.Records, p.rows)
	}
	return breach
}

func (s *session) collect(p *step, columns []*tuple.Column, rows int, place func(int) string) error {
	for i, column := range columns {
		switch spec := s.info.Fields[i]; {
		case column == nil:
		case column.Len() != rows:
			return broken("Flush was told of %d rows, but the column %q has %d", rows, spec.Name, column.Len())
		case !spec.Nullable && column.FirstNull() >= 0:
			return broken("the field %q is not nullable, but has a null", spec.Name)
		}
	}
	if place == nil {
		return broken("Flush was given no function for places")
	}
	p.rows += rows
	for row := range rows {
		p.places = append(p.places, place(row))
		if column := columns[s.field]; column != nil {
			record := textAt(column, row)
			p.records, p.lent = append(p.records, strings.Clone(record)), append(p.lent, record)
		}
	}
	return nil
}

// textAt does not copy, so that a later write to the spout's buffer shows.
func textAt(column *tuple.Column, row int) string {
	switch {
	case column.IsNull(row):
		return "<null>"
	case column.Type().Kind() == reflect.String:
		return tuple.Values[string](column)[row]
	}
	value := tuple.Values[[]byte](column)[row]
	return unsafe.String(unsafe.SliceData(value), len(value))
}

func (p *step) release() error {
	return awaitErr("Release", func() error {
		if p.Release != nil {
			p.Release()
		}
		return nil
	})
}

func recordsOf(steps []*step) []string {
	var records []string
	for _, p := range steps {
		records = append(records, p.records...)
	}
	return records
}

// cutsOf lists each n for which a batch may end after steps[:n], starting with 0.
func cutsOf(steps []*step) []int {
	cuts := []int{0}
	for i, p := range steps {
		if p.Cut != spouts.NoCut {
			cuts = append(cuts, i+1)
		}
	}
	return cuts
}

// sameRecords ignores order.
func sameRecords(got, want []string) error {
	extra, missing := without(got, want), without(want, got)
	switch {
	case len(extra) > 0:
		return broken("got records that are repeated or do not belong, such as %q", extra[0])
	case len(missing) > 0:
		return broken("%d of %d records are missing, such as %q", len(missing), len(want), missing[0])
	}
	return nil
}

// without takes one of records away for each of others.
func without(records, others []string) []string {
	times := map[string]int{}
	for _, record := range others {
		times[record]++
	}
	return slices.DeleteFunc(slices.Clone(records), func(record string) bool {
		times[record]--
		return times[record] >= 0
	})
}
