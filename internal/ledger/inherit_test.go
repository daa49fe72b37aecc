package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

// leftovers are a source that gives each value in a page of its own, and the first twice, as a scan may.
type leftovers map[string]string

func (l leftovers) Values(context.Context) iter.Seq2[map[string][]byte, error] {
	return func(yield func(map[string][]byte, error) bool) {
		names := slices.Sorted(maps.Keys(l))
		for _, name := range append(names, names[:min(len(names), 1)]...) {
			if !yield(map[string][]byte{name: []byte(l[name])}, nil) {
				return
			}
		}
	}
}

// heirTo gives a state that inherits the values, which for one in place it puts in the store.
func heirTo(values leftovers, way string, in states.Inheritance, store *server, kind states.Kind) states.Map {
	if way == byCopy {
		in.From = values
	} else {
		for name, value := range values {
			store.set(shardOf(name, len(store.shards)), "counts:"+name, value)
		}
	}
	return states.NewMap(store, kind, "counts", states.WithInheritedKeys(in))
}

// Each has a=5 b=2 c=1 committed. In the opaque one, txid 8 has raised b and made d.
var estates = map[states.Kind]struct {
	txid   int64
	values leftovers
}{
	states.NonTransactional: {0, leftovers{"a": "5", "b": "2", "c": "1"}},
	states.Transactional:    {7, leftovers{"a": "[7,5]", "b": "[3,2]", "c": "[1,1]"}},
	states.Opaque:           {7, leftovers{"a": "[7,5,4]", "b": "[8,6,2]", "c": "[1,1,null]", "d": "[8,3,null]"}},
}

// The process dies at each write in turn, before or after its effect, and no later call gets through.
func TestInheritanceSurvivesAKillAtAnyWrite(t *testing.T) {
	for from, estate := range estates {
		for kind := range estates {
			for _, way := range []string{inPlace, byCopy} {
				if way == inPlace && from > kind {
					continue
				}
				t.Run(fmt.Sprint(from, " to ", kind, " ", way), func(t *testing.T) {
					for step, killed := 0, true; killed; step++ {
						log, store := newServer(1), newServer(2)
						if step%4 < 2 {
							log = store
						}
						counts := heirTo(estate.values, way, states.Inheritance{Kind: from, TxID: estate.txid}, store, kind)
						killed = killAt(step/4, step%2 == 1, config(log, counts), log, store) || step%4 != 3
						wantWholeOrNothing(t, counts, "a=5 b=2 c=1")

						expect.Equal(t, "the txid", estate.txid, takeOver(t, New(config(log, counts))).TxID)
						wantCounts(t, counts, "a=5 b=2 c=1")
						start(t, config(log, counts), "a e") // A key that Storm's open batch had is not in ours.
						start(t, config(log, counts), "b d")
						wantCounts(t, counts, "a=6 b=3 c=1 d=1 e=1")
					}
				})
			}
		}
	}
}

// killAt takes a job over, and reports whether it came as far as that write.
func killAt(write int, landed bool, cfg Config, servers ...*server) (killed bool) {
	var mu sync.Mutex
	for _, s := range servers {
		s.around = func(c call, do func() error) error {
			mu.Lock()
			defer mu.Unlock()
			if c.guards != nil && !killed {
				if killed, write = write == 0, write-1; killed && landed {
					_ = do() // The reply is lost.
				}
			}
			if killed {
				return errDown
			}
			return do()
		}
		defer func() { s.around = nil }()
	}
	_, _ = New(cfg).TakeOver(ctx) // It fails if it is killed.
	return killed
}

func wantWholeOrNothing(t *testing.T, m states.Map, want string) {
	t.Helper()
	readers := []states.Map{m}
	if m.Store().(*server).dump(0)["_trident:state:counts"] != "" {
		readers = append(readers, states.NewMap(m.Store(), m.Settings().Kind, "counts")) // The record tells it.
	}
	for _, reader := range readers {
		if got, err := query(new(View), reader, "a b c d"); !errors.Is(err, states.ErrUnavailable) && (err != nil || got != want) {
			t.Fatalf("a query gave %q and %v, want %q or ErrUnavailable", got, err, want)
		}
	}
}

