package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/gotrident/go-trident/tuple"
)

// FirstN keeps the n rows that compare puts first, each as the struct Row, and breaks ties as [MinBy] does. With a nil
// compare it keeps any n. Aggregate gives a row for each, in order, and a state keeps them as a []Row.
func FirstN[Row any](n int, out tuple.Field[Row], compare func(a, b Row) int) Combiner {
	init := singletons("FirstN", tuple.Field[[]Row](out))
	if n < 1 {
		init.Err = errors.Join(init.Err, fmt.Errorf("it would keep %d rows: ask for at least 1", n))
	}
	order, size := untied(func(a, b *Row) int { return compare(*a, *b) }), sizer[Row]()
	placeOf := func(row *Row, kept []Row) int {
		if compare == nil || len(kept) == 0 || order(row, &kept[len(kept)-1]) >= 0 {
			return len(kept)
		}
		return sort.Search(len(kept), func(i int) bool { return order(row, &kept[i]) < 0 })
	}
	merger := func(_ context.Context, m *Merge) error {
		values, totals := tuple.Values[[]Row](m.Values), tuple.Values[[]Row](m.Totals)
		for i, group := range m.Groups {
			m.Row = i
			kept := totals[group][:min(n, len(totals[group]))] // A state may hold more, from when n was greater.
			for j := range values[i] {
				row := &values[i][j]
				at := placeOf(row, kept)
				if at >= n {
					break // The value's other rows come later still.
				}
				if len(kept) < n {
					m.Grew += size(row)
				}
				kept = slices.Insert(kept[:min(len(kept), n-1)], at, *row)
			}
			totals[group] = kept
		}
		return nil
	}
	complete := completing(init, tuple.BindField(out), func(rows *[]Row, emit func(Row)) error {
		for _, row := range orNone(rows) {
			emit(row)
		}
		return nil
	})
	return Combiner{Init: init, NewMerger: func() Merger { return merger }, ZeroIfEmpty: true, Complete: complete}
}
