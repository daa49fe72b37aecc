package ledger

import (
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

func TestReplacedOwnerStops(t *testing.T) {
	log, store := newServer(1), newServer(1)
	counts := opaque(store, "counts")
	old := start(t, config(log, counts), "a")
	must(t, stage(old, []string{"a", "b"}))
	start(t, config(log, counts))

	wantError(t, old.Commit(ctx, at(2), nil), states.ErrConflict, "server is not as this process left it")
	expect.Equal(t, "the key", "[1,1,null]", store.dump(0)["counts:a"])
	wantError(t, old.Prepare(ctx, nil), states.ErrConflict, "checking the batch log")
	wantError(t, errorOf(old.TakeOver(ctx)), ErrReplaced, "run one copy of it at a time")
}

func TestLostTakeOverLeavesOneOwner(t *testing.T) {
	for _, first := range []string{"old", "new"} {
		t.Run("the "+first+" owner moves first", func(t *testing.T) {
			store := newServer(1)
			counts := opaque(store, "counts")
			owners := map[string]*Ledger{"old": start(t, config(store, counts), "a")}
			rollBack := store.backUp(0)
			owners["new"] = start(t, config(store, counts), "b")
			rollBack()

			takeOver(t, owners[first])
			wantError(t, errorOf(owners[map[string]string{"old": "new", "new": "old"}[first]].TakeOver(ctx)), ErrReplaced, "")
			must(t, count(owners[first], "b"))
			wantCounts(t, counts, "a=1 b=1")
		})
	}
}

// The new owner's fence finds txid 2 where its own reading of the log has 1. That batch has committed.
func TestLostTakeOverUndoesNothing(t *testing.T) {
	store := newServer(1)
	counts := opaque(store, "counts")
	old := start(t, config(store, counts), "a")
	rollBack := store.backUp(0)
	store.before(func(c call) bool { return c.writes("_trident:head") }, func() error {
		rollBack()
		return count(old, "a")
	})
	l := New(config(store, counts))
	wantError(t, errorOf(l.TakeOver(ctx)), states.ErrConflict, "")
	expect.Equal(t, "the txid", 2, takeOver(t, l).TxID)
	wantCounts(t, counts, "a=2")
}

// While the new owner looks at the state, another makes the job and commits, and then all that is rolled back.
func TestKeysSeenBeforeARollbackRefuseNothing(t *testing.T) {
	store := newServer(1)
	cfg := config(store, opaque(store, "counts"))
	store.failWrite("_trident:head")
	wantError(t, errorOf(New(cfg).TakeOver(ctx)), errDown, "")
	rollBack := store.backUp(0)
	store.before(func(c call) bool { return c.has("_trident:head") }, func() error {
		start(t, cfg, "a")
		store.before(func(c call) bool { return c.has("_trident:log") }, func() error { rollBack(); return nil })
		return nil
	})
	expect.Equal(t, "the txid", 0, takeOver(t, New(cfg)).TxID)
}

func TestUnbroken(t *testing.T) {
	tests := []struct {
		name  string
		story func(t *testing.T, l *Ledger, store *server)
		want  bool
	}{
		{"a commit fails", func(t *testing.T, l *Ledger, store *server) {
			store.failWrite("counts:")
			wantError(t, count(l, "a"), errDown, "")
		}, true},
		{"a commit's reply is lost", func(t *testing.T, l *Ledger, store *server) {
			store.around = func(_ call, do func() error) error { must(t, do()); return errDown }
			wantError(t, count(l, "a"), errDown, "")
			store.around = nil
		}, true},
		{"a commit is rolled back", func(t *testing.T, l *Ledger, store *server) {
			defer store.backUp(0)()
			must(t, count(l, "a"))
		}, false},
		{"an open range is rolled back", func(t *testing.T, l *Ledger, store *server) {
			defer store.backUp(0)()
			must(t, l.Prepare(ctx, at(9)))
		}, false},
		{"a commit is rolled back, and the next take-over fails", func(t *testing.T, l *Ledger, store *server) {
			rollBack := store.backUp(0)
			must(t, count(l, "a"))
			rollBack()
			store.failWrite("_trident:head")
			wantError(t, errorOf(l.TakeOver(ctx)), errDown, "")
		}, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			store := newServer(1)
			l := start(t, config(store, opaque(store, "counts")), "a")
			test.story(t, l, store)
			expect.Equal(t, "Unbroken", test.want, takeOver(t, l).Unbroken)
		})
	}
}

// Two first take-overs each fence one shard and die. Their topologies differ, and so do their names for the store.
func TestUnfinishedFirstTakeOvers(t *testing.T) {
	store := newServer(2)
	var held []call
	store.around = func(c call, do func() error) error {
		if c.writes("_trident:head") {
			store.mu.Lock()
			defer store.mu.Unlock()
			held = append(held, c)
			return errDown
		}
		return do()
	}
	for _, name := range []string{"one", "two"} {
		wantError(t, errorOf(New(config(store, opaque(store, name))).TakeOver(ctx)), errDown, "")
	}
	store.around = nil
	for i, c := range held {
		if c.shard == i/2 {
			must(t, store.Write(ctx, c.shard, c.guards, c.puts))
		}
	}
	counts := opaque(store, "counts")
	start(t, config(store, counts), "a b c")
	start(t, config(store, counts), "a")
	wantCounts(t, counts, "a=2 b=1 c=1")
}

