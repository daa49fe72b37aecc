package tuple

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func columnOf[T any](values ...T) *Column {
	c := NewColumn(reflect.TypeFor[T]())
	copy(Extend[T](c, len(values)), values)
	return c
}

// rowsOf gives a column's rows, with nil for null.
func rowsOf[T any](c *Column) []*T {
	rows := make([]*T, c.Len())
	for row, value := range Values[T](c) {
		if !c.IsNull(row) {
			rows[row] = &value
		}
	}
	return rows
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if !reflect.DeepEqual(want, got) { // It is quick; cmp then knows that times in two zones can be equal.
		if diff := cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", what, diff)
		}
	}
}

type mixed struct {
	Flag  bool
	Name  string
	small int16
	None  [0]*int
	Pairs [2]struct {
		N byte
		P *int
	}
	Any  any
	Tail struct{}
}

func newMixed(i int) mixed {
	m := mixed{Flag: i%2 == 0, Name: strconv.Itoa(i), small: int16(i), Any: []int{i}}
	m.Pairs[1].N, m.Pairs[1].P = byte(i), &i
	return m
}

func TestColumnsOfEveryKindOfType(t *testing.T) {
	checkColumn(t, func(i int) bool { return i%2 == 0 })
	checkColumn(t, func(i int) int8 { return int8(i) })
	checkColumn(t, func(i int) uint16 { return uint16(i) })
	checkColumn(t, func(i int) float32 { return float32(i) })
	checkColumn(t, func(i int) int64 { return -int64(i) << 33 })
	checkColumn(t, func(i int) complex128 { return complex(1, float64(i)) })
	checkColumn(t, func(i int) [3]byte { return [3]byte{1, 2, byte(i)} })
	checkColumn(t, func(int) struct{} { return struct{}{} })
	checkColumn(t, func(int) [0]string { return [0]string{} })
	checkColumn(t, strconv.Itoa)
	checkColumn(t, func(i int) []byte { return fmt.Append(nil, i) })
	checkColumn(t, func(i int) []string { return []string{strconv.Itoa(i)} })
	checkColumn(t, func(i int) [2]string { return [2]string{"a", strconv.Itoa(i)} })
	checkColumn(t, func(i int) map[int]bool { return map[int]bool{i: true} })
	checkColumn(t, func(i int) *int { return &i })
	checkColumn(t, func(i int) any { return strconv.Itoa(i) })
	checkColumn(t, func(i int) error { return errors.New(strconv.Itoa(i)) })
	checkColumn(t, func(i int) time.Time { return time.Unix(int64(i), 0).In(time.FixedZone("", 60)) })
	checkColumn(t, newMixed)
}

// checkColumn does random things to a column and to a plain slice of seeds, in which -1 is null and 0 the zero value.
// Only the column holds its values, so the collector frees any that it cannot see there.
func checkColumn[T any](t *testing.T, newValue func(seed int) T) {
	t.Run(reflect.TypeFor[T]().String(), func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		c, seeds := columnOf[T](), []int(nil)
		next := func() T {
			seeds = append(seeds, 1+rng.IntN(1<<20))
			return newValue(seeds[len(seeds)-1])
		}
		for step := range 300 {
			switch n := rng.IntN(12); rng.IntN(9) {
			case 0:
				added := Extend[T](c, n)
				for i := range added {
					added[i] = next()
				}
			case 1:
				SetValues(c, append(Values[T](c), next(), next()))
			case 2:
				c.AppendZeros(n)
				seeds = append(seeds, make([]int, n)...)
			case 3:
				c.AppendNulls(n)
				for range n {
					seeds = append(seeds, -1)
				}
			case 4:
				c.AppendZeros(1)
				c.Value(c.Len() - 1).Set(reflect.ValueOf(new(next())).Elem())
			case 5:
				if n < len(seeds) {
					c.SetNull(n)
					seeds[n] = -1
				}
			case 6:
				var rows []int32
				for range min(n, len(seeds)) {
					rows = append(rows, rng.Int32N(int32(c.Len())))
					seeds = append(seeds, seeds[rows[len(rows)-1]])
				}
				if n%2 == 0 {
					c.Gather(c, rows)
					break
				}
				other := columnOf[T]()
				other.Gather(c, rows)
				for row := range rows {
					c.Gather(other, []int32{int32(row)})
				}
			case 7:
				seeds = seeds[:max(len(seeds)-n, 0)]
				SetValues(c, Values[T](c)[:len(seeds)])
			case 8:
				if n < 4 {
					c.Reset()
					seeds = nil
				}
			}
			if step%50 == 0 {
				runtime.GC()
			}
			want, firstNull := make([]*T, len(seeds)), -1
			for row, seed := range seeds {
				switch {
				case seed > 0:
					want[row] = new(newValue(seed))
				case seed == 0:
					want[row] = new(T)
				case firstNull < 0:
					firstNull = row
				}
			}
			equal(t, fmt.Sprint("the rows after step ", step), want, rowsOf[T](c))
			equal(t, "the first null", firstNull, c.FirstNull())
		}
	})
}

