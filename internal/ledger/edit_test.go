package ledger

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

func planEdit(t *testing.T, m states.Map, key, value string) *Edit {
	t.Helper()
	stored, err := Site{Stores: []states.Store{m.Store()}}.State(ctx, m.Settings().Name)
	must(t, err)
	var after []byte
	if value != "" {
		after = []byte(value)
	}
	e, err := stored.PlanEdit(ctx, key, after)
	must(t, err)
	return e
}

// eachSetting calls f with both exact kinds of state, in one shard and in several, beside the log and apart from it.
func eachSetting(t *testing.T, f func(t *testing.T, log, store *server, m states.Map)) {
	for _, kind := range []states.Kind{states.Opaque, states.Transactional} {
		for _, shards := range []int{1, 3} {
			for _, apart := range []bool{false, true} {
				t.Run(fmt.Sprintf("%v in %d shards, log apart %t", kind, shards, apart), func(t *testing.T) {
					store := newServer(shards)
					log := store
					if apart {
						log = newServer(1)
					}
					f(t, log, store, states.NewMap(store, kind, "counts"))
				})
			}
		}
	}
}

// countOn counts as a job does: after a conflict it takes over, and counts again unless the batch has committed.
func countOn(t *testing.T, l *Ledger, words string) {
	t.Helper()
	txid := l.log.TxID + 1
	err := count(l, words)
	if errors.Is(err, states.ErrConflict) {
		if err = nil; takeOver(t, l).TxID < txid {
			err = count(l, words)
		}
	}
	must(t, err)
}

func TestTheOwnerBuildsOnAnEditAndNotOnItsCache(t *testing.T) {
	eachSetting(t, func(t *testing.T, log, _ *server, m states.Map) {
		l := start(t, config(log, m), "a b c", "a b c")
		for key, value := range map[string]string{"a": "10", "b": "", "d": "40"} {
			must(t, planEdit(t, m, key, value).Apply(ctx, false))
		}
		wantCounts(t, m, "a=10 c=2 d=40")
		countOn(t, l, "a b c d")
		wantCounts(t, m, "a=11 b=1 c=3 d=41")
	})
}

func TestABatchThatWritesNothingLearnsOfAnEdit(t *testing.T) {
	eachSetting(t, func(t *testing.T, log, _ *server, m states.Map) {
		l := start(t, config(log, m), "a b c d e f")
		for _, key := range []string{"a", "b", "c", "d", "e", "f"} {
			must(t, planEdit(t, m, key, "10").Apply(ctx, false))
			wantError(t, count(l, ""), states.ErrConflict, "")
			takeOver(t, l)
		}
	})
}

func TestAnEditBeforeAnyCallOfABatchStands(t *testing.T) {
	eachSetting(t, func(t *testing.T, log, store *server, m states.Map) {
		for _, value := range []string{"10", ""} {
			for _, last := range []bool{false, true} {
				store.around, log.around = nil, nil
				store.flush()
				log.flush()
				l := start(t, config(log, m), "a b c d")
				// The edit comes once the batch has loaded its keys, or once it has written all but the log.
				e, at, prefix := planEdit(t, m, "a", value), store, "counts:a"
				if last {
					at, prefix = log, "_trident:log"
				}
				var open bool
				at.before(func(c call) bool { return c.writes(prefix) }, func() error {
					entry, _ := m.Settings().Kind.ParseEntry([]byte(store.dump(shardOf("a", len(store.shards)))["counts:a"]))
					open = entry.TxID == 2
					return e.Apply(ctx, true)
				})
				err := count(l, "a b c d")
				wantError(t, err, states.ErrConflict, "")
				want := map[string]string{"10": "a=11 ", "": "a=1 "}[value]
				if takeOver(t, l).TxID == 1 {
					must(t, count(l, "a b c d"))
				} else {
					// The batch has committed, so the edit has come after it.
					expect.Equal(t, "whether the batch had written the key", true, open)
					want = map[string]string{"10": "a=10 "}[value]
				}
				wantCounts(t, m, want+"b=2 c=2 d=2")
			}
		}
	})
}

func TestAnUndoPassesOverAnEdit(t *testing.T) {
	for _, kind := range []states.Kind{states.Opaque, states.Transactional} {
		log, store := newServer(1), newServer(3)
		m := states.NewMap(store, kind, "counts")
		l := start(t, config(log, m), "a b c")
		log.failWrite("_trident:log")
		wantError(t, count(l, "a b c d"), errDown, "")

		e := planEdit(t, m, "a", "10")
		expect.Equal(t, "the value before", "1", string(e.Before))
		expect.Equal(t, "whether a batch is open", true, e.Open)
		must(t, e.Apply(ctx, false))
		must(t, planEdit(t, m, "b", "").Apply(ctx, false))
		must(t, planEdit(t, m, "d", "40").Apply(ctx, false))
		wantCounts(t, m, "a=10 c=1 d=40")
		next := start(t, config(log, m))
		wantCounts(t, m, "a=10 c=1 d=40")
		must(t, count(next, "a b c d"))
		wantCounts(t, m, "a=11 b=1 c=2 d=41")
	}
}

// The edit takes the txid that the reader's mark has yet to show.
func TestAReaderThatIsOneCommitBehindAnEditDoesNotFail(t *testing.T) {
	eachSetting(t, func(t *testing.T, log, _ *server, m states.Map) {
		l := start(t, config(log, m), "a b c d e f")
		view := new(View)
		must(t, errorOf(query(view, m, "b")))
		must(t, count(l, "b c d e f"))
		must(t, planEdit(t, m, "a", "10").Apply(ctx, false))
		if got, err := query(view, m, "a"); !errors.Is(err, ErrMoved) && got != "a=1" && got != "a=10" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestAnEditOfAKeyThatHasChangedSinceItsPlan(t *testing.T) {
	store := newServer(1)
	m := opaque(store, "counts")
	l := start(t, config(store, m), "a b")
	e, other := planEdit(t, m, "a", "10"), planEdit(t, m, "b", "20")
	must(t, count(l, "a"))
	wantError(t, e.Apply(ctx, false), ErrChanged, "counts:a")
	must(t, other.Apply(ctx, false))
	wantCounts(t, m, "a=2 b=20")
	must(t, e.Apply(ctx, true))
	countOn(t, l, "a")
	wantCounts(t, m, "a=11 b=20")

	must(t, reset(Site{Stores: []states.Store{store}}))
	wantError(t, e.Apply(ctx, true), ErrChanged, "counts:a")
	start(t, config(store, m), "a")
	wantError(t, e.Apply(ctx, true), ErrChanged, "counts:a")
	wantCounts(t, m, "a=1")
}

func TestAnEditKeepsTheStatesTTL(t *testing.T) {
	store := newServer(1)
	m := opaque(store, "counts", states.WithTTL(1e12))
	start(t, config(store, m), "a")
	e, calls := planEdit(t, m, "a", "10"), store.record()
	must(t, e.Apply(ctx, false))
	ttls := map[string]int64{}
	for _, c := range *calls {
		for _, put := range c.puts {
			ttls[put.Key.String()] = int64(put.TTL)
		}
	}
	expect.Equal(t, "the TTLs", map[string]int64{"counts:a": 1e12, "_trident:head:job:0": 0}, ttls)
}
