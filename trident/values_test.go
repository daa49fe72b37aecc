package trident_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

type amount[N any] struct {
	Word   string
	Amount N
}

// sums adds up amounts by word, and has the DRPC function "get".
func sums[N ops.Number](state states.Map, batches ...[]amount[N]) *trident.Topology {
	top := trident.NewTopology("sums")
	totals := top.NewStream("amounts", spouts.FixedRows(batches...)).GroupBy(word).PersistAggregate(state, ops.Sum[N]("amount", "total"))
	top.NewDRPCStream("get").StateQuery(totals, ops.MapGet(trident.Args, trident.Field[N]("total")))
	return top
}

func TestIntegersPastTwoToThe53StayExact(t *testing.T) {
	onEachStore(t, func(t *testing.T, store states.Store, kind states.Kind) {
		state := states.NewMap(store, kind, "sums", states.WithCache(0))
		job := run(t, sums(state,
			[]amount[int64]{{"odd", 1 << 53}, {"most", math.MaxInt64 - 1}, {"least", math.MinInt64 + 1}, {"zero", 5}},
			[]amount[int64]{{"odd", 1}, {"most", 1}, {"least", -1}, {"zero", -5}}))
		want := map[string]int64{"odd": 1<<53 + 1, "most": math.MaxInt64, "least": math.MinInt64, "zero": 0}
		equal(t, "read", want, committed(t, state))
		for key, n := range want {
			equal(t, "reply", fmt.Sprintf(`[[%q,%d]]`, key, n), ask(t, job, "get", key))
		}
		equal(t, "a miss", `[["absent",null]]`, ask(t, job, "get", "absent"))
	})
}

func unstorable[N ops.Number](t *testing.T, name, cause string, first N, then ...N) {
	for _, kind := range stateKinds {
		inBubble(t, name+"/"+kind.String(), func(t *testing.T) {
			state := states.NewMap(new(states.Memory), kind, "sums")
			good, bad := []amount[N]{{"fine", 1}, {"big", first}}, []amount[N]{{"fine", 1}, {"new", 1}}
			for _, n := range then {
				bad = append(bad, amount[N]{"big", n})
			}
			run(t, sums(state, good))
			before := stored(t, state)
			failsWith(t, build(t, sums(state, good, bad)).Run(t.Context()), `big"`, cause)
			equal(t, "stored", before, stored(t, state))
			equal(t, "keys", 2, len(before))
		})
	}
}

func TestAResultThatCannotBeStoredNamesItsKeyAndChangesNothing(t *testing.T) {
	unstorable[int64](t, "overflow with the state", "overflow", math.MaxInt64, 1)
	unstorable[int64](t, "overflow within the batch", "overflow", 1, math.MaxInt64, 1)
	unstorable[int64](t, "underflow", "overflow", math.MinInt64, -1)
	unstorable[uint64](t, "unsigned", "overflow", math.MaxUint64, 1)
	unstorable[int8](t, "narrow", "overflow", 100, 100)
	unstorable(t, "NaN", "NaN", 1, math.NaN())
	unstorable(t, "infinity", "Inf", math.MaxFloat64, math.MaxFloat64)
}

func TestAStringThatJSONWouldChangeIsNotStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, top := new(states.Memory).Opaque("last"), trident.NewTopology("text")
		top.NewStream("words", spouts.Fixed(word, []string{"a"}, []string{"\xff"})).
			PersistAggregate(state, ops.Combine(word, "greatest", strings.Clone, func(a, b string) string { return max(a, b) }))
		failsWith(t, build(t, top).Run(t.Context()), "last:$GLOBAL$", "UTF-8")
		equal(t, "stored", map[string]string{"$GLOBAL$": `[1,"a",null]`}, stored(t, state))
	})
}

type set map[string]bool

func marshalSet(s set) ([]byte, error) {
	return []byte(strings.Join(slices.Sorted(maps.Keys(s)), "\x00")), nil
}

