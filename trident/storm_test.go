package trident_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

func newMiniredis(t *testing.T) (*miniredis.Miniredis, states.Store) {
	server := miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	t.Cleanup(func() { client.Close() })
	return server, redisstate.Store(client)
}

// onEachStore runs a test on each kind of state, in memory and in a fake Redis.
func onEachStore(t *testing.T, test func(*testing.T, states.Store, states.Kind)) {
	for _, kind := range stateKinds {
		t.Run("memory/"+kind.String(), func(t *testing.T) { test(t, new(states.Memory), kind) })
		t.Run("redis/"+kind.String(), func(t *testing.T) {
			_, store := newMiniredis(t)
			test(t, store, kind)
		})
	}
}

func TestStormsAnswers(t *testing.T) {
	onEachStore(t, func(t *testing.T, store states.Store, kind states.Kind) {
		state := states.NewMap(store, kind, "counts")
		first, second := []string{"hello the man said", "the"}, []string{"the man on the moon", "where are you"}
		job := run(t, wordCount(spouts.Fixed(line, first), state))
		equal(t, "the", "[[2]]", ask(t, job, "words", "the"))
		job = run(t, wordCount(spouts.Fixed(line, first, second), state))
		equal(t, "the", "[[4]]", ask(t, job, "words", "the"))
		equal(t, "four words", "[[8]]", ask(t, job, "words", "man where you the"))
		equal(t, "no word", "[[0]]", ask(t, job, "words", "absent"))
	})
}

func TestStormsStoredValues(t *testing.T) {
	const global = "$REDIS-MAP-STATE-GLOBAL"
	captured := map[states.Kind]map[string]string{
		states.Opaque:           {"cat": "[2,2,1]", "dog": "[1,1,null]", "sat": "[2,1,null]", "the": "[2,3,2]", global: "[2,7,4]"},
		states.Transactional:    {"cat": "[2,2]", "dog": "[1,1]", "sat": "[2,1]", "the": "[2,3]", global: "[2,7]"},
		states.NonTransactional: {"cat": "2", "dog": "1", "sat": "1", "the": "3", global: "7"},
	}
	for kind, values := range captured {
		t.Run(kind.String(), func(t *testing.T) {
			countInto := func(store states.Store) (counts, total states.Map) {
				counts, total = states.NewMap(store, kind, "counts"), states.NewMap(store, kind, "total")
				top := trident.NewTopology("storm")
				words := top.NewStream("lines", spouts.Fixed(line, []string{"the cat the dog"}, []string{"the cat sat"})).Each(ops.Split(line, word))
				words.GroupBy(word).PersistAggregate(counts, ops.Count(count))
				words.PersistAggregate(total, ops.Count(count))
				run(t, top)
				return counts, total
			}
			byWord := maps.Clone(values)
			delete(byWord, global)

			counts, total := countInto(new(states.Memory))
			equal(t, "counts in memory", byWord, stored(t, counts))
			equal(t, "the total in memory", map[string]string{"$GLOBAL$": values[global]}, stored(t, total))

			server, store := newMiniredis(t)
			countInto(store)
			want, got := map[string]string{"total:" + global: values[global]}, map[string]string{}
			for word, value := range byWord {
				want["counts:"+word] = value
			}
			for _, key := range server.Keys() {
				if !strings.HasPrefix(key, "_trident:") {
					got[key], _ = server.Get(key)
				}
				equal(t, "the expiry of "+key, 0, server.TTL(key))
			}
			equal(t, "the keys in Redis", want, got)
		})
	}
}

// Storm's rules decide about a key that holds the incoming txid already, which here is written behind the job's back.
func TestStormsRulesForATxID(t *testing.T) {
	for name, c := range map[string]struct {
		kind       states.Kind
		txid       int
		batch      string
		have, want map[string]string
	}{
		"transactional": {
			states.Transactional, 3, "man man dog",
			map[string]string{"man": "[1,3]", "dog": "[3,4]"}, map[string]string{"man": "[3,5]", "dog": "[3,4]"},
		},
		"opaque, a new txid":    {states.Opaque, 3, "k k", map[string]string{"k": "[2,4,1]"}, map[string]string{"k": "[3,6,4]"}},
		"opaque, the same txid": {states.Opaque, 2, "k k", map[string]string{"k": "[2,4,1]"}, map[string]string{"k": "[2,3,1]"}},
		"non-transactional":     {states.NonTransactional, 2, "k k", map[string]string{"k": "4"}, map[string]string{"k": "6"}},
		"further elements":      {states.Opaque, 3, "k k", map[string]string{"k": `[2,4,1,"x"]`}, map[string]string{"k": "[3,6,4]"}},
	} {
		t.Run(name, func(t *testing.T) {
			state, earlier := states.NewMap(new(states.Memory), c.kind, "counts"), make([][]string, c.txid-1)
			run(t, wordCount(spouts.Fixed(line, earlier...), state))
			plant(t, state, c.have)
			run(t, wordCount(spouts.Fixed(line, append(earlier, []string{c.batch})...), state))
			equal(t, "stored", c.want, stored(t, state))
		})
	}
}

func TestKeysThatStormLeftAreAddedToOnlyIfAsked(t *testing.T) {
	store, spout := new(states.Memory), spouts.Fixed(line, []string{"cat dog"})
	plant(t, store.Opaque("counts"), map[string]string{"cat": "[41,2,1]"})
	failsWith(t, build(t, wordCount(spout, store.Opaque("counts"))).Run(t.Context()), "counts:cat", "WithInheritedKeys")

	state := store.Opaque("counts", states.WithInheritedKeys(states.Inheritance{Kind: states.Opaque, TxID: 41}))
	run(t, wordCount(spout, state))
	equal(t, "stored", map[string]string{"cat": "[42,3,2]", "dog": "[42,1,null]"}, stored(t, state))
}

func TestAStoredValueOfTheWrongShapeIsNamedAndKept(t *testing.T) {
	for _, value := range []string{"5", "[1,2]", `[1,"two",null]`, "[1,2.5,null]", "[9,2,1]", "text", "[1,99999999999999999999,null]"} {
		t.Run(value, func(t *testing.T) {
			state := new(states.Memory).Opaque("counts")
			run(t, wordCount(spouts.Fixed(line, []string{"cat"}), state))
			plant(t, state, map[string]string{"cat": value})

			job := build(t, wordCount(spouts.Fixed(line, []string{"cat"}, []string{"dog cat"}), state))
			_, queryErr := job.Execute(t.Context(), "words", "cat")
			_, _, readErr := newReader[string, int64](t, state).Get(t.Context(), "cat")
			for _, err := range []error{job.Run(t.Context()), queryErr, readErr} {
				isError(t, err, trident.ErrIncompatible)
				failsWith(t, err, `"counts:cat"`)
			}
			equal(t, "stored", map[string]string{"cat": value}, stored(t, state))
		})
	}
}
