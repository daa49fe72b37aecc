package ops_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/internal/combinertest"
)

type sale struct {
	Shop, Item string
	Cents      int64
	At         time.Time
}

type saleRun = combinertest.Run[sale]

func shopOf(s sale) string { return s.Shop }

func byCents(a, b sale) int { return cmp.Compare(a.Cents, b.Cents) }

func byMembers(a, b sale) int {
	return cmp.Or(strings.Compare(a.Item, b.Item), byCents(a, b), a.At.Compare(b.At))
}

// randomSales has many ties.
func randomSales(seed uint64, n int) (sales []sale) {
	random := rand.New(rand.NewPCG(seed, 1))
	for range n {
		sales = append(sales, sale{
			fmt.Sprint("shop", random.IntN(9)), fmt.Sprint("item", random.IntN(9)),
			1 + random.Int64N(5), time.Unix(random.Int64N(4), 0).UTC(),
		})
	}
	return sales
}

func sorted(sales []sale, compare func(a, b sale) int) []sale {
	return slices.SortedFunc(slices.Values(sales), func(a, b sale) int { return cmp.Or(compare(a, b), byMembers(a, b)) })
}

func totalCents(sales []sale) (total int64) {
	for _, s := range sales {
		total += s.Cents
	}
	return total
}

// from100 does not start at zero, so it shows whether init ran, and how often.
func from100() ops.Combiner {
	return ops.Reduce("reduced", func() int64 { return 100 }, func(n int64, s sale) (int64, error) { return n + s.Cents, nil })
}

// tally emits -1 for each sale of 5 cents, and then the number of sales.
func tally() ops.Combiner {
	return ops.Aggregate(func() int64 { return 0 },
		func(n int64, s sale, emit func(number)) (int64, error) {
			if s.Cents == 5 {
				emit(number{-1})
			}
			return n + 1, nil
		},
		func(n int64, emit func(number)) error { emit(number{n}); return nil })
}

type (
	takings struct {
		Sum   int64
		Count int64
	}
	summary struct {
		Top     []sale
		Reduced int64
		Least   string
	}
)

func summarise() ops.Combiner {
	return ops.ChainAs[summary]("summary", from100(), ops.Min[string]("item", "least"), ops.FirstN(2, "top", byCents))
}

