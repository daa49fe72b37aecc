package exec_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// generated is a source of so many batches, which it makes as they are needed.
type generated struct {
	batches int
	batch   func(i int) []Event
}

func (g generated) NextBatch(_ context.Context, previous int) (int, error) {
	if previous == g.batches {
		return 0, io.EOF
	}
	return previous + 1, nil
}

func (g generated) EmitBatch(_ context.Context, _ spouts.Attempt, batch, _, _ int) ([]Event, error) {
	return g.batch(batch - 1), nil
}

func (g generated) spout() spouts.Spout { return spouts.Coordinated[int, Event]("generated", 1, g) }

// checkRetention runs for 10 times a retention of 32 s, with so many new words every 2 s, and weighs each state and its index
// after each 32 s.
func checkRetention(t *testing.T, store states.Store, words int) {
	const name, retention = "t", 32 * time.Second
	state := func(use string) states.Map { return states.NewMap(store, states.Opaque, name+use) }
	type weight struct{ keys, bytes int }
	weights := map[string][]weight{}
	for round := 1; round <= 10; round++ {
		top := trident.NewTopology(name)
		grouped := top.NewStream("s", generated{16 * round, func(i int) (all []Event) {
			for j := range words {
				all = append(all, Event{fmt.Sprintf("w%05d", words*i+j), time.UnixMilli(int64(1e12 + 2000*i + 2000*j/words))})
			}
			return all
		}}.spout()).EventTime(at, 4*time.Second).DropLate().Dedupe(state("dedupe"), retention, word).GroupBy(word)
		grouped.Window(ops.Sliding(8*time.Second, 4*time.Second)).KeepFor(retention).PersistAggregate(state("sliding"), ops.Count(n))
		grouped.Window(ops.Session(4*time.Second)).KeepFor(retention).PersistAggregate(state("sessions"), ops.Count(n))
		if err := top.Run(t.Context(), quiet(store)...); err != nil {
			t.Fatal(err)
		}
		for _, use := range []string{"dedupe", "sliding", "sessions"} {
			keys, bytes := keysOf(t, store, name+use)
			index, indexBytes := keysOf(t, store, name+use+".index")
			weights[use] = append(weights[use], weight{len(keys) + len(index), bytes + indexBytes})
		}
	}
	for use, all := range weights {
		t.Logf("%s: %+v after 2 retentions, %+v after 10", use, all[1], all[9])
		for round, w := range all {
			if w.keys < 16*words || w.keys > all[1].keys*11/10 || w.bytes > all[1].bytes*11/10 {
				t.Errorf("%s: %+v after %d retentions", use, w, round+1)
			}
		}
	}
}

func TestStateStaysBounded(t *testing.T) { checkRetention(t, new(states.Memory), 20) }
