package ledger

import (
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

// purge commits a batch that adds 1 to some words, and purges others from the first state.
func purge(l *Ledger, counted, purged string) error {
	if err := stage(l, strings.Fields(counted)); err != nil {
		return err
	}
	for key := range strings.FieldsSeq(purged) {
		l.State(0).Purge(key)
	}
	return l.Commit(ctx, at(int(l.log.TxID+1)), nil)
}

func TestAPurgedKeyStartsAnew(t *testing.T) {
	for _, kind := range []states.Kind{states.Opaque, states.Transactional, states.NonTransactional} {
		for _, cacheBytes := range []int{0, 1 << 20} {
			store := newServer(1)
			counts := states.NewMap(store, kind, "counts", states.WithCache(cacheBytes))
			l := start(t, config(store, counts), "a b", "a b")
			must(t, purge(l, "b", "a absent"))
			expect.Equal(t, "the purged key", "", store.dump(0)["counts:a"])
			wantCounts(t, counts, "b=3")
			must(t, count(l, "a"))
			wantCounts(t, counts, "a=1 b=3")
		}
	}
}

func TestABatchSeesItsPurgeAndWritesItOnce(t *testing.T) {
	store := newServer(1)
	l := start(t, config(store, opaque(store, "counts")), "a")
	l.Begin()
	l.State(0).Purge("a")
	l.State(0).Purge("a")
	values, err := l.State(0).Load(ctx, nil, []string{"a"})
	must(t, err)
	expect.Equal(t, "the value", [][]byte{nil}, values)
	expect.Equal(t, "the staged keys", []string{"a"}, l.State(0).Staged())
}

func TestUndoLeavesAPurgeAndTakesBackTheRest(t *testing.T) {
	for _, kind := range []states.Kind{states.Opaque, states.Transactional} {
		log, store := newServer(1), newServer(2)
		counts := states.NewMap(store, kind, "counts")
		l := start(t, config(log, counts), "a b c d")
		log.failWrite("_trident:log")
		wantError(t, purge(l, "b e", "a c"), errDown, "")
		wantCounts(t, counts, "b=1 d=1")
		takeOver(t, l)
		must(t, count(l, "d"))
		wantCounts(t, counts, "b=1 d=2")
	}
}

func TestAPurgeThatFailedIsMadeAgain(t *testing.T) {
	store := newServer(1)
	counts := opaque(store, "counts")
	l := start(t, config(store, counts), "a b")
	store.failWrite("counts:a")
	wantError(t, purge(l, "", "a"), errDown, "")
	takeOver(t, l)
	must(t, purge(l, "", "a"))
	wantCounts(t, counts, "b=1")
}

// Txid 2 misses the shard, so the undo list of txid 3 leads back to txid 1 too. Only the head knows that it cannot.
func TestALogMayNotGoBackPastWhatAPurgeReliedOn(t *testing.T) {
	log, store := newServer(1), newServer(1)
	cfg := config(log, opaque(store, "counts"))
	l := start(t, cfg, "a b")
	toFirst := log.backUp(0)
	must(t, count(l, ""))
	toSecond := log.backUp(0)
	must(t, purge(l, "", "a"))

	toSecond()
	expect.Equal(t, "the txid", 2, takeOver(t, l).TxID)
	toFirst()
	wantError(t, errorOf(l.TakeOver(ctx)), ErrDataLost, "is at txid 2, but the log only at 1")
}
