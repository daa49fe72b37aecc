package exec

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A query holds its rows in memory, so these bound them.
const (
	maxScanned = 1_000_000
	maxWindows = 100_000
)

// A lookup is a state as a StateQuery sees it: in a DRPC function as of the pinned txid, in a group's lane as last
// committed, and in any other stream with the batch's own writes. It is an [ops.State] and an [ops.WindowedState].
type lookup struct {
	*state
	worker *worker
	key    keyer
	found  [][]byte
}

func newLookup(w *worker, s *state) *lookup { return &lookup{state: s, worker: w} }

// fetch sets l.found to the keys' values in a state.
func (l *lookup) fetch(ctx context.Context, s *state, keys []string) (err error) {
	if q := l.worker.query; q != nil {
		l.found, err = s.reader.Get(ctx, &q.view, s.config.Shape, l.found[:0], keys)
		return err
	}
	if l.worker.program.lane != nil {
		return ledger.Restarting(ctx, func(int) (err error) {
			l.found, err = s.reader.Get(ctx, new(ledger.View), s.config.Shape, l.found[:0], keys)
			return err
		})
	}
	l.found = l.found[:0]
	for keys := range slices.Chunk(keys, ledger.MaxKeys) {
		if l.found, err = (&staging{state: s, worker: l.worker}).values(l.found, keys); err != nil {
			break
		}
	}
	return err
}

func (l *lookup) Get(ctx context.Context, key []*tuple.Column, rows int, values *tuple.Column) error {
	l.key.columns = key
	keys, _, err := l.key.stored(rows, l.global)
	if err == nil {
		err = l.fetch(ctx, l.state, keys)
	}
	if err != nil {
		return err
	}
	return l.decodeAll(values, keys, l.found)
}

func (l *lookup) Scan(ctx context.Context, key []*tuple.Column, values *tuple.Column) error {
	keys, err := l.list(ctx)
	if err == nil {
		err = l.fetch(ctx, l.state, keys)
	}
	if err != nil {
		return err
	}
	for i, value := range l.found {
		if value == nil {
			continue
		}
		if len(key) > 0 {
			if err := tuple.ParseKey(keys[i], key); err != nil {
				return ledger.BadValue(l.name, keys[i], err)
			}
		}
		if err := l.decodeAll(values, keys[i:], l.found[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// list gives every key that the query may see, and perhaps more.
func (l *lookup) list(ctx context.Context) (keys []string, err error) {
	store := l.config.Map.Store()
	if err := ledger.CanList(store); err != nil {
		return nil, ops.Reject(fmt.Errorf("state %q cannot be scanned: %w", l.name, err))
	}
	if l.worker.query == nil && l.worker.program.lane == nil {
		keys = l.worker.ledger.State(l.number).Staged()
	} else if err := l.fetch(ctx, l.state, []string{l.global}); err != nil { // It pins the txid, whose keys are then all there.
		return nil, err
	}
	for page, err := range ledger.List(ctx, store, l.config.Map.Space(len(l.config.Shape.Key) > 0)) {
		if err != nil {
			return nil, err
		}
		if keys = append(keys, page.Names...); len(keys) > maxScanned {
			return nil, fmt.Errorf("state %q has more than %d keys: scan it with a trident.Reader", l.name, maxScanned)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func (l *lookup) Windows(ctx context.Context, key []*tuple.Column, row int, from, to int64, starts, ends, values *tuple.Column) error {
	group, err := tuple.AppendKey(nil, key, row)
	if err != nil {
		return ops.Reject(err)
	}
	bounds, err := l.windowsIn(ctx, string(group), from, to)
	if err != nil {
		return err
	}
	keys := make([]string, len(bounds))
	for i, window := range bounds {
		keys[i] = windowKey(string(group), len(key), window[0])
	}
	if err := l.fetch(ctx, l.state, keys); err != nil {
		return err
	}
	for i, value := range l.found {
		if value == nil {
			continue
		}
		tuple.Extend[int64](starts, 1)[0], tuple.Extend[int64](ends, 1)[0] = bounds[i][0], bounds[i][1]
		if err := l.decodeAll(values, keys[i:], l.found[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// windowsIn gives the start and the end of each window that a group may have in a range.
func (l *lookup) windowsIn(ctx context.Context, group string, from, to int64) (bounds [][2]int64, err error) {
	if l.window == nil {
		return nil, fmt.Errorf("state %q has no windows", l.name)
	}
	from, to = max(from, -1<<60), min(to, 1<<60)
	if l.window.Gap == 0 {
		for start := l.window.Start(max(from, to) - 1); start >= from && start < to; start = l.window.Start(start - 1) {
			if bounds = append(bounds, [2]int64{start, l.window.End(start)}); len(bounds) > maxWindows {
				return nil, ops.Reject(fmt.Errorf("the range has more than %d windows: ask for a shorter one", maxWindows))
			}
		}
		slices.Reverse(bounds)
		return bounds, nil
	}
	if err := l.fetch(ctx, l.index, []string{listKey(group)}); err != nil || l.found[0] == nil {
		return nil, err
	}
	var list []session
	if err := json.Unmarshal(l.found[0], &list); err != nil {
		return nil, ledger.BadValue(l.index.name, listKey(group), err)
	}
	for _, s := range list {
		if s.Start >= from && s.Start < to {
			bounds = append(bounds, [2]int64{s.Start, s.Last + l.window.Gap})
		}
	}
	return bounds, nil
}
