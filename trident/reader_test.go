package trident_test

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

// keysStayApart counts the first key once, the second twice and so on, and reads each back in every way.
func keysStayApart[K any](t *testing.T, name string, keys ...K) {
	binding, err := tuple.BindStruct[K]()
	isStruct := err == nil
	if !isStruct {
		binding = tuple.BindField(trident.Field[K]("key"))
	}
	fields := refs(binding.Schema())
	var want []trident.Entry[K, int64]
	var batches [][]K
	for i, key := range keys {
		want, batches = append(want, trident.Entry[K, int64]{key, int64(i + 1)}), append(batches, keys[i:])
	}
	keyAt := func(args string) (K, error) {
		i, err := strconv.Atoi(args)
		return keys[i], err
	}
	parse := ops.TryMap(trident.Args, "key", keyAt)
	if isStruct {
		parse = ops.Func(func(in struct{ Args string }) (K, error) { return keyAt(in.Args) })
	}
	_, redis := newMiniredis(t)
	for _, store := range []states.Store{newSteeredStore(3), redis} {
		t.Run(name+"/"+store.Info().Name, func(t *testing.T) {
			state, top := states.NewMap(store, states.Opaque, "counts", states.WithCache(0)), trident.NewTopology("keys")
			counts := top.NewStream("keys", &steeredSpout[K]{kind: spouts.Transactional, binding: binding, batches: batches}).
				GroupBy(fields[0], fields[1:]...).PersistAggregate(state, counting)
			top.NewDRPCStream("get").Each(parse).StateQuery(counts, ops.MapGetBy(count, fields...)).Project(count)
			job := run(t, top, trident.WithParallelism(3))

			reader, comparing := newReader[K, int64](t, state), cmpopts.EquateComparable(netip.Addr{})
			for i, key := range keys {
				equal(t, "reply", fmt.Sprintf("[[%d]]", i+1), ask(t, job, "get", strconv.Itoa(i)))
				n, found, err := reader.Get(t.Context(), key)
				must(t, err)
				equal(t, fmt.Sprint("Get of key ", i), []any{int64(i + 1), true}, []any{n, found})
			}
			all, err := reader.GetAll(t.Context(), keys...)
			must(t, err)
			equal(t, "GetAll", want, all, comparing, cmpopts.EquateNaNs())
			byValue := cmpopts.SortSlices(func(a, b trident.Entry[K, int64]) bool { return a.Value < b.Value })
			equal(t, "Scan", want, entries[K, int64](t, state), comparing, cmpopts.EquateNaNs(), byValue)
		})
	}
}

