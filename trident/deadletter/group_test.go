package deadletter_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

// A sharedStore passes for one that several processes can reach.
type sharedStore struct{ *states.Memory }

func (s sharedStore) Info() states.StoreInfo {
	info := s.Memory.Info()
	info.Durable = true
	return info
}

func TestTheLettersLaneNeitherHoldsNorMovesTheWatermark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, cluster := sharedStore{new(states.Memory)}, new(memgroup.Cluster)
		state := func(name string) states.Map { return states.NewMap(store, states.Opaque, name) }
		// closedAfter runs two copies for a while, and gives the counts of the windows that have closed.
		closedAfter := func(d time.Duration, through int64, records ...string) map[string]int64 {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			ended := make(chan error)
			for range 2 {
				top := trident.NewTopology("job")
				top.NewStream(deadletter.FeedBack("in", spouts.OpaquePartitioned("script", script(records)), state("letters"), through, hush)).
					Each(ops.ParseTime(raw, "at", time.Second)).
					EventTime("at", 0, trident.IdleAfter(10*time.Second)).RejectLate().
					GroupBy(raw).Window(ops.Tumbling(10*time.Second)).PersistAggregate(state("windows"), ops.Count("count")).Closed().
					GroupBy(raw).PersistAggregate(state("closed"), ops.Count("windows"))
				deadletter.Keep(top.DeadLetters(1), state("letters"))
				go func() { ended <- top.Run(ctx, trident.WithLogger(nil), trident.WithGroup(cluster.Copy("g", 2))) }()
			}
			for range 2 {
				if err := <-ended; err != nil {
					t.Fatal(err)
				}
			}
			return scan(t, state("closed"))
		}
		want := func(when string, want, got map[string]int64) {
			t.Helper()
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("the closed windows %s (-want +got):\n%s", when, diff)
			}
		}
		records := []string{"!500", "!501", "100", "110", "111"}
		want("with no letter to feed", map[string]int64{"100": 1}, closedAfter(5*time.Second, 0, records...))
		records = append(records, "120", "121")
		closed := map[string]int64{"100": 1, "110": 1, "111": 1}
		want("with letters fed", closed, closedAfter(5*time.Second, 2, records...))
		want("once the partition is idle", closed, closedAfter(30*time.Second, 2, records...))
		records = append(records, "600", "601")
		closed["120"], closed["121"], closed["500"], closed["501"] = 1, 1, 1, 1
		want("once time has passed the letters", closed, closedAfter(5*time.Second, 2, records...))
	})
}

func TestAGroupRefusesPartitionedByWhereNoPartitionerHolds(t *testing.T) {
	store := sharedStore{new(states.Memory)}
	topics := func(names ...string) spouts.Spout {
		return kafkaspout.Opaque(kafkaspout.Config{Brokers: []string{"broker.invalid:9092"}, Topics: names}, raw)
	}
	_, fed := deadletter.FeedBack("in", topics("a"), states.NewMap(store, states.Opaque, "letters"), 0, nil)
	for name, c := range map[string]struct {
		spout   spouts.Spout
		group   string
		refused bool
	}{
		"one topic": {topics("a"), "g", false}, "two topics": {topics("a", "b"), "g", true},
		"letters": {fed, "g", true}, "letters, alone": {fed, "", false},
	} {
		top := trident.NewTopology("job")
		top.NewStream("in", c.spout).PartitionedBy(raw, groups.Murmur2).
			GroupBy(raw).PersistAggregate(states.NewMap(store, states.Opaque, "counts"), ops.Count("count"))
		_, err := top.Build(trident.WithGroup(new(memgroup.Cluster).Copy(c.group, 2)))
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "drop PartitionedBy") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