func TestAggregatesAgreeWithPlainCode(t *testing.T) {
	first := func(n int, s []sale) []sale { return sorted(s, byCents)[:min(n, len(s))] }
	leastItem := func(s []sale) string { return sorted(s, byMembers)[0].Item }
	for name, test := range map[string]struct {
		combiner ops.Combiner
		value    func([]sale) any  // what a state keeps
		rows     func([]sale) rows // the result, if it is not the value
		empty    rows
	}{
		"Min":    {ops.Min[string]("item", "v"), func(s []sale) any { return leastItem(s) }, nil, rows{{nil}}},
		"Max":    {ops.Max[int64]("cents", "v"), func(s []sale) any { return slices.MaxFunc(s, byCents).Cents }, nil, rows{{nil}}},
		"MinBy":  {ops.MinBy("v", byCents), func(s []sale) any { return sorted(s, byCents)[0] }, nil, nil},
		"MaxBy":  {ops.MaxBy("v", byCents), func(s []sale) any { return sorted(s, byCents)[len(s)-1] }, nil, nil},
		"Reduce": {from100(), func(s []sale) any { return 100 + totalCents(s) }, nil, single[int64](100)},
		"Latest": {ops.Latest[sale]("at", "v"), func(s []sale) any {
			return sorted(s, func(a, b sale) int { return a.At.Compare(b.At) })[len(s)-1]
		}, nil, nil},
		"Mean": {ops.Mean[int64]("cents", "v"), func(s []sale) any {
			return ops.Average[int64]{Sum: totalCents(s), Count: int64(len(s))}
		}, nil, rows{{nil}}},
		"FirstN": {ops.FirstN(3, "v", byCents), func(s []sale) any { return first(3, s) }, func(s []sale) rows { return single(first(3, s)...) }, nil},
		"Aggregate": {tally(), nil, func(s []sale) rows {
			fives := len(slices.DeleteFunc(slices.Clone(s), func(s sale) bool { return s.Cents != 5 }))
			return append(slices.Repeat(single[int64](-1), fives), []any{int64(len(s))})
		}, single[int64](0)},
		"Chain": {
			ops.Chain(ops.Count("count"), ops.Min[string]("item", "least"), from100()),
			func(s []sale) any {
				return json.RawMessage(fmt.Sprintf(`{"count":%d,"least":%q,"reduced":%d}`, len(s), leastItem(s), 100+totalCents(s)))
			},
			func(s []sale) rows { return rows{{int64(len(s)), leastItem(s), 100 + totalCents(s)}} },
			rows{{int64(0), nil, int64(100)}},
		},
		"Chain of several rows": {
			ops.Chain(ops.FirstN(2, "a", byCents), ops.Chain(ops.Count("count"), ops.FirstN(3, "b", byCents))), nil,
			func(s []sale) (product rows) {
				for _, a := range first(2, s) {
					for _, b := range first(3, s) {
						product = append(product, []any{a, int64(len(s)), b})
					}
				}
				return product
			}, nil,
		},
		"ChainAs": {
			ops.ChainAs[takings]("v", ops.Count("count"), ops.Sum[int64]("cents", "sum")),
			func(s []sale) any { return takings{totalCents(s), int64(len(s))} }, nil, single(takings{}),
		},
		"ChainAs with a fold": {summarise(), func(s []sale) any { return summary{first(2, s), 100 + totalCents(s), leastItem(s)} }, nil, rows{{nil}}},
		"ChainAs of a fold alone": {
			ops.ChainAs[struct{ Reduced int64 }]("v", from100()),
			func(s []sale) any { return struct{ Reduced int64 }{100 + totalCents(s)} }, nil, single(struct{ Reduced int64 }{100}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			if test.rows == nil {
				test.rows = func(s []sale) rows { return rows{{test.value(s)}} }
			}
			got, err := (&saleRun{T: t, Combiner: test.combiner}).Aggregate(nil)
			wantSame(t, "the error", nil, err)
			wantSame(t, "the result of an empty batch", test.empty, got[""])

			for seed := range uint64(12) {
				sales, byShop := randomSales(seed, 1+int(seed*seed)), map[string][]sale{}
				for _, s := range sales {
					byShop[s.Shop] = append(byShop[s.Shop], s)
				}
				run, state := saleRun{T: t, Combiner: test.combiner, Key: shopOf, Seed: seed}, map[string]string{}
				got, err := run.Aggregate(sales)
				for batch := range slices.Chunk(sales, 25) {
					if test.value != nil {
						err = errors.Join(err, run.Persist(state, batch))
					}
				}
				wantSame(t, "the error", nil, err)
				for shop, sales := range byShop {
					wantSame(t, "the result", test.rows(sales), got[shop])
					if test.value != nil {
						want, _ := json.Marshal(test.value(sales))
						wantSame(t, "the stored value", string(want), state[shop])
					}
				}
			}
		})
	}
}

func TestCollectKeepsEveryRowAndReportsItsSize(t *testing.T) {
	sales := randomSales(1, 100)
	for i := range sales {
		sales[i].Shop, sales[i].Item = "", sales[i].Item+strings.Repeat("x", 1000)
	}
	for _, c := range []ops.Combiner{ops.Collect[sale]("all"), ops.Chain(ops.Collect[sale]("all"))} {
		run := saleRun{T: t, Combiner: c}
		got, err := run.Aggregate(sales)
		wantSame(t, "the error", nil, err)
		wantSame(t, "the rows", sorted(sales, byCents), sorted(got[""][0][0].([]sale), byCents))
		if perRow := run.Grew / 2 / len(sales); perRow < 1000 || perRow > 1100 { // Each row is merged twice.
			t.Errorf("%s reports %d bytes for a row of about 1,070", c.Init.Name, perRow)
		}
	}
}

func TestFirstNIsBounded(t *testing.T) {
	sales := randomSales(1, 2000)
	run := saleRun{T: t, Combiner: ops.FirstN[sale](4, "v", nil)}
	got, err := run.Aggregate(sales)
	if err != nil || len(got[""]) != 4 || run.Grew == 0 || run.Grew > 4*4*100 {
		t.Fatalf("got %d rows in %d bytes: %v", len(got[""]), run.Grew, err)
	}
	state := map[string]string{}
	for _, n := range []int{5, 2} {
		wantSame(t, "the error", nil, (&saleRun{T: t, Combiner: ops.FirstN(n, "v", byCents)}).Persist(state, sales))
		wantSame(t, "rows in the state", n, strings.Count(state[""], "Cents"))
	}
}

