package deadletter_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

func TestRecordsKeepTheirBytes(t *testing.T) { testBytes(t, "job", new(states.Memory)) }

// testBytes has each record fail, come back as it is, and fail again.
func testBytes(t *testing.T, name string, store states.Store) {
	records := [][]byte{nil, {}, []byte("plain"), []byte("\xff\x00\xc3("), []byte("\"é<\u2028\ufffd\x00\n\\"), []byte("null")}
	var batches [][]*string
	for _, record := range records {
		if batches = append(batches, []*string{nil}); record != nil {
			batches[len(batches)-1][0] = new(string(record))
		}
	}
	letters, n := states.NewMap(store, states.Opaque, name), len(records)
	for _, through := range []int64{0, int64(n)} {
		top := trident.NewTopology(name)
		top.NewStream(deadletter.FeedBack("in", spouts.Fixed("raw", batches...), letters, through, nil)).
			Each(ops.FilterFunc(func(struct{ Raw *string }) (bool, error) { return false, ops.Reject(errors.New("no \xff")) })).
			PersistAggregate(states.NewMap(store, states.Opaque, name+"-count"), ops.Count("count"))
		deadletter.Keep(top.DeadLetters(1), letters)
		if err := top.Run(t.Context(), trident.WithLogger(nil), trident.WithBatchSize(1)); err != nil {
			t.Fatal(err)
		}
	}

	want, got := make([]deadletter.Letter, 2*n), list(t, letters, 0)
	for i, record := range records {
		want[i] = deadletter.Letter{Number: int64(i + 1), Stream: "in", Place: fmt.Sprintf("batch %d, record 1", i+1), Record: record}
		want[n+i] = deadletter.Letter{Number: int64(n + i + 1), Stream: "in", Place: fmt.Sprint("dead letter ", i+1), Record: record}
	}
	for i := range got {
		if !strings.Contains(got[i].Error, "bad record: no ") {
			t.Errorf("letter %d has the error %q", i+1, got[i].Error)
		}
		got[i].Error = ""
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("letters (-want +got):\n%s", diff)
	}
}

func TestListIsPagedAndNeedsNoScan(t *testing.T) {
	j := newJob(t, "job", &struct{ states.Store }{new(states.Memory)}, states.Opaque)
	j.wantLetters()
	const n = 600
	var records []string
	for i := range n {
		records = append(records, fmt.Sprint("!", i))
	}
	j.mustRun(spouts.Fixed(raw, records[:300], records[300:]), 0, nil)

	for after, want := range map[int64]int{-5: n, 0: n, 255: n - 255, 256: n - 256, n - 1: 1, n: 0, 1<<63 - 1: 0} {
		got, distinct := list(t, j.letters, after), map[string]bool{}
		for i, l := range got {
			if distinct[string(l.Record)] = true; l.Number != int64(n-want+i+1) {
				t.Fatalf("after %d, the letter at %d has the number %d", after, i, l.Number)
			}
		}
		if len(got) != want || len(distinct) != want {
			t.Errorf("after %d there are %d letters, %d of them distinct, want %d", after, len(got), len(distinct), want)
		}
	}
	for range deadletter.List(t.Context(), j.letters, 0) {
		break // It panics if List goes on.
	}
}

type withoutUndo struct{ states.Store }

func (withoutUndo) Info() states.StoreInfo { return states.StoreInfo{Name: "slate", Shards: 1} }

func TestKeepRefusesAStateThatCouldLoseALetter(t *testing.T) {
	for want, state := range map[string]states.Map{
		`slate could not undo a failed batch of the dead letters in "letters"`: states.NewMap(withoutUndo{new(states.Memory)}, states.Opaque, "letters"),
		"store": {},
	} {
		j := newJob(t, "job", new(states.Memory), states.Opaque)
		j.letters = state
		if err := j.run(t.Context(), singly("!a"), 0, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestListRefusesAnotherState(t *testing.T) {
	j := newJob(t, "job", new(states.Memory), states.Opaque)
	j.mustRun(singly("a"), 0, nil)
	var got error
	for _, got = range deadletter.List(t.Context(), j.counts, 0) {
	}
	if !errors.Is(got, trident.ErrIncompatible) || !strings.Contains(got.Error(), "job-counts") {
		t.Errorf("got %v, want ErrIncompatible with the state's name", got)
	}
}

func TestExpiredLettersLeaveTheirNumbersUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJob(t, "job", new(states.Memory), states.Opaque, states.WithTTL(time.Hour))
		j.mustRun(singly("!a"), 0, nil)
		time.Sleep(2 * time.Hour)
		j.wantLetters()
		j.mustRun(singly("!a", "!b"), 0, nil)
		j.wantLetters("2 !b (batch 2, record 1)")
		j.mustRun(singly("!a", "!b"), 2, hush)
		j.wantCounts(map[string]int64{"b": 1})

		time.Sleep(2 * time.Hour)
		j.mustRun(singly("!a", "!b", "c"), 2, hush) // The flag may outlive the letters.
		j.wantCounts(map[string]int64{"b": 1, "c": 1})
	})
}
