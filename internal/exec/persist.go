package exec

import (
	"fmt"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A persist is the step that merges a batch's totals into a state. It only stages the results, so a failure in any
// key leaves every stored value whole.
type persist struct {
	worker    *worker
	node      *node
	state     *state
	keyPlaces []int
	valueAt   int
	key       keyer
	merger    merger

	stored [][]byte
	// Each key that takes the batch has a row in totals: first those that have a value, and then the new ones.
	rows, fresh    []int32
	bases          [][]byte
	shares, totals *tuple.Column
	groups         counting
	value, entry   []byte
}

func newPersist(w *worker, n *node) *persist {
	return &persist{
		worker: w, node: n, state: n.state, keyPlaces: n.places(n.Fields), valueAt: n.places(n.Combiner.Init.Out)[0],
		key: newKeyer(n.Fields), merger: merger{combiner: n.Combiner},
		shares: tuple.NewColumn(n.state.value), totals: tuple.NewColumn(n.state.value),
	}
}

func (p *persist) push(in chunk) error {
	in.pick(p.key.columns, p.keyPlaces)
	keys, _, err := p.key.stored(in.rows, p.state.global)
	if err != nil {
		return p.node.failed("", err)
	}
	staging := p.worker.ledger.State(p.state.index)
	if p.stored, err = staging.Load(p.worker.ctx, p.stored[:0], keys); err != nil {
		return p.node.failed("", err)
	}
	if err := p.loadBases(keys); err != nil {
		return p.node.failed("", err)
	}

	known := len(p.rows)
	p.rows = append(p.rows, p.fresh...)
	p.totals.AppendZeros(len(p.fresh))
	p.shares.Reset()
	p.shares.Gather(in.columns[p.valueAt], p.rows)
	if bad, err := p.merger.merge(p.worker.ctx, p.shares, p.groups.upTo(len(p.rows)), p.totals, known); err != nil {
		return p.failed(keys, bad, err)
	}

	for i, row := range p.rows {
		if p.value, err = p.state.encode(p.value[:0], p.totals, i); err != nil {
			return p.failed(keys, i, fmt.Errorf("its new value cannot be stored: %w", err))
		}
		entry := states.Entry{TxID: p.worker.memory.attempt.TxID, Value: p.value}
		if i < known {
			entry.Previous = p.bases[i]
		}
		p.entry = p.state.kind.AppendEntry(p.entry[:0], entry)
		staging.Stage(keys[row], p.stored[row], p.entry)
	}
	return nil
}

// loadBases sorts the keys into rows and fresh, and decodes into totals what the former build on.
func (p *persist) loadBases(keys []string) error {
	p.rows, p.fresh, p.bases = p.rows[:0], p.fresh[:0], p.bases[:0]
	for row, stored := range p.stored {
		entry, err := p.state.kind.ParseEntry(stored)
		if err != nil {
			return ledger.BadValue(p.state.name, keys[row], err)
		}
		switch base, done, err := p.state.kind.Base(entry, p.worker.memory.attempt.TxID); {
		case err != nil:
			return ledger.BadValue(p.state.name, keys[row], err)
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
		if err := p.state.decode(base, p.totals, i); err != nil {
			return ledger.BadValue(p.state.name, keys[p.rows[i]], err)
		}
	}
	return nil
}

func (p *persist) failed(keys []string, i int, err error) error {
	if i < 0 {
		return p.node.failed("", err)
	}
	return p.node.failed(keyPlace(states.Key{Space: p.state.name, Name: keys[p.rows[i]]}.String()), err)
}