func TestLosses(t *testing.T) {
	// halfWritten leaves a batch in the state that the log has not taken.
	halfWritten := func(t *testing.T, l *Ledger, log *server) {
		log.failWrite("_trident:log")
		wantError(t, count(l, "a"), errDown, "")
	}
	tests := []struct {
		name  string
		story func(t *testing.T, l *Ledger, log, store *server)
		// What the running owner is told, and a new one if that differs.
		running, restarted string
	}{
		{"log flushed", func(_ *testing.T, _ *Ledger, log, _ *server) { log.flush() },
			`the batch log, key "_trident:log:job:0", is gone from server`, `server holds writes of an earlier job named "job", whose batch log is gone`},
		{"log evicted", func(_ *testing.T, _ *Ledger, log, _ *server) { log.set(0, "_trident:log:job:0", "") },
			"is gone from server: it was flushed, restarted without persistence, or evicts keys", ""},
		{"state flushed", func(_ *testing.T, _ *Ledger, _, store *server) { store.flush() },
			`the log is at txid 1, but server has no record of state "counts"`, ""},
		{"head evicted", func(_ *testing.T, _ *Ledger, _, store *server) { store.set(0, "_trident:head:job:0", "") },
			"server has no trace of txid 1", ""},
		{"state rolled back", func(t *testing.T, l *Ledger, _, store *server) {
			defer store.backUp(0)()
			must(t, count(l, "a"))
		}, "server lacks writes that the log had taken by txid 2: it was rolled back", ""},
		{"log rolled back by two", func(t *testing.T, l *Ledger, log, _ *server) {
			defer log.backUp(0)()
			must(t, count(l, "a"))
			must(t, count(l, "a"))
		}, "server is at txid 3, but the log only at 1: the log was rolled back", ""},
		{"log rolled back below an undone key", func(t *testing.T, l *Ledger, log, _ *server) {
			defer log.backUp(0)()
			must(t, count(l, ""))
			halfWritten(t, l, log)
			takeOver(t, l)
		}, "server is at txid 2, but the log only at 1: the log was rolled back", ""},
		{"undo segment evicted", func(t *testing.T, l *Ledger, log, store *server) {
			halfWritten(t, l, log)
			store.set(0, "_trident:undo:job:0:0", "")
		}, `part of txid 2, which never committed, but the key "_trident:undo:job:0:0" that says how to undo it was evicted`, ""},
		{"undo segment of another batch", func(t *testing.T, l *Ledger, log, store *server) {
			defer store.set(0, "_trident:undo:job:0:0", store.dump(0)["_trident:undo:job:0:0"])
			halfWritten(t, l, log)
		}, "was evicted or changed", ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			log, store := newServer(1), newServer(1)
			cfg := config(log, opaque(store, "counts"))
			l := start(t, cfg, "a b")
			backups := []func(){log.backUp(0), store.backUp(0)}
			test.story(t, l, log, store)
			wantError(t, errorOf(l.TakeOver(ctx)), ErrDataLost, test.running)
			if test.restarted == "" {
				test.restarted = test.running
			}
			wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrDataLost, test.restarted)

			// The two ways back that the error names.
			anew := config(log, opaque(store, "counts2"))
			anew.Topology = "job2"
			start(t, anew, "a")
			wantCounts(t, anew.States[0].Map, "a=1")
			for _, restore := range backups {
				restore()
			}
			start(t, cfg, "a")
			wantCounts(t, cfg.States[0].Map, "a=2 b=1")
		})
	}
}

// An undo takes the stamp back, but not the keys of a non-transactional state.
func TestLogLostWithKeysThatWereNotUndone(t *testing.T) {
	log, store := newServer(1), newServer(1)
	cfg := config(log, states.NewMap(store, states.NonTransactional, "counts"))
	l := start(t, cfg)
	log.failWrite("_trident:log")
	wantError(t, count(l, "a"), errDown, "")
	takeOver(t, l)
	log.flush()
	wantError(t, errorOf(New(cfg).TakeOver(ctx)), ErrDataLost, `this topology wrote key "counts:a", but its batch log does not know the state`)
}

func TestLogRolledBackByOneIsUndone(t *testing.T) {
	log, store := newServer(1), newServer(2)
	counts := states.NewMap(store, states.Transactional, "counts")
	l := start(t, config(log, counts), "a b c")
	rollBack := log.backUp(0)
	must(t, count(l, "a b c d"))
	rollBack()
	expect.Equal(t, "the txid", 1, takeOver(t, l).TxID)
	must(t, count(l, "b"))
	wantCounts(t, counts, "a=1 b=2 c=1")
}

func TestFlushStopsTheJobAndARestartCountsAgain(t *testing.T) {
	store := newServer(1)
	counts := opaque(store, "counts")
	l := start(t, config(store, counts), "a", "a")
	store.flush()
	wantError(t, count(l, "a"), states.ErrConflict, "")
	wantError(t, errorOf(l.TakeOver(ctx)), ErrDataLost, "it was flushed")
	expect.Equal(t, "the store", map[string]string{}, store.dump(0))

	l = New(config(store, counts))
	expect.Equal(t, "the resume", Resume{Positions: at(0)}, takeOver(t, l))
	must(t, count(l, "a"))
	wantCounts(t, counts, "a=1")
}
