package trident_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

func TestChangesThatJustWork(t *testing.T) {
	rdb := onMiniredis(t)
	// The new states come first in the topology, where the log would go if it followed them.
	counts, added, hashed := redisstate.Opaque(rdb, "counts"), redisstate.Transactional(rdb, "added"), redisstate.Opaque(rdb, "hashed", states.WithHash("h"))
	batches := [][]string{{"a b", "a"}, {"a c"}, {"b x", "x a"}, {"c", "a", "c"}}
	version := func(n int, options ...trident.Option) *trident.Job {
		top := trident.NewTopology("job")
		words := top.NewStream("lines", spouts.Fixed(line, batches[:n]...)).Each(ops.Split(line, word))
		if n >= 3 {
			words = words.Each(ops.Filter(word, func(word string) bool { return word != "x" }))
		}
		if n >= 2 {
			words.GroupBy(word).PersistAggregate(hashed, counting)
			words.GroupBy(word).PersistAggregate(added, counting)
		}
		state := words.GroupBy(word).PersistAggregate(counts, counting)
		if n >= 2 {
			top.NewDRPCStream("count").StateQuery(state, ops.MapGet(trident.Args, count)).Project(count)
		}
		return run(t, top, options...)
	}
	version(1, trident.WithParallelism(1))
	equal(t, "the new query", "[[3]]", ask(t, version(2, trident.WithParallelism(4)), "count", "a"))
	version(3, trident.WithParallelism(2))
	version(4, trident.WithBatchSize(1), trident.WithMaxPending(1))

	equal(t, "the old state", map[string]int64{"a": 5, "b": 2, "c": 3}, committed(t, counts))
	for _, state := range []states.Map{added, hashed} {
		equal(t, "a new state", map[string]int64{"a": 3, "b": 1, "c": 3}, committed(t, state))
	}
}

// dumpStrings gives all that a Redis holds, which must be strings.
func dumpStrings(t *testing.T, rdb redis.UniversalClient) map[string]string {
	t.Helper()
	keys, err := rdb.Keys(t.Context(), "*").Result()
	must(t, err)
	all := map[string]string{}
	for _, key := range keys {
		all[key], err = rdb.Get(t.Context(), key).Result()
		must(t, err)
	}
	return all
}

// always gives every key that value.
func always[V any](value V) ops.Combiner {
	return ops.Reduce(trident.Field[V]("value"), func() V { return value }, func(V, struct{ Word string }) (V, error) { return value, nil })
}

func TestChangesThatWouldCorrupt(t *testing.T) { testChangesThatWouldCorrupt(t, onMiniredis(t)) }

func testChangesThatWouldCorrupt(t *testing.T, rdb redis.UniversalClient) {
	t.Helper()
	type usage struct{ Calls, Cents int64 }
	type version struct {
		topology, stream string
		kind             states.Kind
		key              []tuple.Ref
		value            ops.Combiner
	}
	job := func(change func(*version), batches ...[]string) *trident.Job {
		v := version{"job", "lines", states.Opaque, []tuple.Ref{word}, always(usage{1, 2})}
		change(&v)
		top := trident.NewTopology(v.topology)
		top.NewStream(v.stream, spouts.Fixed(line, batches...)).Each(ops.Split(line, word)).
			GroupBy(v.key[0], v.key[1:]...).PersistAggregate(states.NewMap(redisstate.Store(rdb), v.kind, "usage"), v.value)
		return build(t, top)
	}
	must(t, job(func(*version) {}, []string{"a"}).Run(t.Context()))
	before := dumpStrings(t, rdb)

	const describe, keep = "describe it as before, or give it a new name", `"cents integer", which its new type would lose or misread: keep that member`
	for name, test := range map[string]struct {
		change func(*version)
		want   string
	}{
		"another key field": {func(v *version) { v.key = []tuple.Ref{line} }, describe},
		"one more field":    {func(v *version) { v.key = []tuple.Ref{word, line} }, describe},
		"value type":        {func(v *version) { v.value = counting }, describe},
		"renamed member":    {func(v *version) { v.value = always(struct{ Calls, Price int64 }{}) }, keep},
		"type of a member": {func(v *version) {
			v.value = always(struct {
				Calls int64
				Cents float64
			}{})
		}, keep},
		"kind":           {func(v *version) { v.kind = states.Transactional }, describe},
		"another job":    {func(v *version) { v.topology = "other" }, `belongs to the topology "job": use that name to go on with it, or give the state a new name`},
		"renamed stream": {func(v *version) { v.stream = "input" }, "keep the old name"},
	} {
		t.Run(name, func(t *testing.T) {
			err := job(test.change, []string{"a"}, []string{"a b"}).Run(t.Context())
			isError(t, err, trident.ErrIncompatible)
			failsWith(t, err, test.want)
			equal(t, "Redis", before, dumpStrings(t, rdb))
		})
	}

	// A member may be added, and is then kept like the others. A reader need not know it.
	wider := func(v *version) { v.value = always(struct{ Calls, Cents, Tax int64 }{3, 4, 5}) }
	must(t, job(wider, []string{"a"}, []string{"a"}).Run(t.Context()))
	failsWith(t, job(func(*version) {}).Run(t.Context()), `"tax integer"`)
	equal(t, "the values", []trident.Entry[string, usage]{{Key: "a", Value: usage{3, 4}}}, entries[string, usage](t, redisstate.Opaque(rdb, "usage")))
}

func TestANewStateInAnotherStoreDoesNotMoveTheLog(t *testing.T) {
	old, other := onMiniredis(t), onMiniredis(t)
	counts, total := redisstate.Opaque(old, "counts"), redisstate.Opaque(other, "total")
	run(t, wordCount(spouts.Fixed(line, []string{"a"}), counts))
	top, before := countAndTotal("wordcount", spouts.Fixed(line, []string{"a"}, []string{"a b"}), counts, total), dumpStrings(t, old)

	failsWith(t, build(t, top).Run(t.Context()), "batch log is gone or in another store")
	equal(t, "the stores", []map[string]string{before, nil}, []map[string]string{dumpStrings(t, old), dumpStrings(t, other)})
	run(t, top, trident.WithLogStore(counts.Store()))
	equal(t, "the counts", map[string]int64{"a": 2, "b": 1}, committed(t, counts))
}