func unmarshalSet(data []byte) (set, error) {
	s := set{}
	for member := range strings.SplitSeq(string(data), "\x00") {
		s[member] = true
	}
	return s, nil
}

// The merge changes its first argument, which must spoil neither the cache nor the previous value.
func TestAValueThatIsMergedInPlaceSurvivesARetry(t *testing.T) {
	for name, options := range map[string][]states.Option{"JSON": nil, "codec": {states.WithCodec(marshalSet, unmarshalSet)}} {
		inBubble(t, name, func(t *testing.T) {
			const pages trident.Field[set] = "pages"
			store, top := newSteeredStore(2), trident.NewTopology("pages")
			store.cutAt(3, true)
			state := store.opaque("pages", options...)
			seen := top.NewStream("clicks", spouts.FixedRows(
				[]click{{User: "ada", Page: "a"}, {User: "ada", Page: "b"}, {User: "bo"}},
				[]click{{User: "ada", Page: `"],`}, {User: "cy", Page: "a"}},
				[]click{{User: "ada", Page: "a"}},
			)).GroupBy(user).PersistAggregate(state, ops.Combine(page, pages, func(p string) set { return set{p: true} }, func(a, b set) set {
				maps.Copy(a, b)
				return a
			}))
			top.NewDRPCStream("pages").StateQuery(seen, ops.MapGet(trident.Args, pages)).Project(pages)
			job := run(t, top)

			got, err := newReader[string, set](t, state).GetAll(t.Context(), "ada", "bo", "cy")
			must(t, err)
			ada := set{"a": true, "b": true, `"],`: true}
			equal(t, "read", []trident.Entry[string, set]{{"ada", ada}, {"bo", set{"": true}}, {"cy", set{"a": true}}}, got)
			var reply [][]set
			must(t, json.Unmarshal([]byte(ask(t, job, "pages", "ada")), &reply))
			equal(t, "reply", [][]set{{ada}}, reply)
		})
	}
}

func TestAKeyExpiresFromTheCacheAsFromTheStore(t *testing.T) {
	for _, kind := range stateKinds {
		inBubble(t, kind.String(), func(t *testing.T) {
			queue, state := make(chan string), states.NewMap(new(states.Memory), kind, "counts", states.WithTTL(time.Minute))
			job := build(t, wordCount(spouts.Channel(line, queue), state))
			running := start(t, job)
			after := func(line string, wait time.Duration) map[string]int64 {
				queue <- line
				time.Sleep(wait)
				return committed(t, state)
			}
			equal(t, "at 40 s", map[string]int64{"old": 1, "renewed": 1}, after("old renewed", 40*time.Second))
			equal(t, "at 80 s", map[string]int64{"renewed": 2}, after("renewed", 40*time.Second))
			equal(t, "the reply", "[[0]]", ask(t, job, "words", "old"))
			equal(t, "at 81 s", map[string]int64{"old": 1, "renewed": 3}, after("old renewed", time.Second))
			equal(t, "an hour on", nil, after("", time.Hour))
			must(t, running.stop())
		})
	}
}

func TestTheCacheChangesOnlyHowMuchIsRead(t *testing.T) {
	var batches [][]string
	for i := range 20 {
		batches = append(batches, append(numbered(10), numbered(100)[i*5:][:5]...))
	}
	keysWritten := 0
	for _, batch := range batches {
		keysWritten += len(tally(batch))
	}
	reads := map[int]int64{}
	for _, size := range []int{0, 1, 100, 1000, 2000, 4000, 1 << 20} {
		store := newSteeredStore(2)
		state := store.opaque("counts", states.WithCache(size))
		run(t, wordCount(spouts.Fixed(line, batches...), state))
		reads[size] = store.reads.Load()
		equal(t, fmt.Sprint("counts with a cache of ", size), tally(batches...), committed(t, state))
	}
	equal(t, "reads with no cache", int64(keysWritten), reads[0])
	equal(t, "reads with room for all", 100, reads[1<<20])
}