func TestInheritancesThatAreRefusedBeforeAnyWrite(t *testing.T) {
	storm := func(kind states.Kind) states.Inheritance { return states.Inheritance{Kind: kind, TxID: 7} }
	keyed := func(key func(string) []string) states.Inheritance { return states.Inheritance{Key: key} }
	word := []KeyField{{"word", "string"}}
	tests := []struct {
		name, way string
		in        states.Inheritance
		key       []KeyField
		values    leftovers
		want      string
	}{
		{"open transactional batch", byCopy, storm(states.Transactional), word, leftovers{"a": "[7,1]", "b": "[8,2]"}, "run Storm until that batch commits"},
		{"txid too low", inPlace, storm(states.Opaque), word, leftovers{"a": "[8,2,1]", "b": "[9,2,1]"}, `cannot inherit "b": it has txid 9`},
		{"kind left out", byCopy, states.Inheritance{}, word, leftovers{"a": "[2,3,2]"}, `"[2,3,2]" is no integer: check Inheritance.Kind`},
		{"wrong kind", byCopy, storm(states.Opaque), word, leftovers{"a": "[2,3]"}, "set Inheritance.Kind to the kind that wrote it"},
		{"opaque taken for transactional", byCopy, storm(states.Transactional), word, leftovers{"a": "[2,3,2]"}, "set Inheritance.Kind to the kind that wrote it"},
		{"float", inPlace, states.Inheritance{}, word, leftovers{"a": "1", "b": "1.5"}, `"1.5" is no integer`},
		{"text", byCopy, states.Inheritance{}, word, leftovers{"session": "3f9a"}, "leave it out with Inheritance.Key"},
		{"nothing", byCopy, states.Inheritance{}, word, leftovers{}, "finds no value to inherit"},
		{"inherited before", inPlace, states.Inheritance{}, word, leftovers{"a": "[0,1,1]"}, "looks as if it had been inherited before"},
		{"colon in place", inPlace, states.Inheritance{}, word, leftovers{"http://a": "1"}, "would keep it under another name"},
		{"too few fields", byCopy, states.Inheritance{}, append(word, word...), leftovers{"a|b": "1"}, "it has 1 fields, and the state's key has 2"},
		{"padded integer", byCopy, states.Inheritance{}, []KeyField{{"id", "integer"}}, leftovers{"007": "1"}, `never write its integer field "id" as "007"`},
		{"Java's number", byCopy, states.Inheritance{}, []KeyField{{"x", "number"}}, leftovers{"1.0": "1"}, `never write its number field "x" as "1.0"`},
		{"two names for a key", byCopy, keyed(func(string) []string { return []string{"k"} }), word, leftovers{"a": "1", "b": "1"}, "two values for one key"},
		{"panic", byCopy, keyed(func(string) []string { panic("boom") }), word, leftovers{"a": "1"}, "Inheritance.Key panicked: boom"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			store := newServer(1)
			cfg := config(store, heirTo(test.values, test.way, test.in, store, states.Opaque))
			cfg.States[0].Shape.Key = test.key
			before := store.dump(0)
			wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrIncompatible, test.want)
			expect.Equal(t, "the store", before, store.dump(0))
		})
	}
}

func TestInheritanceNoticesAWriterAtAnyWrite(t *testing.T) {
	for _, way := range []string{inPlace, byCopy} {
		for _, name := range []string{"a", "new"} {
			// The last write is the log's, after which the values are the job's.
			for step := range map[string]int{inPlace: 4, byCopy: 6}[way] {
				values, store, writes := leftovers{"a": "5", "b": "2"}, newServer(1), 0
				counts := heirTo(values, way, states.Inheritance{}, store, states.Opaque)
				store.before(func(c call) bool {
					if c.guards != nil {
						writes++
					}
					return writes > step
				}, func() error {
					if values[name] = "6"; way == inPlace {
						store.set(0, "counts:"+name, "6")
					}
					return nil
				})
				l := New(config(store, counts))
				_, err := l.TakeOver(ctx)
				if errors.Is(err, states.ErrConflict) {
					_, err = l.TakeOver(ctx)
				}
				wantError(t, err, ErrIncompatible, fmt.Sprintf("the value of %q changed while", name))
				wantError(t, errorOf(query(new(View), counts, "a")), states.ErrUnavailable, "has not inherited its values yet")
			}
		}
	}
}

func TestCopyThatWasCutShort(t *testing.T) {
	values, store := leftovers{"a": "5", "b": "2"}, newServer(1)
	counts := heirTo(values, byCopy, states.Inheritance{}, store, states.Opaque)
	store.failWrite("counts:b")
	wantError(t, errorOf(New(config(store, counts)).TakeOver(ctx)), errDown, "")

	for _, other := range []states.Map{opaque(store, "counts"), opaque(store, "counts", states.WithInheritedKeys(states.Inheritance{}))} {
		wantError(t, errorOf(New(config(store, other)).TakeOver(ctx)), ErrIncompatible, "has inherited part of its values by copy")
	}
	delete(values, "a")
	values["b"] = "3"
	start(t, config(store, counts))
	wantCounts(t, counts, "b=3")

	values["b"] = "4" // The source no longer matters.
	start(t, config(store, counts), "a")
	wantCounts(t, counts, "a=1 b=3")
}

func TestRollbackOfInheritedValuesIsNoticed(t *testing.T) {
	log, store := newServer(1), newServer(1)
	cfg := config(log, heirTo(leftovers{"a": "5", "b": "2"}, byCopy, states.Inheritance{}, store, states.Opaque))
	var rollBack func()
	store.before(func(c call) bool { return c.writes("counts:b") }, func() error { rollBack = store.backUp(0); return nil })
	start(t, cfg)
	rollBack()
	wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrDataLost, "rolled back")
}

func TestInheritedKeysGetTheJobsNames(t *testing.T) {
	values := leftovers{"$REDIS-MAP-STATE-GLOBAL": "7", `a:\`: "1", "b|c:d": "2"}
	for name, test := range map[string]struct {
		fields int
		key    func(string) []string
		want   []string
	}{
		"ungrouped": {0, nil, []string{"counts:$GLOBAL$"}},
		"one field": {1, nil, []string{`counts:a\:\\`, `counts:b|c\:d`}},
		"two":       {2, nil, []string{`counts:a:\\`, "counts:b|c:d"}},
		"cut by Key": {2, func(name string) []string {
			if first, second, found := strings.Cut(name, "|"); found {
				return []string{first, second}
			}
			return nil
		}, []string{`counts:b:c\:d`}},
	} {
		store := newServer(1)
		cfg := config(store, heirTo(values, byCopy, states.Inheritance{Key: test.key}, store, states.Opaque))
		cfg.States[0].Shape.Key = slices.Repeat([]KeyField{{"field", "string"}}, test.fields)
		start(t, cfg)
		expect.Equal(t, name, test.want, slices.DeleteFunc(slices.Sorted(maps.Keys(store.dump(0))), func(key string) bool { return key[0] == '_' }))
	}
}