func TestKeysAsTheyReallyCome(t *testing.T) {
	type two struct{ A, B string }
	type mixed struct {
		Text   *string
		Number *int64
		Flag   *bool
	}
	type window struct {
		Start time.Time
		Host  netip.Addr
	}
	type code string
	noon := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)

	keysStayApart(t, "text", "", " ", ":", `\`, `\:`, `\N`, "null", "$GLOBAL$", "{a}", "}{", "*", "[a]?", "a\r\nb", "\x00", "\xff", "\xfe", "é", "e\u0301")
	keysStayApart(t, "text or null", nil, new(""), new(`\N`), new("null"))
	keysStayApart(t, "bytes", []byte{}, []byte{0}, []byte{0xff, ':'}, []byte(`\N`))
	keysStayApart(t, "named text", code("a"), code("a:"))
	keysStayApart(t, "separators", two{"a:b", "c"}, two{"a", "b:c"}, two{`a\`, "b"}, two{"a", `\b`}, two{"", ""}, two{":", ""}, two{"", ":"})
	keysStayApart(t, "zeros and nulls", mixed{}, mixed{Text: new("")}, mixed{Number: new(int64(0))}, mixed{Flag: new(false)},
		mixed{new(""), new(int64(0)), new(false)}, mixed{Text: new("0")}, mixed{Text: new("false")})
	keysStayApart[int64](t, "integers", 0, -1, 1<<53, 1<<53+1, math.MaxInt64, math.MinInt64)
	keysStayApart[uint64](t, "unsigned", 0, math.MaxUint64, math.MaxUint64-1)
	keysStayApart(t, "floats", 0, 0.1, math.Nextafter(0.1, 1), 1e300, math.Inf(-1), math.NaN())
	keysStayApart(t, "booleans", new(false), nil, new(true))
	keysStayApart(t, "times", noon, noon.Add(1), time.Time{}, noon.Add(time.Hour).In(time.FixedZone("", 3600)))
	keysStayApart(t, "windows", window{noon, netip.IPv6Loopback()}, window{noon, netip.Addr{}}, window{Host: netip.MustParseAddr("192.0.2.1")})
}

func TestOneInstantIsOneKeyInAnyZone(t *testing.T) {
	const at trident.Field[time.Time] = "at"
	noon := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)
	state, top := new(states.Memory).NonTransactional("counts"), trident.NewTopology("times")
	top.NewStream("times", spouts.Fixed(at, []time.Time{noon, noon.In(time.FixedZone("", 3600))})).GroupBy(at).PersistAggregate(state, counting)
	run(t, top)
	equal(t, "stored", map[string]string{`2024-02-29T12\:00\:00Z`: "2"}, stored(t, state))
}

func TestAKeyWithNoTextIsABadRecord(t *testing.T) {
	const at trident.Field[time.Time] = "at"
	state, top := new(states.Memory).Opaque("counts"), trident.NewTopology("times")
	tooLate := time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	top.NewStream("times", spouts.Fixed(at, []time.Time{{}, tooLate})).GroupBy(at).PersistAggregate(state, counting)
	err := build(t, top).Run(t.Context())
	isError(t, err, ops.ErrBadRecord)
	failsWith(t, err, "batch 1, record 2", "year")
	_, _, err = newReader[time.Time, int64](t, state).Get(t.Context(), tooLate)
	failsWith(t, err, "year")
}

// byUserAndRegion has ada in eu twice, and bo in no region once.
func byUserAndRegion(t *testing.T) (grouped, global states.Map) {
	store, top := new(states.Memory), trident.NewTopology("clicks")
	all := top.NewStream("clicks", spouts.FixedRows([]click{{User: "ada", Region: new("eu")}, {User: "bo"}, {User: "ada", Region: new("eu")}}))
	all.GroupBy(user, region).PersistAggregate(store.Opaque("grouped"), counting)
	all.PersistAggregate(store.Opaque("global"), counting)
	run(t, top)
	return store.Opaque("grouped"), store.Opaque("global")
}

func TestAKeysMembersMayComeInAnyOrder(t *testing.T) {
	type key struct {
		Where *string `trident:"region"`
		User  string
	}
	state, _ := byUserAndRegion(t)
	ada, bo := key{new("eu"), "ada"}, key{nil, "bo"}
	got, err := newReader[key, int](t, state).GetAll(t.Context(), bo, key{new("ada"), "eu"}, ada, bo)
	must(t, err)
	equal(t, "GetAll", []trident.Entry[key, int]{{bo, 1}, {ada, 2}, {bo, 1}}, got)
	equal(t, "Scan", got[:2], entries[key, int](t, state), cmpopts.SortSlices(func(a, b trident.Entry[key, int]) bool { return a.Value < b.Value }))
}

func TestTheGlobalValueHasTheEmptyKey(t *testing.T) {
	_, state := byUserAndRegion(t)
	total, found, err := newReader[struct{}, int64](t, state).Get(t.Context(), struct{}{})
	must(t, err)
	equal(t, "Get", []any{int64(3), true}, []any{total, found})
	equal(t, "Scan", []trident.Entry[struct{}, int64]{{Value: 3}}, entries[struct{}, int64](t, state))
}

// readError is the first error of making a reader and scanning with it.
func readError[K, V any](ctx context.Context, state states.Map) error {
	reader, err := trident.NewReader[K, V](state)
	if err != nil {
		return err
	}
	for _, err := range reader.Scan(ctx) {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestAReaderOfOtherTypesIsRefused(t *testing.T) {
	type right struct {
		User   string
		Region *string
	}
	grouped, global := byUserAndRegion(t)
	const shape = "opaque (user string, region string) -> integer"
	type unscannable struct{ states.Store }
	for name, c := range map[string]struct {
		read  func(context.Context, states.Map) error
		state states.Map
		want  string
	}{
		"one field of two":      {readError[string, int64], grouped, shape},
		"no key":                {readError[struct{}, int64], grouped, shape},
		"a key for the global":  {readError[string, int64], global, "opaque () -> integer"},
		"another name":          {readError[struct{ User, Area string }, int64], grouped, shape},
		"another type":          {readError[struct{ User, Region int }, int64], grouped, shape},
		"another value":         {readError[right, string], grouped, shape},
		"another kind":          {readError[right, int64], states.NewMap(grouped.Store(), states.Transactional, "grouped"), shape},
		"no pointer for null":   {readError[struct{ User, Region string }, int64], grouped, "make that field a pointer"},
		"a key that is none":    {readError[[]string, int64], grouped, "cannot be the key"},
		"a member that is none": {readError[struct{ User, Region []string }, int64], grouped, "cannot be the key"},
		"a pointer to a value":  {readError[right, *int64], grouped, "pointer"},
		"a value with no JSON":  {readError[right, func()], grouped, "func()"},
		"no store":              {readError[right, int64], states.Map{}, "no store"},
		"no scan":               {readError[right, int64], states.NewMap(unscannable{grouped.Store()}, states.Opaque, "grouped"), "cannot be scanned"},
	} {
		t.Run(name, func(t *testing.T) { failsWith(t, c.read(t.Context(), c.state), c.want) })
	}
}

func TestAValueTooLargeForTheReadersTypeIsAnError(t *testing.T) {
	state := new(states.Memory).Opaque("sums")
	run(t, sums(state, []amount[int64]{{"a", 300}}))
	failsWith(t, readError[string, int8](t.Context(), state), `"sums:a"`, "300")
}

func TestAnErrorOfTheReadersCodecNamesTheKey(t *testing.T) {
	store := new(states.Memory)
	marshal := func(int64) ([]byte, error) { return nil, nil }
	state := store.Opaque("counts", states.WithCodec(marshal, func([]byte) (int64, error) { return 0, errBoom }))
	run(t, wordCount(spouts.Fixed(line, []string{"a"}), state))
	err := readError[string, int64](t.Context(), state)
	isError(t, err, errBoom)
	failsWith(t, err, `"counts:a"`)
}

func TestAReaderMayComeBeforeTheJob(t *testing.T) {
	state := new(states.Memory).Opaque("counts")
	reader := newReader[string, int64](t, state)
	get := func(keys ...string) []trident.Entry[string, int64] {
		found, err := reader.GetAll(t.Context(), keys...)
		must(t, err)
		return found
	}
	equal(t, "before", nil, get("a"))
	equal(t, "a scan before", nil, committed(t, state))
	run(t, wordCount(spouts.Fixed(line, []string{"a"}), state))
	equal(t, "after", []trident.Entry[string, int64]{{"a", 1}}, get("absent", "a"))
	equal(t, "no keys", nil, get())
}

func TestAScanEndsWithItsLoopOrItsContext(t *testing.T) {
	state := newSteeredStore(2).opaque("counts")
	run(t, wordCount(spouts.Fixed(line, numbered(3000)), state))
	seen := 0
	for range newReader[string, int64](t, state).Scan(t.Context()) {
		if seen++; seen == 1100 {
			break
		}
	}
	equal(t, "entries", 1100, seen)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	isError(t, readError[string, int64](ctx, state), context.Canceled)
}

// Every batch adds one to every word, so a read across a commit would give counts that differ.
func TestGetAllSeesOneTxIDWhileCountsGrow(t *testing.T) {
	for _, kind := range []states.Kind{states.Transactional, states.Opaque} {
		inBubble(t, kind.String(), func(t *testing.T) {
			words, store := numbered(20), newSteeredStore(4)
			state := states.NewMap(store, kind, "counts")
			reader := newReader[string, int64](t, state)
			var mu sync.Mutex
			seen := map[int64]bool{}
			store.around = func(ctx context.Context, write func() error) error {
				err := write()
				all, readErr := reader.GetAll(ctx, words...)
				if readErr != nil || len(all) != 0 && len(all) != len(words) {
					t.Errorf("read %d words: %v", len(all), readErr)
				}
				mu.Lock()
				defer mu.Unlock()
				for _, entry := range all {
					equal(t, entry.Key, all[0].Value, entry.Value)
					seen[entry.Value] = true
				}
				return err
			}
			run(t, wordCount(spouts.Fixed(line, words, words, words), state))
			equal(t, "the counts that were seen", map[int64]bool{1: true, 2: true, 3: true}, seen)
		})
	}
}