func TestTiesGoByContents(t *testing.T) {
	type row struct {
		At   time.Time
		On   bool
		Size uint8
		Rate *float64
		Tags []string
		Misc map[string]int
	}
	at := time.Unix(9, 0).UTC()
	rising := []row{
		{At: at}, {At: at, Misc: map[string]int{"a": 1}}, {At: at, Tags: []string{"a"}}, {At: at, Tags: []string{"a", "a"}},
		{At: at, Tags: []string{"b"}}, {At: at, Rate: new(-1.0)}, {At: at, Rate: new(2.0)}, {At: at, Size: 1}, {At: at, On: true},
		{At: at.In(time.FixedZone("", 3600))},
	}
	for i := 1; i < len(rising); i++ {
		for _, pair := range [][]row{{rising[i-1], rising[i]}, {rising[i], rising[i-1]}} {
			got, err := (&combinertest.Run[row]{T: t, Combiner: ops.Latest[row]("at", "v")}).Aggregate(pair)
			wantSame(t, "the error", nil, err)
			want, _ := json.Marshal(rising[i])
			winner, _ := json.Marshal(got[""][0][0])
			wantSame(t, "the winner", string(want), string(winner))
		}
	}
}

func TestMeanNeverOverflowsInSilence(t *testing.T) {
	wantSame(t, "the mean", 2.5, ops.Average[int]{Sum: 5, Count: 2}.Mean())
	for _, err := range []error{
		newGrouper(t, ops.Mean[int8]("n", "v")).add(single[int8](100, 28), 0, 0),
		newGrouper(t, ops.Mean[int8]("n", "v")).add(single[int8](-100, -29), 0, 0),
		newGrouper(t, ops.Mean[uint8]("n", "v")).add(single[uint8](255, 1), 0, 0),
		newGrouper(t, ops.Mean[float32]("n", "v")).add(single[float32](math.MaxFloat32, math.MaxFloat32), 0, 0),
		(&saleRun{T: t, Combiner: ops.Mean[int64]("cents", "v")}).Persist(map[string]string{"": `{"count":9223372036854775807}`}, []sale{{}}),
	} {
		if !errors.Is(err, ops.ErrOverflow) {
			t.Errorf("got %v, want an overflow", err)
		}
	}
}

func TestErrorsOfFoldsAndAggregatorsComeOut(t *testing.T) {
	cause, sales := errors.New("no"), randomSales(1, 5)
	zero := func() int64 { return 0 }
	reduce := ops.Reduce("n", zero, func(int64, sale) (int64, error) { return 0, cause })
	for _, c := range []ops.Combiner{
		reduce, ops.Chain(reduce), ops.ChainAs[number]("v", reduce),
		ops.Aggregate(zero, func(int64, sale, func(number)) (int64, error) { return 0, cause }, nil),
		ops.Aggregate(zero, func(int64, sale, func(number)) (int64, error) { return 0, nil }, func(int64, func(number)) error { return cause }),
	} {
		run := saleRun{T: t, Combiner: c}
		if _, err := run.Aggregate(sales); !errors.Is(err, cause) {
			t.Errorf("%s gave %v", c.Init.Name, err)
		}
		if c.Fold.NewMerger != nil && !errors.Is(run.Persist(map[string]string{}, sales), cause) {
			t.Errorf("%s lost the error on its way into a state", c.Init.Name)
		}
	}
	if ops.Chain(ops.Count("count"), tally()).Fold.NewMerger != nil || tally().Fold.NewMerger != nil {
		t.Error("a state could keep an aggregator's rows")
	}
}

func TestChainBlamesAndSkipsEachRowOnce(t *testing.T) {
	refusing := func(out string, divisor int64) ops.Combiner {
		c := ops.CombineFunc("v", func(n number) (int64, error) {
			if n.N%divisor == 0 {
				return 0, ops.Reject(errors.New(out))
			}
			return n.N, nil
		}, func(a, b int64) (int64, error) { return a + b, nil })
		c.Init.Out[0].Name = out
		return c
	}
	w, in := newWorker(t, ops.Chain(refusing("three", 3), refusing("two", 2)).Init), single[int64](1, 2, 3, 6, 7)
	if err := w.run(in); !errors.Is(err, ops.ErrBadRecord) || w.call.Row != 2 {
		t.Errorf("got %v at row %d", err, w.call.Row)
	}
	var skipped []string
	w.call.Skip = func(row int, cause error) { skipped = append(skipped, fmt.Sprint(row, " ", cause)) }
	wantSame(t, "errors", nil, errors.Join(w.run(in), w.run(single[int64](1))))
	wantSame(t, "skipped", []string{"1 bad record: two", "2 bad record: three", "3 bad record: three"}, skipped)

	g := newGrouper(t, ops.Chain(ops.Count("count"), ops.Sum[int8]("n", "sum")))
	if err := g.add(single[int8](100, 1, 100, 1), 0, 1, 0, 1); !errors.Is(err, ops.ErrOverflow) || g.merge.Row != 2 {
		t.Errorf("got %v at row %d", err, g.merge.Row)
	}
}

