package ops_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A view is one worker's, with its columns.
type view struct {
	t      testing.TB
	state  ops.State
	key    []*tuple.Column
	values *tuple.Column
}

func newView(t testing.TB, static ops.Static) *view {
	t.Helper()
	if static.Err != nil {
		t.Fatal(static.Err)
	}
	return &view{t, static.New(), static.Key.Columns(), tuple.NewColumn(static.Value)}
}

func (v *view) get(keys rows) (rows, error) {
	fill(v.key, keys)
	err := v.again()
	return read([]*tuple.Column{v.values}), err
}

func (v *view) again() error {
	v.values.Reset()
	return v.state.Get(v.t.Context(), v.key, v.key[0].Len(), v.values)
}

// A source gives its entries, and notes the keys of each call.
type source[K comparable, V any] struct {
	entries map[K]V
	calls   [][]K
	err     error
}

func (s *source[K, V]) load(_ context.Context, keys []K) (map[K]V, error) {
	s.calls = append(s.calls, keys)
	return s.entries, s.err
}

func wantLookups[K comparable, V any](t *testing.T, entries map[K]V, key string, keys, want rows) {
	t.Helper()
	for _, static := range []ops.Static{ops.StaticMap("m", entries), ops.StaticFunc("f", (&source[K, V]{entries: entries}).load)} {
		wantSame(t, "the key", key, static.Key.String())
		v := newView(t, static)
		for range 2 {
			got, err := v.get(keys)
			wantSame(t, "the error", nil, err)
			wantSame(t, static.Name, want, got)
		}
	}
}

func TestStaticKeys(t *testing.T) {
	type pair struct{ A, B string }
	wantLookups(t, map[string]int{"": 1, "a:b": 0, `\N`: 3}, "(key string)", single[any]("a:b", "", nil, "c", `\N`), single[any](0, 1, nil, nil, 3))
	wantLookups(t, map[int8][]string{-1: {"x"}, 0: {"y"}}, "(key int8)", single[any](int8(-1), nil, int8(1)), single[any]([]string{"x"}, nil, nil))
	wantLookups(t, map[pair]int{{"a:b", "c"}: 1, {"a", "b:c"}: 2, {"a", ""}: 3}, "(a string, b string)",
		rows{{"a", "b:c"}, {"a:b", "c"}, {"a", nil}}, single[any](2, 1, nil))
	wantLookups(t, map[string]int(nil), "(key string)", single("a"), single[any](nil))
}

func TestStaticMapIsACopyThatCanBeListed(t *testing.T) {
	entries := map[string]int{"a": 1, "b": 2}
	v := newView(t, ops.StaticMap("m", entries))
	entries["a"] = 7
	wantSame(t, "the error", nil, v.state.Scan(t.Context(), v.key, v.values))
	got := read(append(v.key, v.values))
	slices.SortFunc(got, func(a, b []any) int { return strings.Compare(a[0].(string), b[0].(string)) })
	wantSame(t, "entries", rows{{"a", 1}, {"b", 2}}, got)
}

func TestStaticFuncIsNoStalerThanItSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &source[string, int]{entries: map[string]int{"a": 1}}
		static := ops.StaticFunc("prices", func(ctx context.Context, keys []string) (map[string]int, error) {
			time.Sleep(time.Second)
			return s.load(ctx, keys)
		}, ops.WithMaxAge(10*time.Second))
		wantSame(t, "the name", "prices, at most 10s old", static.Name)
		v := newView(t, static)
		want := func(values rows, calls ...[]string) {
			t.Helper()
			s.calls = nil
			got, err := v.get(single("a", "b", "a"))
			wantSame(t, "the error", nil, err)
			wantSame(t, "values", values, got)
			wantSame(t, "loads", calls, s.calls)
		}
		want(single[any](1, nil, 1), []string{"a", "b"})
		s.entries = map[string]int{"b": 2}
		time.Sleep(9*time.Second - 1)
		want(single[any](1, nil, 1))

		time.Sleep(time.Nanosecond)
		s.err = errors.New("down")
		if _, err := v.get(single("a", "b")); !errors.Is(err, s.err) {
			t.Fatalf("got %v, want the load's error", err)
		}
		s.err = nil
		want(single[any](nil, 2, nil), []string{"a", "b"})
	})
}

