package deadletter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

// A job counts its records, and rejects those that start with "!".
type job struct {
	t               *testing.T
	name            string
	letters, counts states.Map
}

func newJob(t *testing.T, name string, store states.Store, kind states.Kind, options ...states.Option) *job {
	return &job{t, name, states.NewMap(store, kind, name+"-letters", options...), states.NewMap(store, kind, name+"-counts")}
}

func (j *job) run(ctx context.Context, spout spouts.Spout, through int64, fix deadletter.Fix, options ...trident.Option) error {
	top := trident.NewTopology(j.name)
	top.NewStream(deadletter.FeedBack("in", spout, j.letters, through, fix)).
		Each(ops.FilterFunc(func(r struct{ Raw string }) (bool, error) {
			if strings.HasPrefix(r.Raw, "!") {
				return false, ops.Reject(errors.New("too loud"))
			}
			return true, nil
		})).
		GroupBy(raw).
		PersistAggregate(j.counts, ops.Count("count"))
	deadletter.Keep(top.DeadLetters(1), j.letters)
	return top.Run(ctx, append(options, trident.WithLogger(nil), trident.WithRetries(0))...)
}

func (j *job) mustRun(spout spouts.Spout, through int64, fix deadletter.Fix, options ...trident.Option) {
	j.t.Helper()
	if err := j.run(j.t.Context(), spout, through, fix, options...); err != nil {
		j.t.Fatal(err)
	}
}

// hush takes one "!" off.
func hush(l deadletter.Letter) ([]byte, bool) { return bytes.TrimPrefix(l.Record, []byte("!")), true }

func (j *job) wantCounts(want map[string]int64) {
	j.t.Helper()
	if diff := cmp.Diff(want, scan(j.t, j.counts)); diff != "" {
		j.t.Errorf("counts (-want +got):\n%s", diff)
	}
}

func scan(t *testing.T, state states.Map) map[string]int64 {
	t.Helper()
	reader, err := trident.NewReader[string, int64](state)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]int64{}
	for entry, err := range reader.Scan(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		got[entry.Key] = entry.Value
	}
	return got
}

func list(t *testing.T, state states.Map, after int64) (letters []deadletter.Letter) {
	t.Helper()
	for letter, err := range deadletter.List(t.Context(), state, after) {
		if err != nil {
			t.Fatal(err)
		}
		letters = append(letters, letter)
	}
	return letters
}

func (j *job) wantLetters(want ...string) {
	j.t.Helper()
	var got []string
	for _, l := range list(j.t, j.letters, 0) {
		got = append(got, fmt.Sprintf("%d %s (%s)", l.Number, l.Record, l.Place))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		j.t.Errorf("letters (-want +got):\n%s", diff)
	}
}

// singly makes a batch of each record, which fixes the order of the letters.
func singly(records ...string) spouts.Spout {
	batches := make([][]string, len(records))
	for i := range records {
		batches[i] = records[i : i+1]
	}
	return spouts.Fixed(raw, batches...)
}

// A crashingStore ends a run at one of its writes, before or after that takes effect.
type crashingStore struct {
	*states.Memory
	left  atomic.Int64 // writes until the crash
	after bool
}

var errCrash = errors.New("crash")

func (s *crashingStore) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	left := s.left.Add(-1)
	if left > 0 {
		return s.Memory.Write(ctx, shard, guards, puts)
	}
	if left == 0 && s.after {
		_ = s.Memory.Write(ctx, shard, guards, puts) // The reply is lost.
	}
	return errCrash
}