func TestColumnKeepsWhatItsValuesPointTo(t *testing.T) {
	type holder struct {
		N    int
		Call func() int
		Chan chan int
	}
	src, dst := columnOf[holder](), columnOf[holder]()
	for i := range 200 {
		src.Reset()
		value := holder{i, func() int { return i }, make(chan int, 1)}
		value.Chan <- i
		Extend[holder](src, 1)[0] = value
		dst.Gather(src, []int32{0})
		if i%20 == 0 {
			runtime.GC()
		}
	}
	for i, value := range Values[holder](dst) {
		equal(t, "a row", []int{i, i, i}, []int{value.N, value.Call(), <-value.Chan})
	}
}

func TestValuesSeesThroughNamedTypes(t *testing.T) {
	type name string
	type blob []byte
	equal(t, "names", []string{"a"}, Values[string](columnOf[name]("a")))
	equal(t, "blobs", [][]byte{{1}}, Values[[]byte](columnOf(blob{1})))
	equal(t, "durations", []int64{5}, Values[int64](columnOf[time.Duration](5)))
}

func TestMisusePanics(t *testing.T) {
	type a struct{ N int }
	type b struct{ P *int }
	for name, misuse := range map[string]func(){
		"another integer":         func() { Values[uint64](columnOf[int64](1)) },
		"another struct":          func() { Values[b](columnOf(a{})) },
		"another slice":           func() { Values[[]string](columnOf([]byte{})) },
		"setting another type":    func() { SetValues(columnOf(1), []string{""}) },
		"extending as another":    func() { Extend[string](columnOf(1), 1) },
		"fewer than no rows":      func() { columnOf(1, 2).AppendZeros(-1) },
		"a value past the end":    func() { columnOf(1).Value(1) },
		"gathering another type":  func() { columnOf(1).Gather(columnOf(""), []int32{0}) },
		"gathering past the end":  func() { columnOf(1).Gather(columnOf(1), []int32{1}) },
		"gathering before row 0":  func() { columnOf(1).Gather(columnOf(1), []int32{-1}) },
		"a key past the end":      func() { _, _ = AppendKey(nil, []*Column{columnOf(1)}, 1) },
		"a field past the end":    func() { BindField[int]("n").Load([]*Column{columnOf(1)}, 2, new([]int)) },
		"a struct past the end":   func() { mustBind[a](t).Load([]*Column{columnOf(1)}, 2, new([]a)) },
		"loading another type":    func() { mustBind[a](t).Load([]*Column{columnOf("")}, 1, new([]a)) },
		"storing in another type": func() { mustBind[a](t).Store([]*Column{columnOf("")}, []a{{}}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.HasPrefix(got, "tuple: ") {
					t.Errorf("recovered %s, want the package's own panic", got)
				}
			}()
			misuse()
		})
	}
}

func TestDetachStrings(t *testing.T) {
	type name string
	buffer := []byte("onetwonull")
	text := name(unsafe.String(&buffer[0], len(buffer)))
	c := columnOf(text[:3], text[3:6], text[2:2], text[6:], text[:3])
	c.SetNull(3)
	equal(t, "bytes taken", 6, c.Detach(1))
	copy(buffer, "ONETWONULL")
	equal(t, "rows", []*string{new("ONE"), new("two"), new(""), nil, new("one")}, rowsOf[string](c))
	if unsafe.StringData(Values[string](c)[2]) == unsafe.StringData(string(text[2:2])) {
		t.Error("an empty string still keeps the buffer alive")
	}
	equal(t, "bytes taken past the end", 0, c.Detach(c.Len()))
	equal(t, "bytes taken from integers", 0, columnOf(1).Detach(0))
}

func TestDetachBytes(t *testing.T) {
	buffer := []byte("onetwo")
	c := columnOf(buffer[:3], buffer[:0], nil, buffer[3:])
	equal(t, "bytes taken", 6, c.Detach(0))
	copy(buffer, "ONETWO")
	for _, value := range Values[[]byte](c) {
		_ = append(value, '!')
	}
	equal(t, "rows", [][]byte{[]byte("one"), {}, nil, []byte("two")}, Values[[]byte](c))
	equal(t, "the buffer", "ONETWO", string(buffer))
}

func TestSchema(t *testing.T) {
	schema := SchemaOf(Field[[]byte]("value"), Field[*int64]("n"), Field[any]("x"))
	equal(t, "text", "(value []byte, n int64?, x interface {})", schema.String())
	equal(t, "names", []string{"value", "n", "x"}, schema.Names())
	equal(t, "places", []int{1, -1}, []int{schema.Index("n"), schema.Index("N")})
	if diff := cmp.Diff([]int64{}, Values[int64](schema.Columns()[1]), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("a new column (-want +got):\n%s", diff)
	}
	equal(t, "a column's type", "int64", schema.Columns()[1].Type().String())
}