func TestChainDeclaresWhatItsLinksNeed(t *testing.T) {
	optional := ops.Combine("cents", "known", func(n *int64) bool { return n != nil }, func(a, b bool) bool { return a || b })
	c := ops.Chain(optional, ops.Sum[int64]("cents", "sum"), tally())
	wantSame(t, "inputs", "(cents int64, shop string, item string, at time.Time)", c.Init.In.String())
	wantSame(t, "outputs", "(known bool?, sum int64, n int64)", c.Complete.Out.String())
	wantSame(t, "borrowing", []bool{false, true}, []bool{c.Init.Borrows, ops.Chain(ops.Count("count")).Init.Borrows})

	c = ops.Chain(ops.Count("count"), ops.Sum[int64]("n", "sum"))
	g, w := newGrouper(t, c), newWorker(t, c.Complete, "count")
	wantSame(t, "the error", nil, g.add(single[int64](3, 4, 5), 0, 1, 0))
	wantSame(t, "the error", nil, errors.Join(w.run(read(g.call.Out)), w.run(single(g.merge.Totals.Value(0).Interface()))))
	wantSame(t, "the output that is read", single[int64](8), read(w.call.Out))
}

func TestMistakesInAggregates(t *testing.T) {
	count := ops.Count("count")
	for want, c := range map[string]ops.Combiner{
		"int is not a struct":                    ops.Collect[int]("v"),
		"its function is nil":                    ops.MinBy[sale]("v", nil),
		`its result "v" is a pointer`:            ops.Reduce("v", func() *int { return nil }, func(*int, sale) (*int, error) { return nil, nil }),
		`no time.Time for the field "item"`:      ops.Latest[sale]("item", "v"),
		"ask for at least 1":                     ops.FirstN(0, "v", byCents),
		"it has no combiner":                     ops.Chain(),
		"combiner 2 (): it needs a merger":       ops.Chain(count, ops.Combiner{}),
		"combiner 1 (Reduce): its function is":   ops.Chain(ops.Reduce[sale, int]("v", nil, nil)),
		`give the field "count": rename one`:     ops.Chain(count, count),
		`give the field "n": rename one`:         ops.ChainAs[number]("v", ops.Count("n"), ops.Count("n")),
		"give both one type":                     ops.Chain(ops.Sum[int]("n", "a"), ops.Sum[int8]("n", "b")),
		"add one for count int64":                ops.ChainAs[number]("v", count),
		`no combiner gives the field "sum"`:      ops.ChainAs[takings]("v", count),
		"is a int64, but Sum gives sum int":      ops.ChainAs[takings]("v", count, ops.Sum[int]("n", "sum")),
		"Aggregate gives no single value":        ops.ChainAs[number]("v", tally()),
		"*ops_test.takings is not a struct":      ops.ChainAs[*takings]("v", count),
		"combiner 1 (Combine): its result is a ": ops.Chain(ops.Combine("n", "v", func(n *int) *int { return n }, func(a, _ *int) *int { return a })),
	} {
		if err := c.Init.Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func steadyCombiners() map[string]ops.Combiner {
	return map[string]ops.Combiner{
		"Max": ops.Max[string]("item", "v"), "MaxBy": ops.MaxBy("v", byCents), "Latest": ops.Latest[sale]("at", "v"),
		"Mean": ops.Mean[int64]("cents", "v"), "FirstN": ops.FirstN(10, "v", byCents),
		"ChainAs": ops.ChainAs[takings]("v", ops.Count("count"), ops.Sum[int64]("cents", "sum")),
	}
}

func TestAggregatesAllocateNothingPerRow(t *testing.T) {
	all := steadyCombiners()
	all["Collect"] = ops.Collect[sale]("v")
	for name, c := range all {
		// Lists take one allocation for a chunk, and Collect's total grows.
		if got := testing.AllocsPerRun(5, (&saleRun{T: t, Combiner: c}).Steady(randomSales(1, 1024))); got > 3 {
			t.Errorf("%s allocates %v times for 1,024 rows", name, got)
		}
	}
}

func BenchmarkAggregates(b *testing.B) {
	for name, c := range steadyCombiners() {
		b.Run(name, func(b *testing.B) {
			step := (&saleRun{T: b, Combiner: c}).Steady(randomSales(1, 1024))
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/1024, "ns/row")
		})
	}
}
