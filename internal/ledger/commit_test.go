package ledger

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

// The owner finds batch 2 half written, and so fences, undoes and commits. Each call of all that fails in turn. The
// retry has other words, as an opaque spout's may, so any trace of a failed attempt shows in the counts.
func TestEachCallFails(t *testing.T) {
	layouts := []struct {
		name         string
		shards       int
		logElsewhere bool
	}{{"one shard", 1, false}, {"three shards", 3, false}, {"log elsewhere", 2, true}}
	for _, layout := range layouts {
		for _, kind := range []states.Kind{states.Opaque, states.Transactional} {
			for _, when := range []string{"before", "after"} {
				t.Run(fmt.Sprint(layout.name, "/", kind, "/", when), func(t *testing.T) {
					n := int32(1)
					for failCall(t, layout.shards, layout.logElsewhere, kind, n, when == "after") {
						n++
					}
					if n < 10 {
						t.Errorf("only %d calls were failed", n-1)
					}
				})
			}
		}
	}
}

// failCall reports whether there was an nth call.
func failCall(t *testing.T, shards int, logElsewhere bool, kind states.Kind, n int32, afterEffect bool) bool {
	store := newServer(shards)
	log := store
	if logElsewhere {
		log = newServer(1)
	}
	counts := states.NewMap(store, kind, "counts")
	first := start(t, config(log, counts), "a b c d")
	log.failWrite("_trident:log")
	wantError(t, count(first, "a b c d e f"), errDown, "")

	var calls atomic.Int32
	log.around = func(_ call, do func() error) error {
		if calls.Add(1) != n {
			return do()
		}
		if afterEffect {
			_ = do() // Its outcome is what gets lost.
		}
		return errDown
	}
	store.around = log.around
	l := New(config(log, counts))
	_, err := l.TakeOver(ctx)
	if err == nil {
		err = count(l, "a c e")
	}
	log.around, store.around = nil, nil
	if calls.Load() < n {
		must(t, err)
		return false
	}
	wantError(t, err, errDown, "")

	const without, with = "a=1 b=1 c=1 d=1", "a=2 b=1 c=2 d=1 e=1"
	if got, err := query(new(View), counts, "a b c d e f"); err != nil || got != without && got != with {
		t.Errorf("after call %d has failed, a reader gets %q, %v", n, got, err)
	}
	resume := takeOver(t, l)
	expect.Equal(t, "the position", at(int(resume.TxID)), resume.Positions)
	must(t, count(l, "b"))
	must(t, count(l, "a b c d e f"))
	wantCounts(t, counts, map[int64]string{1: "a=2 b=3 c=2 d=2 e=1 f=1", 2: "a=3 b=3 c=3 d=2 e=2 f=1"}[resume.TxID])
	return true
}

func TestUndoRestoresEachKind(t *testing.T) {
	log, store := newServer(1), newServer(1)
	cfg := config(log, opaque(store, "o"), states.NewMap(store, states.Transactional, "t"), states.NewMap(store, states.NonTransactional, "n"))
	l := start(t, cfg, "a")
	log.failWrite("_trident:log")
	wantError(t, count(l, "a b"), errDown, "")
	start(t, config(log, opaque(store, "o"))) // The list is enough to undo a state that has left.

	got := store.dump(0)
	for key := range got {
		if strings.HasPrefix(key, "_trident:") && !strings.HasPrefix(key, "_trident:undo") {
			delete(got, key)
		}
	}
	expect.Equal(t, "the keys", map[string]string{"o:a": "[2,1,1]", "t:a": "[1,1]", "n:a": "2", "n:b": "1"}, got)
}

func TestUndoLeavesAValueOfTheWrongShape(t *testing.T) {
	log, store := newServer(1), newServer(1)
	l := start(t, config(log, opaque(store, "counts")), "a b")
	log.failWrite("_trident:log")
	wantError(t, count(l, "a b"), errDown, "")
	store.set(0, "counts:a", "5")
	wantError(t, errorOf(l.TakeOver(ctx)), ErrIncompatible, `key "counts:a": it holds "5"`)
	expect.Equal(t, "the key", "5", store.dump(0)["counts:a"])

	store.set(0, "counts:a", "")
	takeOver(t, l)
	expect.Equal(t, "the other key, once the first is deleted", "[2,1,1]", store.dump(0)["counts:b"])
}

