package trident_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const stormGlobal = "$REDIS-MAP-STATE-GLOBAL"

// leftByStorm is what storm-redis 2.8.8 wrote for the batches "the cat the dog" and "the cat sat".
var leftByStorm = map[states.Kind]map[string]string{
	states.Opaque:           {"cat": "[2,2,1]", "dog": "[1,1,null]", "sat": "[2,1,null]", "the": "[2,3,2]", stormGlobal: "[2,7,4]"},
	states.Transactional:    {"cat": "[2,2]", "dog": "[1,1]", "sat": "[2,1]", "the": "[2,3]", stormGlobal: "[2,7]"},
	states.NonTransactional: {"cat": "2", "dog": "1", "sat": "1", "the": "3", stormGlobal: "7"},
}

var stormBatches = []string{"the cat the dog", "the cat sat"}

var stormLayouts = []string{"keys", "hash, copied", "hash, in place"}

// afterStorm puts Storm's values in Redis, under a name or in a hash of that name, and gives the states that go on
// from them.
func afterStorm(t *testing.T, rdb redis.UniversalClient, name, layout string, kind states.Kind, txid int64) (counts, total states.Map) {
	t.Helper()
	in := states.Inheritance{Kind: kind, TxID: txid}
	if kind == states.NonTransactional {
		in.TxID = 0
	}
	var options []states.Option
	if layout == "keys" {
		for key, value := range leftByStorm[kind] {
			must(t, rdb.Set(t.Context(), name+key, value, 0).Err())
		}
		in.From = redisstate.Keys(rdb, name)
	} else if must(t, rdb.HSet(t.Context(), name+"storm", leftByStorm[kind]).Err()); layout == "hash, copied" {
		in.From = redisstate.Hash(rdb, name+"storm")
	} else {
		options = append(options, states.WithHash(name+"storm"))
	}
	options = append(options, states.WithInheritedKeys(in))
	return states.NewMap(redisstate.Store(rdb), kind, name+"counts", options...), states.NewMap(redisstate.Store(rdb), kind, name+"total", options...)
}

func countAndTotal(name string, spout spouts.Spout, counts, total states.Map) *trident.Topology {
	top := trident.NewTopology(name)
	words := top.NewStream("lines", spout).Each(ops.Split(line, word))
	words.PersistAggregate(total, counting)
	state := words.GroupBy(word).PersistAggregate(counts, counting)
	top.NewDRPCStream("count").StateQuery(state, ops.MapGet(trident.Args, count)).Project(count)
	return top
}

func wantCountsAndTotal(t *testing.T, counts, total states.Map, lines ...string) {
	t.Helper()
	want, sum := tally(lines), int64(0)
	for _, n := range want {
		sum += n
	}
	equal(t, "the counts", want, committed(t, counts))
	equal(t, "the total", []trident.Entry[struct{}, int64]{{Value: sum}}, entries[struct{}, int64](t, total))
}

// testStormsValues tries each kind in the layouts, each time in an empty Redis.
func testStormsValues(t *testing.T, empty func(*testing.T) redis.UniversalClient, layouts ...string) {
	t.Helper()
	for _, layout := range layouts {
		for _, kind := range stateKinds {
			for _, txid := range []int64{2, 1} {
				if txid == 1 && kind == states.NonTransactional {
					continue
				}
				t.Run(fmt.Sprint(layout, ", ", kind, ", after txid ", txid), func(t *testing.T) { testStormsValuesIn(t, empty(t), layout, kind, txid) })
			}
		}
	}
}

