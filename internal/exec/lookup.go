package exec

import (
	"context"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/tuple"
)

// A lookup is a state as a StateQuery sees it: in a DRPC function as of the pinned txid, and in a stream with the
// batch's own writes.
type lookup struct {
	worker *worker
	state  *state
	key    keyer
	found  [][]byte
}

func newLookup(w *worker, s *state) *lookup { return &lookup{worker: w, state: s} }

// Get implements [ops.State].
func (l *lookup) Get(ctx context.Context, key []*tuple.Column, rows int, values *tuple.Column) error {
	l.key.columns = key
	keys, _, err := l.key.stored(rows, l.state.global)
	if err != nil {
		return err
	}
	if q := l.worker.query; q != nil {
		l.found, err = l.state.reader.Get(ctx, &q.view, l.state.config.Shape, l.found[:0], keys)
	} else {
		err = l.loadStaged(ctx, keys)
	}
	if err != nil {
		return err
	}
	first := values.Len()
	values.AppendZeros(rows)
	for row, value := range l.found {
		if err := l.state.decode(value, values, first+row); err != nil {
			return ledger.BadValue(l.state.name, keys[row], err)
		}
	}
	return nil
}

// Scan implements [ops.State].
func (l *lookup) Scan(context.Context, []*tuple.Column, *tuple.Column) error { panic("TODO") }

func (l *lookup) loadStaged(ctx context.Context, keys []string) (err error) {
	if l.found, err = l.worker.ledger.State(l.state.index).Load(ctx, l.found[:0], keys); err != nil {
		return err
	}
	for row, stored := range l.found {
		entry, err := l.state.kind.ParseEntry(stored)
		if err != nil {
			return ledger.BadValue(l.state.name, keys[row], err)
		}
		l.found[row] = entry.Value
	}
	return nil
}
