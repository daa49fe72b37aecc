package exec

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A letter is a record that was bad or late.
type letter struct {
	whence
	cause string
	late  bool
}

// skip takes note of a bad record that the job goes on without.
func (w *worker) skip(n *node, from whence, cause error) {
	m := w.memory
	if m.bad.Add(1) == 1 {
		m.firstBad = n.failed(from.place, cause)
	}
	if w.letters {
		m.addLetter(letter{whence: from, cause: fmt.Sprintf("%v: %v", n, cause)})
	}
}

func (m *memory) addLetter(l letter) {
	m.bytes.Add(int64(len(l.record) + len(l.place) + len(l.cause)))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letters = append(m.letters, l)
}

// deadLetters is the step that starts their stream.
type deadLetters struct {
	*projection
	worker *worker
	all    []*tuple.Column
}

func newDeadLetters(w *worker, n *node, next fanout) *deadLetters {
	all := tuple.SchemaOf(plan.DeadStream, plan.DeadPlace, plan.DeadRecord, plan.DeadError, plan.DeadLate)
	return &deadLetters{newProjection(placesIn(all, n.Schema), next), w, all.Columns()}
}

func (d *deadLetters) finish() error {
	for letters := range slices.Chunk(d.worker.memory.letters, spouts.ChunkRows) {
		for _, column := range d.all {
			column.Reset()
			column.AppendZeros(len(letters))
		}
		for row, l := range letters {
			tuple.Values[string](d.all[0])[row], tuple.Values[string](d.all[1])[row] = l.stream, l.place
			tuple.Values[string](d.all[3])[row], tuple.Values[bool](d.all[4])[row] = l.cause, l.late
			if tuple.Values[[]byte](d.all[2])[row] = l.record; l.record == nil {
				d.all[2].SetNull(row)
			}
		}
		if err := d.push(chunk{rows: len(letters), columns: d.all}); err != nil {
			return err
		}
	}
	return nil
}

// ErrTooManyBad is in the chain of the error for a share of bad records past the limit.
var ErrTooManyBad = errors.New("too many bad records")

// A share of bad records is of at least leastSample records, and fades once it is of more than mostSample.
const (
	leastSample = 1_000
	mostSample  = 100_000
)

// badRecords is the recent records of a run, and how many were bad.
type badRecords struct {
	records, bad float64
	unlogged     int64
	logged       time.Time
}

// with adds a batch, and fails if that makes the share too high.
func (r badRecords) with(b *batch, limit float64) (badRecords, error) {
	bad := b.memory.bad.Load()
	if r.records > mostSample {
		r.records, r.bad = mostSample, r.bad*mostSample/r.records
	}
	r.records, r.bad, r.unlogged = r.records+float64(b.records.Load()), r.bad+float64(bad), r.unlogged+bad
	if bad > 0 && limit < 1 && r.bad > limit*max(r.records, leastSample) {
		return r, fmt.Errorf("%w: %.0f of the last %.0f, past the share of %v. One of them: %w", ErrTooManyBad, r.bad, r.records, limit, b.memory.firstBad)
	}
	return r, nil
}

// logEvery spaces the warnings about skipped records.
const logEvery = 10 * time.Second

func (r *runner) logBadRecords(b *batch) {
	if b.memory.firstBad != nil && time.Since(r.bad.logged) >= logEvery {
		r.cfg.Logger.Warn("skipping bad records", "count", r.bad.unlogged, "example", b.memory.firstBad)
		r.bad.unlogged, r.bad.logged = 0, time.Now()
	}
}