func TestSmallBatchIsOneWrite(t *testing.T) {
	store := newServer(1)
	l := start(t, config(store, opaque(store, "o"), states.NewMap(store, states.Transactional, "t")), "a b")
	calls := store.record()
	must(t, stage(l, []string{"a", "b"}))
	must(t, l.Commit(ctx, at(2), at(2)))
	if len(*calls) != 1 {
		t.Fatalf("the batch took %d calls: %v", len(*calls), *calls)
	}
	expect.Equal(t, "the keys put", "[_trident:undo:job:0:0 _trident:head:job:0 o:a o:b t:a t:b _trident:log:job:0 _trident:mark:job:0]", fmt.Sprint((*calls)[0].keys))
}

func TestOpenRangeIsLoggedBeforeAnyKey(t *testing.T) {
	log, store := newServer(1), newServer(1)
	cfg := config(log, states.NewMap(store, states.Transactional, "counts"))
	l := start(t, cfg, "a")
	store.failWrite("counts:")
	must(t, stage(l, []string{"a"}))
	wantError(t, l.Commit(ctx, at(7), at(7)), errDown, "")

	next := New(cfg)
	expect.Equal(t, "the resume", Resume{TxID: 1, Positions: at(1), Open: at(7)}, takeOver(t, next))
	must(t, next.Commit(ctx, at(7), at(7)))
	expect.Equal(t, "the resume after the replay", Resume{TxID: 2, Positions: at(7)}, takeOver(t, New(cfg)))
}

func TestWritesAreBounded(t *testing.T) {
	tests := []struct {
		name          string
		keys, keySize int
		want          []int // keys in each write
	}{
		{"as many keys as fit", MaxKeys, 8, []int{MaxKeys}},
		{"one more", MaxKeys + 1, 8, []int{MaxKeys, 1}},
		{"long keys", 5, 200 << 10, []int{2, 2, 1}},
		{"keys above the limit", 2, maxWriteBytes + 1, []int{1, 1}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			store := newServer(1)
			l := start(t, config(store, opaque(store, "counts")))
			keys := make([]string, test.keys)
			for i := range keys {
				keys[i] = fmt.Sprint(strings.Repeat("k", test.keySize), i)
			}
			calls := store.record()
			must(t, count(l, strings.Join(keys, " ")))
			var got []int
			for _, c := range (*calls)[1:] {
				got = append(got, 0)
				for _, key := range c.keys {
					if key.Space == "counts" {
						got[len(got)-1]++
					}
				}
			}
			expect.Equal(t, "the keys in each write", test.want, got)

			must(t, count(l, "a"))
			expect.Equal(t, "the second segment after a small batch", "", store.dump(0)["_trident:undo:job:0:1"])
		})
	}
}

func TestKeysKeepTheirTTLThroughAnUndo(t *testing.T) {
	log, store := newServer(1), newServer(1)
	l := start(t, config(log, opaque(store, "counts", states.WithTTL(time.Hour))), "a")
	calls := store.record()
	log.failWrite("_trident:log")
	wantError(t, count(l, "a"), errDown, "")
	takeOver(t, l)
	var got []string
	for _, c := range *calls {
		for _, put := range c.puts {
			if put.TTL != 0 {
				got = append(got, fmt.Sprintf("%v %s %v", put.Key, put.Value, put.TTL))
			}
		}
	}
	expect.Equal(t, "the puts with a TTL", []string{"counts:a [2,2,1] 1h0m0s", "counts:a [2,1,1] 1h0m0s"}, got)
}

func TestRepeatedWritesChangeNothing(t *testing.T) {
	log, store := newServer(1), newServer(3)
	calls := map[*server]*[]call{log: log.record(), store: store.record()}
	l := start(t, config(log, opaque(store, "counts")), "a b c d e f")
	for _, word := range strings.Fields("a b c d e f") {
		must(t, count(l, word))
		for s, made := range calls {
			for _, c := range *made {
				before := s.dump(c.shard)
				_ = s.shards[c.shard].Write(ctx, 0, c.guards, c.puts) // It may pass, as long as it changes nothing.
				expect.Equal(t, fmt.Sprint("the shard after a repeat of ", c.keys), before, s.dump(c.shard))
			}
		}
	}
}
