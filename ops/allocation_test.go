package ops_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
)

func TestNoAllocationPerRow(t *testing.T) {
	const chunk = 1024
	texts, numbers := single("the cat sat on the mat", "é à", ""), single[int64](1, 2, 3)
	twice := []int{1, 2}
	for _, test := range []struct {
		fn     ops.Function
		in     rows
		pruned []string
		// perChunk is for the copy of a column that pointers point into, which the function may keep.
		perChunk float64
	}{
		{fn: ops.Split("text", "word"), in: texts},
		{fn: ops.Split("text", "word"), in: texts, pruned: []string{"word"}},
		{fn: ops.Map("text", "trimmed", strings.TrimSpace), in: texts},
		{fn: ops.TryMap("n", "m", func(n int64) (int64, error) { return n, nil }), in: numbers},
		{fn: ops.Func(func(n number) (priced, error) { return priced{Total: n.N}, nil }), in: numbers},
		{fn: ops.Func(price), in: orderLines(), perChunk: 2},
		{fn: ops.FuncContext(func(_ context.Context, n number) (number, error) { return n, nil }), in: numbers},
		{fn: ops.FlatMap("n", "m", func(int64) []int { return twice }), in: numbers},
		{fn: ops.FlatFunc(func(_ context.Context, n number, emit func(number)) error { emit(n); emit(n); return nil }), in: numbers},
		{fn: ops.Filter("n", func(n int64) bool { return n > 1 }), in: numbers},
		{fn: ops.FilterFunc(func(n number) (bool, error) { return n.N > 1, nil }), in: numbers},
		{fn: ops.FilterNull(wordField), in: single[any]("a", nil)},
		{fn: ops.PerWorker(func() ops.Function { return ops.Split("text", "word") }), in: texts},
		{fn: ops.MapGet(wordField, countField).Function, in: texts},
	} {
		w := newWorker(t, test.fn, test.pruned...)
		w.call.State = &countState{counts: map[string]int64{"": 1}}
		err := w.run(slices.Repeat(test.in, chunk))
		if got := testing.AllocsPerRun(5, func() { err = w.again() }); got > test.perChunk || err != nil {
			t.Errorf("%s allocates %v times for %d rows: %v", declaration(test.fn), got, w.call.Rows, err)
		}
	}

	for _, combiner := range []ops.Combiner{
		ops.Count("count"),
		ops.Sum[int64]("n", "sum"),
		ops.Combine("n", "most", func(n int64) int64 { return n }, func(a, b int64) int64 { return max(a, b) }),
		ops.CombineFunc("total", func(n number) (number, error) { return n, nil }, func(a, b number) (number, error) { return number{a.N + b.N}, nil }),
	} {
		g := newGrouper(t, combiner)
		wantSame(t, "the error", nil, g.add(slices.Repeat(numbers, chunk), slices.Repeat([]int32{0, 1, 1}, chunk)...))
		g.merge.Known = 2
		if got := testing.AllocsPerRun(5, func() {
			if g.again() != nil || g.merger(t.Context(), &g.merge) != nil {
				t.Error("a chunk failed")
			}
		}); got > 0 {
			t.Errorf("%s allocates %v times for %d rows", combiner.Init.Name, got, g.call.Rows)
		}
	}
}
