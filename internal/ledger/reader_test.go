package ledger

import (
	"testing"
	"testing/synctest"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

func TestViewKeepsItsTxID(t *testing.T) {
	for _, kind := range []states.Kind{states.Opaque, states.Transactional} {
		t.Run(kind.String(), func(t *testing.T) {
			store := newServer(1)
			counts, view := states.NewMap(store, kind, "counts"), new(View)
			l := start(t, config(store, counts), "a b")
			for range 2 {
				got, err := query(view, counts, "a b c")
				must(t, err)
				expect.Equal(t, "the counts", "a=1 b=1", got)
				must(t, count(l, "a c"))
			}
			wantError(t, errorOf(query(view, counts, "a")), ErrMoved, "")
		})
	}
}

// The owner dies between the marks of two stores, and no other comes.
func TestQueryOfStoresWhoseMarksDiffer(t *testing.T) {
	near, far := newServer(1), newServer(1)
	ahead, behind := opaque(near, "ahead"), states.NewMap(far, states.Transactional, "behind")
	l := start(t, config(near, ahead, behind), "a")
	far.failWrite("_trident:mark")
	wantError(t, count(l, "a"), errDown, "")
	for want, order := range map[string][]states.Map{"a=2": {ahead, behind}, "a=1": {behind, ahead}} {
		view := new(View)
		for _, m := range order {
			got, err := query(view, m, "a")
			must(t, err)
			expect.Equal(t, m.Settings().Name, want, got)
		}
	}
}

func TestAbsentStateIsNotMixedWithALaterTxID(t *testing.T) {
	near, far := newServer(1), newServer(1)
	one, two, view := opaque(far, "one"), opaque(near, "two"), new(View)
	wantCounts(t, one, "")
	must(t, errorOf(query(view, one, "a")))
	start(t, config(near, one, two), "a")
	wantError(t, errorOf(query(view, two, "a")), ErrMoved, "")

	// A state that the running job does not have is simply empty.
	view = new(View)
	must(t, errorOf(query(view, opaque(near, "planned"), "a")))
	must(t, errorOf(query(view, two, "a")))

	far.flush()
	const gone = `txid 1 has committed, but server has no record of state "one"`
	wantError(t, errorOf(query(view, one, "a")), ErrDataLost, gone)
	wantError(t, errorOf(query(&View{AtLeast: 1}, one, "a")), ErrDataLost, gone)
}

// A shard goes back to before an undo, and later batches miss it: its keys have a txid that has since committed.
func TestReaderSkipsABatchWhoseUndoWasLost(t *testing.T) {
	for _, kind := range []states.Kind{states.Opaque, states.Transactional} {
		t.Run(kind.String(), func(t *testing.T) {
			log, store := newServer(1), newServer(2)
			counts, word := states.NewMap(store, kind, "counts"), "a"
			for shardOf(word, 2) != 1 {
				word = string(word[0] + 1)
			}
			l := start(t, config(log, counts), word)
			log.failWrite("_trident:log")
			wantError(t, count(l, word), errDown, "")
			rollBack := store.backUp(1)
			start(t, config(log, counts), "", "")
			rollBack()
			wantCounts(t, counts, word+"=1")
		})
	}
}

func TestReaderRefuses(t *testing.T) {
	tests := []struct {
		key, value string
		kind       error
		want       string
	}{
		{"counts:a", "5", ErrIncompatible, `key "counts:a": it holds "5", but a state that is opaque stores [txid,value,previous]`},
		{"counts:a", "[9,5,4]", ErrIncompatible, `key "counts:a": it has txid 9, but the job is at 1`},
		{"_trident:state:counts", `{"format":2}`, ErrIncompatible, "has the stored format 2"},
		{"_trident:state:counts", `{"format":1,"kind":"transactional","value":"integer"}`, ErrIncompatible, "is stored as transactional () -> integer"},
		{"_trident:mark:job:0", "x", ErrIncompatible, "which is no record of format 1"},
		{"_trident:head:job:0", "", ErrDataLost, "server has no trace of txid 1"},
	}
	for _, test := range tests {
		t.Run(test.key+"="+test.value, func(t *testing.T) {
			store := newServer(1)
			counts := opaque(store, "counts")
			start(t, config(store, counts), "a")
			store.set(0, test.key, test.value)
			wantError(t, errorOf(query(new(View), counts, "a")), test.kind, test.want)
		})
	}
}

func TestReaderFollowsAJobThatIsMadeAgain(t *testing.T) {
	store := newServer(1)
	counts := opaque(store, "counts")
	r := NewReader(counts)
	for want, batches := range map[string][]string{"1": {"a"}, "2": {"a", "a"}} {
		store.flush()
		start(t, config(store, counts), batches...)
		var got [][]byte
		must(t, Restarting(ctx, func(int) (err error) {
			got, err = r.Get(ctx, new(View), shapeOf(counts), nil, []string{"a"})
			return err
		}))
		expect.Equal(t, "the count", want, string(got[0]))
	}
}

func TestRestartingGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		wantError(t, Restarting(ctx, func(int) error { tries++; return ErrMoved }), ErrMoved, "gave up after 64 tries")
		expect.Equal(t, "the tries", 64, tries)
	})
}
