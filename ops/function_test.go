package ops_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

type (
	orderLine struct {
		UnitPrice int64
		Quantity  int64 `default:"1"`
		Coupon    *string
	}
	priced struct {
		Total int64
		Note  *string
	}
	number struct{ N int64 }
)

const orderLineFields = "(unit_price int64, quantity int64?, coupon string?)"

func orderLines() rows {
	return rows{{int64(5), int64(2), nil}, {int64(7), nil, ""}, {int64(9), int64(0), "half"}}
}

func price(line orderLine) (priced, error) {
	return priced{line.UnitPrice * line.Quantity, line.Coupon}, nil
}

func isFree(line orderLine) (bool, error) { return line.Quantity == 0, nil }

func eachUnit(_ context.Context, line orderLine, emit func(priced)) error {
	for range line.Quantity {
		emit(priced{line.UnitPrice, line.Coupon})
	}
	return nil
}

func TestMap(t *testing.T) {
	newWorker(t, ops.Map("word", "size", func(word string) int { return len(word) })).want(single("cat", ""), single(3, 0))
	newWorker(t, ops.Map("word", "size", func(word string) int { return len(word) }), "size").want(single("cat"), nil)
	newWorker(t, ops.TryMap("text", "n", strconv.Atoi)).want(single("12", "0"), single(12, 0))
}

func TestMapWithPointersSeesAndMakesNulls(t *testing.T) {
	w := newWorker(t, ops.Map("n", "m", func(n *int) *int {
		if n == nil {
			return new(int)
		}
		*n++ // It must not reach the input column.
		return nil
	}))
	w.want(single[any](nil, 0, 1), single[any](0, nil, nil))
	w.want(single[any](1, nil), single[any](nil, 0))
}

func TestFunc(t *testing.T) {
	newWorker(t, ops.Func(price)).want(orderLines(), rows{{int64(10), nil}, {int64(7), ""}, {int64(0), "half"}})
	newWorker(t, ops.Func(price), "total").want(orderLines(), single[any](nil, "", "half"))
}

func TestFlatMap(t *testing.T) {
	w := newWorker(t, ops.FlatMap("text", "word", strings.Fields))
	w.want(single("a b", "", "c"), single("a", "b", "c"), 0, 0, 2)
	w.want(single(""), nil)
}

func TestFlatFunc(t *testing.T) {
	newWorker(t, ops.FlatFunc(eachUnit)).want(orderLines(), rows{{int64(5), nil}, {int64(5), nil}, {int64(7), ""}}, 0, 0, 1)
	newWorker(t, ops.FlatFunc(eachUnit), "total", "note").want(orderLines(), nil, 0, 0, 1)
}

func TestFilters(t *testing.T) {
	newWorker(t, ops.Filter("n", func(n int) bool { return n%2 == 0 })).want(single(0, 1, 2, 3), nil, 0, 2)
	newWorker(t, ops.Filter("n", func(n *int) bool { return n == nil })).want(single[any](0, nil), nil, 1)
	newWorker(t, ops.FilterFunc(isFree)).want(orderLines(), nil, 2)

	w := newWorker(t, ops.FilterNull(tuple.Field[int]("n"), tuple.Field[string]("s"), tuple.Field[bool]("b")))
	w.want(rows{{0, "", false}, {nil, "a", true}, {1, nil, true}, {1, "a", nil}, {1, "a", true}}, nil, 0, 4)
	w.want(rows{{1, "a", true}, {1, "a", true}}, nil, 0, 1)
}

func TestFunctionsGetTheCallsContext(t *testing.T) {
	var got []context.Context
	for _, fn := range []ops.Function{
		ops.FuncContext(func(ctx context.Context, n number) (number, error) { got = append(got, ctx); return n, nil }),
		ops.FlatFunc(func(ctx context.Context, _ number, _ func(number)) error { got = append(got, ctx); return nil }),
	} {
		if got = nil; newWorker(t, fn).run(single[int64](1)) != nil || len(got) != 1 || got[0] != t.Context() {
			t.Errorf("%s got the contexts %v", fn.Name, got)
		}
	}
}

// fallible gives each operator whose function can return an error, with check as that function.
func fallible(check func(int64) error) []ops.Function {
	return []ops.Function{
		ops.TryMap("n", "m", func(n int64) (int64, error) { return n, check(n) }),
		ops.Func(func(n number) (number, error) { return n, check(n.N) }),
		ops.FuncContext(func(_ context.Context, n number) (number, error) { return n, check(n.N) }),
		ops.FlatFunc(func(_ context.Context, n number, emit func(number)) error { emit(n); return check(n.N) }),
		ops.FilterFunc(func(n number) (bool, error) { return true, check(n.N) }),
		ops.CombineFunc("m", func(n number) (int64, error) { return n.N, check(n.N) }, func(a, _ int64) (int64, error) { return a, nil }).Init,
	}
}

func TestErrorsBlameTheirRow(t *testing.T) {
	cause := errors.New("no such region")
	for returned, bad := range map[error]bool{cause: false, ops.Reject(cause): true} {
		for _, fn := range fallible(func(n int64) error { return map[int64]error{13: returned}[n] }) {
			w := newWorker(t, fn)
			err := w.run(single[int64](1, 2, 13, 4))
			if !errors.Is(err, cause) || errors.Is(err, ops.ErrBadRecord) != bad || w.call.Row != 2 {
				t.Errorf("%s: %q came back as %v, at row %d", fn.Name, returned, err, w.call.Row)
			}
			fresh := newWorker(t, fn)
			wantSame(t, "the error of a fresh worker", nil, fresh.run(single[int64](5)))
			w.want(single[int64](5), read(fresh.call.Out), fresh.call.From...)
		}
	}
}

