package ops_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A grouper runs a combiner over chunks, as the engine does.
type grouper struct {
	*worker
	merger ops.Merger
	merge  ops.Merge
}

func newGrouper(t *testing.T, c ops.Combiner) *grouper {
	t.Helper()
	w := newWorker(t, c.Init)
	return &grouper{w, c.NewMerger(), ops.Merge{Values: w.call.Out[0], Totals: c.Init.Out.Columns()[0]}}
}

func (g *grouper) add(in rows, groups ...int32) error {
	if err := g.run(in); err != nil {
		return err
	}
	m := &g.merge
	m.Groups, m.Known, m.Row = groups, m.Totals.Len(), -1
	m.Totals.AppendZeros(max(0, int(slices.Max(groups))+1-m.Known))
	return g.merger(g.t.Context(), m)
}

func totalsOf[V any](g *grouper) []V { return tuple.Values[V](g.merge.Totals) }

func TestCombinersAgreeWithPlainLoops(t *testing.T) {
	type spread struct{ Least, Most int64 }
	random := rand.New(rand.NewPCG(1, 2))
	count, sum := newGrouper(t, ops.Count("count")), newGrouper(t, ops.Sum[int64]("n", "sum"))
	// All values are positive, so a least of zero shows that a new group's zero was merged in.
	least := newGrouper(t, ops.Combine("n", "least", func(n int64) int64 { return n }, func(a, b int64) int64 { return min(a, b) }))
	spreads := newGrouper(t, ops.CombineFunc("spread",
		func(n number) (spread, error) { return spread{n.N, n.N}, nil },
		func(a, b spread) (spread, error) { return spread{min(a.Least, b.Least), max(a.Most, b.Most)}, nil }))

	var byGroup [][]int64
	for range 50 {
		var in rows
		var groups []int32
		for range 1 + random.IntN(40) {
			group, n := random.IntN(len(byGroup)+1), 1<<53+random.Int64N(1000)
			if group == len(byGroup) {
				byGroup = append(byGroup, nil)
			}
			in, groups, byGroup[group] = append(in, []any{n}), append(groups, int32(group)), append(byGroup[group], n)
		}
		for _, g := range []*grouper{count, sum, least, spreads} {
			wantSame(t, "the error", nil, g.add(in, groups...))
		}
	}
	for group, values := range byGroup {
		var total int64
		for _, n := range values {
			total += n
		}
		wantSame(t, "count, sum, least and spread",
			[]any{int64(len(values)), total, slices.Min(values), spread{slices.Min(values), slices.Max(values)}},
			[]any{totalsOf[int64](count)[group], totalsOf[int64](sum)[group], totalsOf[int64](least)[group], totalsOf[spread](spreads)[group]})
	}
}

func TestOnlyCountAndSumAreZeroForNoRows(t *testing.T) {
	first := ops.Combine("a", "b", strings.ToLower, func(a, b string) string { return min(a, b) })
	wantSame(t, "ZeroIfEmpty", []bool{true, true, false}, []bool{ops.Count("n").ZeroIfEmpty, ops.Sum[int]("n", "m").ZeroIfEmpty, first.ZeroIfEmpty})
}

func TestMergeMayChangeItsFirstArgument(t *testing.T) {
	g := newGrouper(t, ops.Combine("word", "words", func(word string) []string { return []string{word} },
		func(a, b []string) []string { a = append(a, b...); slices.Sort(a); return a }))
	wantSame(t, "errors", nil, errors.Join(g.add(single("c", "x", "b"), 0, 1, 0), g.add(single("y", "a"), 2, 0)))
	wantSame(t, "totals", [][]string{{"a", "b", "c"}, {"x"}, {"y"}}, totalsOf[[]string](g))
}

func TestMergeErrorBlamesItsRow(t *testing.T) {
	cause := errors.New("two currencies")
	g := newGrouper(t, ops.CombineFunc("m", func(n number) (int64, error) { return n.N, nil }, func(int64, int64) (int64, error) { return 0, cause }))
	if err := g.add(single[int64](1, 1, 1, 1), 0, 1, 0, 2); !errors.Is(err, cause) || g.merge.Row != 2 {
		t.Errorf("got %v at row %d", err, g.merge.Row)
	}
}

// wantSum checks a + b, which is an overflow that leaves the total alone unless it fits.
func wantSum[N ops.Number](t *testing.T, g *grouper, a, b N, fits bool) {
	t.Helper()
	g.merge.Totals.Reset()
	err := g.add(single(a, b), 0, 0)
	if total := totalsOf[N](g)[0]; fits && (err != nil || total != a+b) || !fits && (!errors.Is(err, ops.ErrOverflow) || total != a || g.merge.Row != 1) {
		t.Fatalf("%v + %v as %T gave %v, %v at row %d; it fits: %v", a, b, a, total, err, g.merge.Row, fits)
	}
}

func TestSumOfEveryPairOfBytes(t *testing.T) {
	signed, unsigned := newGrouper(t, ops.Sum[int8]("n", "sum")), newGrouper(t, ops.Sum[uint8]("n", "sum"))
	for a := range 256 {
		for b := range 256 {
			wantSum(t, unsigned, uint8(a), uint8(b), a+b <= math.MaxUint8)
			wantSum(t, signed, int8(a-128), int8(b-128), a+b-256 >= math.MinInt8 && a+b-256 <= math.MaxInt8)
		}
	}
}

func TestSumAtTheEdges(t *testing.T) {
	type cents int64
	signed, unsigned := newGrouper(t, ops.Sum[cents]("n", "sum")), newGrouper(t, ops.Sum[uint64]("n", "sum"))
	wantSum[cents](t, signed, math.MaxInt64-1, 1, true)
	wantSum[cents](t, signed, math.MaxInt64, math.MinInt64, true)
	wantSum[cents](t, signed, math.MaxInt64, 1, false)
	wantSum[cents](t, signed, math.MinInt64, -1, false)
	wantSum[cents](t, signed, math.MinInt64, math.MinInt64, false)
	wantSum[uint64](t, unsigned, math.MaxUint64-1, 1, true)
	wantSum[uint64](t, unsigned, math.MaxUint64, 1, false)

	floats := newGrouper(t, ops.Sum[float64]("n", "sum"))
	wantSum(t, floats, 1e300, 1, true)
	wantSum(t, floats, -0.5, -0.25, true)

	count := newGrouper(t, ops.Count("count"))
	tuple.SetValues(count.merge.Totals, []int64{math.MaxInt64})
	err := count.add(rows{{}}, 0)
	if want := "overflow: 9223372036854775807 + 1 does not fit in int64"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
