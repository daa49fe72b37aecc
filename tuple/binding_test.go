package tuple

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"
)

func mustBind[T any](t *testing.T) Binding[T] {
	t.Helper()
	binding, err := BindStruct[T]()
	if err != nil {
		t.Fatal(err)
	}
	return binding
}

func TestBindField(t *testing.T) {
	plain, pointer := BindField[string]("s"), BindField[*string]("s")
	equal(t, "schemas", "(s string)(s string?)", plain.Schema().String()+pointer.Schema().String())
	columns := plain.Schema().Columns()
	equal(t, "no rows", 0, len(plain.Load(columns, 0, new([]string)))+len(pointer.Load(columns, 0, new([]*string))))

	plain.Store(columns, []string{"a", "b"})
	pointer.Store(columns, []*string{nil, new("")})
	equal(t, "values", []string{"a", "b"}, plain.Load(columns, 2, new([]string)))
	equal(t, "pointers", []*string{new("a"), new("b"), nil, new("")}, pointer.Load(columns, 4, new([]*string)))
}

func TestLoadedPointersAreTheCallersOwn(t *testing.T) {
	binding, columns := BindField[*int]("n"), []*Column{columnOf(1, 2)}
	var scratch []*int
	kept := binding.Load(columns, 2, &scratch)[0]
	*kept = 10
	equal(t, "the column", []int{1, 2}, Values[int](columns[0]))
	binding.Load(columns, 2, &scratch)
	equal(t, "a kept value", 10, *kept)
}

func TestDefaultsStandInForNullOnly(t *testing.T) {
	type row struct {
		N  int8      `default:"-1"`
		S  string    `default:""`
		At time.Time `default:"2026-01-02T00:00:00Z"`
	}
	at := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	binding := mustBind[row](t)
	columns := binding.Schema().Columns()
	binding.Store(columns, []row{{}, {5, "stale", at.Add(1)}, {6, "kept", at.Add(2)}, {}})
	for _, c := range columns {
		c.SetNull(1)
		c.SetNull(3)
	}
	equal(t, "rows", []row{{}, {-1, "", at}, {6, "kept", at.Add(2)}}, binding.Load(columns, 3, new([]row)))
	equal(t, "the column", "stale", Values[string](columns[1])[1])
}

func TestStoreSkipsNilColumns(t *testing.T) {
	type row struct {
		A *int
		B string
	}
	columns := []*Column{nil, columnOf[string]()}
	mustBind[row](t).Store(columns, []row{{nil, "b"}})
	equal(t, "rows", []string{"b"}, Values[string](columns[1]))
}

func TestBindStructWithoutFields(t *testing.T) {
	equal(t, "rows", 3, len(mustBind[struct{}](t).Load(nil, 3, new([]struct{}))))
}

func TestStructsSurviveStoreAndLoad(t *testing.T) {
	type inner struct {
		Small int16
		Text  *string
	}
	type middle struct {
		Flag bool
		inner
	}
	type row struct {
		Byte byte
		middle
		Mixed   mixed
		Maybe   *mixed
		Twice   **int
		Nothing *struct{}
		Last    struct{}
	}
	newRow := func(i int) row {
		r := row{Byte: byte(i), middle: middle{i%2 == 0, inner{Small: int16(i)}}, Mixed: newMixed(i)}
		if i%3 > 0 {
			r.Text, r.Twice = new(strconv.Itoa(i)), new(&i)
		}
		if i%5 > 0 {
			r.Maybe, r.Nothing = new(newMixed(-i)), new(struct{})
		}
		return r
	}
	rng, binding := rand.New(rand.NewPCG(3, 4)), mustBind[row](t)
	columns := binding.Schema().Columns()
	var scratch []row
	for range 30 {
		for _, c := range columns {
			c.Reset()
		}
		want := []row{}
		for range 3 {
			values := make([]row, 1+rng.IntN(30))
			for i := range values {
				seed := rng.IntN(1 << 20)
				values[i], want = newRow(seed), append(want, newRow(seed))
			}
			binding.Store(columns, values)
		}
		runtime.GC()
		equal(t, "rows", want, binding.Load(columns, len(want), &scratch))
		equal(t, "an embedded member's column", want[2].Small, Values[int16](columns[binding.Schema().Index("small")])[2])
	}
}