func testStormsValuesIn(t *testing.T, rdb redis.UniversalClient, layout string, kind states.Kind, txid int64) {
	t.Helper()
	counts, total := afterStorm(t, rdb, "", layout, kind, txid)
	// The first batch lacks keys of Storm's txid 2, and the second has them, and text that is named like other keys.
	next := []string{"the end", "cat sat " + stormGlobal + " _trident:log:storm:0 total:" + stormGlobal}
	job := build(t, countAndTotal("storm", spouts.Fixed(line, next[:1], next[1:]), counts, total))

	_, err := job.Execute(t.Context(), "count", "the")
	isError(t, err, states.ErrUnavailable)
	if txid == 1 && kind == states.Transactional {
		size := rdb.DBSize(t.Context()).Val()
		err := job.Run(t.Context())
		isError(t, err, trident.ErrIncompatible)
		failsWith(t, err, "holds txid 2, which did not commit", "run Storm until that batch commits")
		equal(t, "the number of keys", size, rdb.DBSize(t.Context()).Val())
		return
	}
	for range 2 {
		must(t, job.Run(t.Context()))
		wantCountsAndTotal(t, counts, total, append(next, stormBatches[:txid]...)...)
	}
	equal(t, "the query", fmt.Sprintf("[[%d]]", 2+txid), ask(t, job, "count", "the"))

	got := rdb.HGetAll(t.Context(), "storm").Val()
	switch layout {
	case "keys":
		for key := range leftByStorm[kind] {
			got[key] = rdb.Get(t.Context(), key).Val()
		}
	case "hash, in place":
		want := map[states.Kind]string{states.Opaque: fmt.Sprintf("[%d,%d,%d]", txid+1, txid+2, txid+1), states.Transactional: "[3,4]", states.NonTransactional: "4"}
		equal(t, "the field", want[kind], got["the"])
		return
	}
	equal(t, "Storm's own values", leftByStorm[kind], got)
}

func onMiniredis(t *testing.T) redis.UniversalClient {
	rdb := redis.NewClient(&redis.Options{Addr: miniredis.RunT(t).Addr()})
	t.Cleanup(func() { rdb.Close() })
	return rdb
}

func TestAJobGoesOnFromStormsValues(t *testing.T) { testStormsValues(t, onMiniredis, stormLayouts...) }

func TestAHashHasOneOwner(t *testing.T) {
	rdb, spout := onMiniredis(t), spouts.Fixed(line, []string{"cat"})
	inHash := func(name, hash string, more ...states.Option) states.Map {
		return redisstate.Opaque(rdb, name, append(more, states.WithHash(hash))...)
	}
	run(t, countAndTotal("first", spout, inHash("counts", "words"), inHash("total", "words")))
	before, keys := maps.Clone(rdb.HGetAll(t.Context(), "words").Val()), rdb.Keys(t.Context(), "*").Val()
	inherit := states.WithInheritedKeys(states.Inheritance{Kind: states.Opaque, TxID: 1})
	for want, top := range map[string]*trident.Topology{
		`would share {hash}words with state "counts"`: countAndTotal("second", spout, inHash("more", "words", inherit), inHash("sum", "sums")),
		"now described as opaque (word string) -> integer: describe it as before": countAndTotal(
			"first", spout, redisstate.Opaque(rdb, "counts"), inHash("total", "words")),
	} {
		err := build(t, top).Run(t.Context())
		isError(t, err, trident.ErrIncompatible)
		failsWith(t, err, want)
	}
	equal(t, "the hash", before, rdb.HGetAll(t.Context(), "words").Val())
	equal(t, "the keys", keys, rdb.Keys(t.Context(), "*").Val())
}

func TestMistakesInAnInheritance(t *testing.T) {
	for want, in := range map[string]states.Inheritance{
		"no such kind as 7":                            {Kind: 7},
		"bare values have no txid":                     {TxID: 2},
		"TxID is 0: give the last txid":                {Kind: states.Transactional},
		"keys cannot be renamed in place":              {Key: func(string) []string { return nil }},
		"opaque values cannot become transactional in": {Kind: states.Opaque, TxID: 2},
	} {
		_, err := wordCount(spouts.Fixed(line), new(states.Memory).Transactional("counts", states.WithInheritedKeys(in))).Build()
		failsWith(t, err, `the inheritance of state "counts"`, want)
	}
}