func TestStaticFuncKeepsTheKeysUsedLast(t *testing.T) {
	s := &source[int, int]{entries: map[int]int{0: 5}}
	v := newView(t, ops.StaticFunc("f", s.load, ops.WithCacheKeys(8)))
	for key := 1; key <= 100; key++ {
		got, err := v.get(single(key, 0))
		wantSame(t, "values", "[[<nil>] [5]] <nil>", fmt.Sprint(got, err))
	}
	wantSame(t, "keys loaded, the busy one once", 101, len(slices.Concat(s.calls...)))

	var all rows
	for key := range 101 {
		all = append(all, []any{key})
	}
	for range 2 { // A chunk may have more keys than the cache keeps.
		s.calls = nil
		if got, err := v.get(all); err != nil || got[0][0] != 5 || len(s.calls[0]) < 101-8 {
			t.Errorf("got %v, with %d keys cached: %v", got[0], 101-len(s.calls[0]), err)
		}
	}
}

func TestStaticFuncMayKeepItsKeys(t *testing.T) {
	s, buffer := &source[string, int]{}, []byte("borrowed")
	_, err := newView(t, ops.StaticFunc("f", s.load)).get(single(unsafe.String(&buffer[0], len(buffer))))
	clear(buffer)
	wantSame(t, "the keys", "[[borrowed]] <nil>", fmt.Sprint(s.calls, err))
}

func TestMistakesInStaticStates(t *testing.T) {
	at, load := time.Unix(0, 0), (&source[int, int]{}).load
	for want, static := range map[string]ops.Static{
		"[2]int is not a struct":          ops.StaticMap("m", map[[2]int]int{}),
		"cannot be part of a key":         ops.StaticMap("m", map[struct{ A *int }]int{}),
		"its values are pointers":         ops.StaticMap("m", map[int]*int{}),
		"another key has the same fields": ops.StaticMap("m", map[time.Time]int{at.UTC(): 1, at.In(time.FixedZone("", 60)): 2}),
		"its function is nil":             ops.StaticFunc[int, int]("f", nil),
		"negative size or age":            ops.StaticFunc("f", load, ops.WithMaxAge(-1)),
	} {
		if static.Err == nil || !strings.Contains(static.Err.Error(), want) {
			t.Errorf("got %v, want %s", static.Err, want)
		}
	}
	if v := newView(t, ops.StaticFunc("f", load)); v.state.Scan(t.Context(), v.key, v.values) == nil {
		t.Error("a function listed its entries")
	}
}

// warmViews have looked up 1,000 keys of 36 bytes, which are still in their columns.
func warmViews(t testing.TB) map[string]*view {
	entries, keys := map[string]string{}, rows(nil)
	for i := range 1000 {
		key := fmt.Sprintf("%036d", i)
		entries[key], keys = key, append(keys, []any{key})
	}
	views := map[string]*view{
		"StaticMap":  newView(t, ops.StaticMap("m", entries)),
		"StaticFunc": newView(t, ops.StaticFunc("f", (&source[string, string]{entries: entries}).load, ops.WithMaxAge(time.Hour))),
	}
	for _, v := range views {
		if _, err := v.get(keys); err != nil {
			t.Fatal(err)
		}
	}
	return views
}

func TestHitsAllocateNothing(t *testing.T) {
	for name, v := range warmViews(t) {
		var err error
		if got := testing.AllocsPerRun(5, func() { err = v.again() }); got > 0 || err != nil {
			t.Errorf("%s allocates %v times: %v", name, got, err)
		}
	}
}

func BenchmarkHit(b *testing.B) {
	for name, v := range warmViews(b) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := v.again(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/1000, "ns/row")
		})
	}
}
