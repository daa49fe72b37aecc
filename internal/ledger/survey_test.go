package ledger

import (
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A client is another way to reach a server.
type client struct{ *server }

func TestRefusalLeavesTheRunningJobAlone(t *testing.T) {
	tests := []struct {
		name   string
		change func(cfg *Config, store *server)
		want   string
	}{
		{"kind", func(cfg *Config, store *server) {
			*cfg = config(cfg.Log, states.NewMap(store, states.Transactional, "counts"))
		}, `state "counts" is stored as opaque (word string) -> integer, but is now described as transactional (word string) -> integer`},
		{"key's name", func(cfg *Config, _ *server) { cfg.States[0].Shape.Key[0].Name = "user" }, "now described as opaque (user string) -> integer"},
		{"key's format", func(cfg *Config, _ *server) { cfg.States[0].Shape.Key[0].Format = "integer" }, "now described as opaque (word integer) -> integer"},
		{"no key", func(cfg *Config, _ *server) { cfg.States[0].Shape.Key = nil }, "now described as opaque () -> integer"},
		{"value", func(cfg *Config, _ *server) { cfg.States[0].Shape.Value = "object" }, "-> object: describe it as before, or give it a new name"},
		{"state's shards", func(cfg *Config, store *server) {
			*cfg = config(cfg.Log, opaque(&server{shards: append(store.shards, new(states.Memory))}, "counts"))
		}, `the server of state "counts" had 1 shards, and now has 2`},
		{"log's shards", func(cfg *Config, _ *server) {
			cfg.Log = &server{shards: append(cfg.Log.(*server).shards, new(states.Memory))}
		}, `"shards":2}}: run it on the store that it was made on`},
		{"another topology", func(cfg *Config, _ *server) { cfg.Topology = "other" }, `state "counts" belongs to the topology "job"`},
		{"renamed stream", func(cfg *Config, _ *server) { cfg.Spouts = map[string]spouts.Spout{"input": spout{}} },
			`stream "in" is gone and stream "input" is new`},
		{"two clients", func(cfg *Config, store *server) {
			*cfg = config(cfg.Log, opaque(store, "counts"), opaque(client{store}, "more"))
		}, `state "more" reaches the same server as another state, through another client`},
		{"keys that are there", func(cfg *Config, store *server) {
			store.set(0, "more:x", "[1,1,null]")
			*cfg = config(cfg.Log, opaque(store, "counts"), opaque(store, "more"))
		}, `state "more" is new to the job, but key "more:x" is there already`},
		{"inheriting in a job that has run", func(cfg *Config, store *server) {
			store.set(0, "more:x", "5")
			*cfg = config(cfg.Log, opaque(store, "more", states.WithInheritedKeys(states.Inheritance{})))
		}, `state "more" cannot inherit values in a job that has run before`},
		{"inheriting in a state that was made empty", func(cfg *Config, store *server) {
			*cfg = config(cfg.Log, opaque(store, "counts", states.WithInheritedKeys(states.Inheritance{})))
		}, `state "counts" was made empty, and cannot inherit values now`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			log, store := newServer(1), newServer(1)
			counts := opaque(store, "counts")
			running, cfg := start(t, config(log, counts), "a"), config(log, counts)
			test.change(&cfg, store)
			before := []map[string]string{log.dump(0), store.dump(0)}
			wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrIncompatible, test.want)
			expect.Equal(t, "the stores", before, []map[string]string{log.dump(0), store.dump(0)})
			must(t, count(running, "a"))
			wantCounts(t, counts, "a=2")
		})
	}
}

func TestAStoreThatCannotListItsKeysCannotInherit(t *testing.T) {
	s := newServer(1)
	unlisted := struct{ states.Store }{s}
	cfg := config(s, opaque(unlisted, "counts", states.WithInheritedKeys(states.Inheritance{})))
	wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrIncompatible, `state "counts" cannot inherit values, because server cannot list its keys`)
	expect.Equal(t, "the store", map[string]string{}, s.dump(0))
}