func TestPanicsBlameTheirRow(t *testing.T) {
	invert := func(n int64) int64 { return 1 / n }
	for _, fn := range append(fallible(func(n int64) error { invert(n); return nil }),
		ops.Map("n", "m", invert),
		ops.FlatMap("n", "m", func(n int64) []int64 { return []int64{invert(n)} }),
		ops.Filter("n", func(n int64) bool { return invert(n) > 0 }),
	) {
		t.Run(fn.Name, func(t *testing.T) {
			w := newWorker(t, fn)
			defer func() {
				if cause := recover(); cause == nil || w.call.Row != 2 {
					t.Errorf("the panic was %v, at row %d", cause, w.call.Row)
				}
			}()
			t.Error(w.run(single[int64](1, 2, 0, 4)))
		})
	}
}

func TestReject(t *testing.T) {
	if err := ops.Reject(nil); err != nil {
		t.Errorf("Reject(nil) = %v", err)
	}
	wantSame(t, "an error rejected twice", "bad record: no id", ops.Reject(ops.Reject(errors.New("no id"))).Error())
}

func TestPerWorker(t *testing.T) {
	fn := ops.PerWorker(func() ops.Function {
		seen := 0
		return ops.Map("word", "seen", func(string) int { seen++; return seen })
	})
	first, second := newWorker(t, fn), newWorker(t, fn)
	wantSame(t, "errors", nil, errors.Join(first.run(single("a", "b")), second.run(single("c")), first.run(single("d"))))
	wantSame(t, "the first worker", single(3), read(first.call.Out))
	wantSame(t, "the second worker", single(1), read(second.call.Out))
}

// The planner moves a pure function, and gives one that borrows text that will be overwritten.
func TestDeclarations(t *testing.T) {
	word := tuple.Field[string]("word")
	for _, test := range []struct {
		fn   ops.Function
		want string
	}{
		{ops.Split("text", word), "Split (text string) 1:n (word string) pure borrows"},
		{ops.Map(word, "upper", strings.ToUpper), "Map (word string) 1:1 (upper string) pure"},
		{ops.Map("n", "m", func(n *int) *int { return n }), "Map (n int?) 1:1 (m int?) pure"},
		{ops.TryMap(word, "n", strconv.Atoi), "TryMap (word string) 1:1 (n int)"},
		{ops.Func(price), "Func " + orderLineFields + " 1:1 (total int64, note string?)"},
		{ops.FlatMap("text", word, strings.Fields), "FlatMap (text string) 1:n (word string)"},
		{ops.FlatFunc(eachUnit), "FlatFunc " + orderLineFields + " 1:n (total int64, note string?)"},
		{ops.Filter(word, func(string) bool { return true }), "Filter (word string) selects () pure"},
		{ops.FilterFunc(isFree), "FilterFunc " + orderLineFields + " selects ()"},
		{ops.FilterNull(word), "FilterNull (word string?) selects () pure borrows"},
		{ops.PerWorker(func() ops.Function { return ops.Map(word, "upper", strings.ToUpper) }), "Map (word string) 1:1 (upper string)"},
		{ops.Count("count").Init, "Count () 1:1 (count int64) pure borrows"},
		{ops.Sum[float64]("x", "sum").Init, "Sum (x float64) 1:1 (sum float64) pure borrows"},
		{ops.Combine(word, "last", strings.ToLower, func(a, b string) string { return max(a, b) }).Init, "Combine (word string) 1:1 (last string) pure"},
		{ops.MapGet(word, tuple.Field[int64]("count")).Function, "MapGet (word string?) 1:1 (count int64?) borrows"},
	} {
		if got := declaration(test.fn); got != test.want || test.fn.Err != nil {
			t.Errorf("got  %s, %v\nwant %s", got, test.fn.Err, test.want)
		}
	}
}

func TestMistakesWaitForThePlan(t *testing.T) {
	for want, functions := range map[string][]ops.Function{
		"its function is nil": {
			ops.Map[int, int]("a", "b", nil), ops.TryMap[int, int]("a", "b", nil), ops.FlatMap[int, int]("a", "b", nil),
			ops.Func[number, number](nil), ops.FuncContext[number, number](nil), ops.FlatFunc[number, number](nil),
			ops.Filter[int]("a", nil), ops.FilterFunc[number](nil), ops.PerWorker(nil),
			ops.PerWorker(func() ops.Function { return ops.Filter[int]("a", nil) }),
			ops.Combine[string]("a", "b", nil, func(a, _ int) int { return a }).Init, ops.Combine("a", "b", strings.ToLower, nil).Init,
			ops.CombineFunc("b", isFree, nil).Init,
		},
		"int is not a struct": {
			ops.Func(func(int) (number, error) { return number{}, nil }), ops.Func(func(number) (int, error) { return 0, nil }),
			ops.FlatFunc(func(context.Context, int, func(number)) error { return nil }),
			ops.FlatFunc(func(context.Context, number, func(int)) error { return nil }),
			ops.FilterFunc(func(int) (bool, error) { return true, nil }),
			ops.CombineFunc("b", func(n int) (int, error) { return n, nil }, func(a, _ int) (int, error) { return a, nil }).Init,
		},
		"with ops.SnapshotGet":     {ops.MapGetBy[int]("b").Function},
		"one of its fields is nil": {ops.FilterNull(nil), ops.MapGetBy[int]("b", tuple.Field[int]("a"), nil).Function},
	} {
		for i, fn := range functions {
			if fn.Err == nil || !strings.Contains(fn.Err.Error(), want) {
				t.Errorf("case %d, %s: got %v, want %q", i, fn.Name, fn.Err, want)
			}
		}
	}
}
