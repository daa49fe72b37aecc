package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/tuple"
)

// A persist is the step that merges a batch's totals into a state. It only stages the results, so a failure in any
// key leaves every stored value whole.
type persist struct {
	staging
	node      *node
	keyPlaces []int
	valueAt   int
	key       keyer
	merger    merger
	// out has the columns of the node's schema, for its taps.
	out               []*tuple.Column
	newValues, closed fanout

	// Each key that takes the batch has a row in totals: first those that have a value, and then the new ones.
	rows, fresh     []int32
	bases           [][]byte
	shares, totals  *tuple.Column
	groups          counting
	encoded, loaded []byte
}

func newPersist(w *worker, n *node) *persist {
	p := &persist{
		staging: staging{state: n.state, worker: w}, node: n, keyPlaces: n.places(n.Fields), valueAt: n.places(n.Combiner.Init.Out)[0],
		key: newKeyer(n.Fields), merger: merger{make: n.Combiner.NewMerger},
		out: n.Schema.Columns(), newValues: w.taps(n, plan.NewValues), closed: w.taps(n, plan.Closed),
		shares: tuple.NewColumn(n.Combiner.Init.Out[0].Type), totals: tuple.NewColumn(n.state.value),
	}
	if fold := n.Combiner.Fold; fold != nil {
		p.merger.make = fold.NewMerger
	}
	return p
}

func (p *persist) push(in chunk) error {
	if _, err := p.update(in); err != nil {
		return p.node.failed("", err)
	}
	return p.emitNewValues()
}

// update returns the chunk's keys.
func (p *persist) update(in chunk) ([]string, error) {
	in.pick(p.key.columns, p.keyPlaces)
	keys, _, err := p.key.stored(in.rows, p.global)
	if err == nil {
		err = p.loadBases(keys)
	}
	if err != nil {
		return nil, err
	}

	known := len(p.rows)
	p.rows = append(p.rows, p.fresh...)
	p.totals.AppendZeros(len(p.fresh))
	p.shares.Reset()
	p.shares.Gather(in.columns[p.valueAt], p.rows)
	if bad, err := p.merger.merge(p.worker.ctx, p.shares, p.groups.upTo(len(p.rows)), p.totals, known); err != nil {
		if bad >= 0 {
			err = p.node.failed(p.place(keys[p.rows[bad]]), err)
		}
		return nil, err
	}

	for i, row := range p.rows {
		var previous []byte
		if i < known {
			previous = p.bases[i]
		}
		if err := p.putTotal(keys[row], p.stored[row], previous, i); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// An undo takes a key whose value was null for a new one, and would delete it from under the index.
var errNullWindow = errors.New("it is null, which a window's value cannot be: give an empty value, or filter such rows out")

func (p *persist) putTotal(key string, stored, previous []byte, total int) (err error) {
	if p.encoded, err = p.encode(p.encoded[:0], p.totals, total); err == nil && p.window != nil && string(p.encoded) == "null" {
		err = errNullWindow
	}
	if err != nil {
		return p.node.failed(p.place(key), fmt.Errorf("its new value cannot be stored: %w", err))
	}
	p.put(key, stored, previous, p.encoded)
	return nil
}

// loadBases sorts the keys into rows and fresh, and decodes into totals what the former build on.
func (p *persist) loadBases(keys []string) error {
	if err := p.load(keys); err != nil {
		return err
	}
	p.gatherStored()
	p.rows, p.fresh, p.bases = p.rows[:0], p.fresh[:0], p.bases[:0]
	for row, stored := range p.stored {
		entry, err := p.kind.ParseEntry(stored)
		if err != nil {
			return ledger.BadValue(p.name, keys[row], err)
		}
		switch base, done, err := p.kind.Base(entry, p.worker.memory.attempt.TxID); {
		case err != nil:
			return ledger.BadValue(p.name, keys[row], err)
		case done:
		case base == nil:
			p.fresh = append(p.fresh, int32(row))
		default:
			p.rows, p.bases = append(p.rows, int32(row)), append(p.bases, base)
		}
	}
	p.totals.Reset()
	p.totals.AppendZeros(len(p.rows))
	for i, base := range p.bases {
		if err := p.decode(base, p.totals, i); err != nil {
			return ledger.BadValue(p.name, keys[p.rows[i]], err)
		}
	}
	return nil
}

// gatherStored copies the loaded entries together. They lie all over the cache, and only in a loop this short does the
// CPU overlap the misses.
func (p *persist) gatherStored() {
	p.loaded = slices.Grow(p.loaded[:0], totalLen(p.stored))
	for row, stored := range p.stored {
		if len(stored) > 0 {
			p.loaded = append(p.loaded, stored...)
			p.stored[row] = p.loaded[len(p.loaded)-len(stored) : len(p.loaded) : len(p.loaded)]
		}
	}
}

// emitNewValues sends on the results of the last update.
func (p *persist) emitNewValues() error {
	if len(p.newValues) == 0 || len(p.rows) == 0 {
		return nil
	}
	p.resetOut()
	for i, column := range p.key.columns {
		p.out[i].Gather(column, p.rows)
	}
	keys := len(p.key.columns)
	p.out[keys].Gather(p.totals, p.groups.upTo(len(p.rows)))
	if p.window != nil {
		ends := tuple.Extend[int64](p.out[keys+1], len(p.rows))
		for i, start := range tuple.Values[int64](p.out[keys-1]) {
			ends[i] = p.window.End(start)
		}
	}
	return p.newValues.push(chunk{rows: len(p.rows), columns: p.out})
}

func (p *persist) resetOut() {
	for _, column := range p.out {
		column.Reset()
	}
}