func TestRecordsThatCannotBeRead(t *testing.T) {
	const newer = `{"format":2,"epoch":[],"layout":7,"key":{}}`
	tests := []struct{ key, value, want string }{
		{"_trident:job:job", newer, "has the stored format 2, and this version of go-trident knows only 1: upgrade it"},
		{"_trident:log:job:0", newer, "has the stored format 2"},
		{"_trident:state:counts", newer, "has the stored format 2"},
		{"_trident:log:job:0", "{}", `holds "{}", which names no format; restore`},
		{"_trident:log:job:0", "hello", `holds "hello", which is no record of format 1`},
		{"_trident:head:job:0", "[]", `holds "[]", which is no record of format 1`},
	}
	for _, test := range tests {
		t.Run(test.key, func(t *testing.T) {
			store := newServer(1)
			cfg := config(store, opaque(store, "counts"))
			start(t, cfg, "a")
			store.set(0, test.key, test.value)
			before := store.dump(0)
			wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrIncompatible, `key "`+test.key+`" `+test.want)
			expect.Equal(t, "the store", before, store.dump(0))
		})
	}
}

func TestNewJobOnTwoClientsOfOneStore(t *testing.T) {
	store := newServer(1)
	l := New(config(store, opaque(store, "counts"), opaque(client{store}, "more")))
	wantError(t, errorOf(l.TakeOver(ctx)), states.ErrConflict, "")
	wantError(t, errorOf(l.TakeOver(ctx)), ErrIncompatible, "give both the same client")
	start(t, config(store, opaque(store, "counts"), opaque(store, "more")), "a")
}

func TestServersOfTwoStoresMixedUp(t *testing.T) {
	log, one, two := newServer(1), newServer(2), newServer(2)
	cfg := config(log, opaque(one, "one"), opaque(two, "two"))
	start(t, cfg, "a b c")
	one.shards[1], two.shards[1] = two.shards[1], one.shards[1]
	wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrIncompatible, "shard 1 of server was part of another store")
}

func TestInheritedKeysStartAboveTheirTxIDs(t *testing.T) {
	store := newServer(1)
	store.set(0, "counts:a", "[41,5,4]")
	store.set(0, "counts:b", "[7,2,null]")
	counts := opaque(store, "counts", states.WithInheritedKeys(states.Inheritance{Kind: states.Opaque, TxID: 41}))
	l := New(config(store, counts))
	expect.Equal(t, "the txid", 41, takeOver(t, l).TxID)
	wantCounts(t, counts, "a=5 b=2")
	must(t, count(l, "a c"))
	expect.Equal(t, "the key", "[42,6,5]", store.dump(0)["counts:a"])

	start(t, config(store, opaque(store, "counts")), "b") // They are the job's own by now.
	wantCounts(t, counts, "a=6 b=3 c=1")
}

func TestStateDroppedAndAddedBack(t *testing.T) {
	store := newServer(1)
	counts, more := opaque(store, "counts"), opaque(store, "more")
	start(t, config(store, counts), "a")
	start(t, config(store, counts, more), "a")
	start(t, config(store, counts))
	start(t, config(store, counts, more), "a") // It has missed no batch.
	start(t, config(store, counts), "a", "a")
	wantError(t, errorOf(New(config(store, counts, more)).TakeOver(ctx)), ErrIncompatible,
		`state "more" was not in the topology for txids 4 to 5, and lacks their records`)
	wantCounts(t, counts, "a=5")
	wantCounts(t, more, "a=2")
}

func TestStreamKeepsItsPositionWhileAway(t *testing.T) {
	store := newServer(1)
	with := func(streams string) Streams {
		cfg := config(store, opaque(store, "counts"))
		cfg.Spouts = map[string]spouts.Spout{}
		for name := range strings.FieldsSeq(streams) {
			cfg.Spouts[name] = spout{}
		}
		return takeOver(t, New(cfg)).Positions
	}
	start(t, config(store, opaque(store, "counts")), "a", "a")
	both := Streams{"in": at(2)["in"], "other": at(0)["in"]}
	expect.Equal(t, "with a stream added", both, with("in other"))
	expect.Equal(t, "with the first removed", Streams{"other": at(0)["in"]}, with("other"))
	expect.Equal(t, "with it back", both, with("in other"))
}
