package trident_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestCopiesDivideTheLanesAndHandThemOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 3)
		s.send(100)
		resumed := make(chan string, 100)
		a := s.deploy("g", s.counts, trident.WithHooks(trident.Hooks{Resumed: func(at trident.TakeOver) { resumed <- at.Lane }}))
		s.wantCounts("with one copy")
		all := lanesOf(t, a.job)
		var told []string
		for len(resumed) > 0 {
			told = append(told, <-resumed)
		}
		equal(t, "the lanes that the hook was told of", all, slices.Sorted(slices.Values(told)))
		equal(t, "the lanes", []string{"to-counts/0", "to-counts/1", "to-counts/2", "usage/0", "usage/1", "usage/2"}, all)

		b := s.deploy("g", s.counts)
		s.send(100)
		s.wantCounts("with two")
		equal(t, "the lanes of the second", 3, len(lanesOf(t, b.job)))
		equal(t, "the lanes of both", all, slices.Sorted(slices.Values(append(lanesOf(t, a.job), lanesOf(t, b.job)...))))
		for _, c := range []deployed{a, b} {
			equal(t, "any copy's answer", fmt.Sprintf("[[%d]]", s.perUser["u:3"]), ask(t, c.job, "count", "u:3"))
		}

		must(t, a.stop())
		s.send(100)
		s.wantCounts("after one has left")
		equal(t, "the lanes of the last", all, lanesOf(t, b.job))
		must(t, b.stop())
	})
}

func TestACopyThatWasDroppedWritesNothingStaleAndRejoins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 3)
		a, b := s.deploy("g", s.counts), s.deploy("g", s.counts)
		a.copy.Drop()
		for range 20 {
			s.send(10)
			time.Sleep(700 * time.Millisecond)
		}
		a.copy.Wake()
		s.wantCounts("after both have run the same lanes")
		equal(t, "its lanes", 3, len(lanesOf(t, a.job)))
		must(t, a.stop())
		must(t, b.stop())
	})
}

func TestAJobMovesIntoAGroupAndBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		reader := newReader[string, int64](t, s.store.opaque("counts"))
		var before deployed
		for i, group := range []string{"", "g", "", "h", "g", ""} {
			s.send(50)
			next := s.deploy(group, s.counts)
			if i > 0 {
				isError(t, before.wait(), trident.ErrReplaced)
			}
			s.send(50)
			s.wantCounts("in the group " + group)
			got, _, err := reader.Get(t.Context(), "u:0")
			must(t, err)
			equal(t, "what an old reader sees", s.perUser["u:0"], got)
			before = next
			if group == "" && i < 5 {
				go func() { time.Sleep(10 * time.Second); s.bus.add(0, usage{User: "u:0"}) }() // Only a write shows it the move.
				s.perUser["u:0"]++
			}
		}
		must(t, before.stop())
	})
}

func TestAJobWithoutTheOptionLeavesAGroupAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		a := s.deploy("g", s.counts)
		job, _ := s.build("", s.counts, trident.WithGroup(nil))
		err := job.Run(t.Context())
		isError(t, err, trident.ErrIncompatible)
		failsWith(t, err, `runs in the group "g"`, "a group with no name")
		s.send(10)
		s.wantCounts("after the refusal")
		must(t, a.stop())
	})
}

func TestAPartitionCanBeAdded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		s.send(30)
		a, b := s.deploy("g", s.counts), s.deploy("g", s.counts)
		s.bus.add(2)
		s.send(30)
		s.wantCounts("with the third partition")
		equal(t, "the lanes", 6, len(lanesOf(t, a.job))+len(lanesOf(t, b.job)))
		must(t, a.stop())
		must(t, b.stop())
	})
}

func TestAChangedPlanWaitsForTheOldCopiesToStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		withTotal := func(top *trident.Topology, _ *memgroup.Copy) {
			in := s.stream(top)
			in.GroupBy(usageUser).PersistAggregate(s.store.opaque("counts"), counting)
			in.PersistAggregate(s.store.opaque("total"), counting)
		}
		filtered := func(top *trident.Topology, _ *memgroup.Copy) {
			s.stream(top).Each(ops.Filter(usageID, func(id string) bool { return id != "none" })).
				GroupBy(usageUser).PersistAggregate(s.store.opaque("counts"), counting)
		}
		s.send(30)
		old := s.deploy("g", s.counts)
		isError(t, s.deploy("g", withTotal).wait(), trident.ErrOtherPlan)
		rolled := s.deploy("g", filtered)
		must(t, old.stop())
		must(t, rolled.stop())

		next := s.deploy("g", withTotal)
		s.send(12)
		s.wantCounts("with a state more")
		equal(t, "the new state", []trident.Entry[struct{}, int64]{{Value: 12}}, entries[struct{}, int64](t, s.store.opaque("total")))
		must(t, next.stop())

		next = s.deploy("g", s.counts)
		s.send(12)
		s.wantCounts("with a state less")
		must(t, next.stop())
		failsWith(t, s.deploy("g", withTotal).wait(), `state "total" was not in the topology`)
	})
}

// strand leaves rows in the group's topics, by stopping a copy whose writes to states do not land.
func (s *site) strand(d design) {
	c := s.deploy("g", d, trident.WithStopTimeout(time.Second))
	release := s.store.holdWrites()
	s.send(40)
	settle()
	must(s.t, c.stop())
	release()
}

func TestRowsInATopicAreDrainedOrTheChangeIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		deduped := func(top *trident.Topology, _ *memgroup.Copy) {
			s.stream(top).ProcessingTime("now").Dedupe(s.store.opaque("seen"), time.Hour, usageID).
				GroupBy(usageUser).PersistAggregate(s.store.opaque("counts"), counting)
		}
		s.strand(deduped)
		err := s.deploy("g", s.counts).wait()
		isError(t, err, trident.ErrIncompatible)
		failsWith(t, err, `topic "to-seen" still has rows`, "run the former program once")

		must(t, s.deploy("", deduped).stop())
		s.wantCounts("after the way out")
		next := s.deploy("g", s.counts)
		s.send(5)
		s.wantCounts("after the change")
		must(t, next.stop())
	})
}

func (s *site) windowed(window ops.Window) design {
	return func(top *trident.Topology, c *memgroup.Copy) {
		onTime, late := s.stream(top).EventTime(usageAt, 5*time.Second).SplitLate()
		late.Publish(memgroup.SinkOne(c, "late", usageID))
		onTime.Dedupe(s.store.opaque("seen"), 0, usageID).GroupBy(usageUser).Window(window).KeepFor(time.Minute).
			PersistAggregate(s.store.opaque("windows"), counting).Closed().
			Each(ops.Func(func(w struct {
				User        string
				WindowStart int64
			}) (struct{ Name string }, error) {
				return struct{ Name string }{fmt.Sprint(w.User, "@", w.WindowStart)}, nil
			})).Publish(memgroup.Sink(c, "closed", trident.Field[string]("name"), count))
	}
}

func TestWindowsCloseOnceInEveryLayoutAsTheyDoAlone(t *testing.T) {
	for _, window := range []ops.Window{ops.Tumbling(time.Minute), ops.Session(8 * time.Second)} {
		outcome := func(layouts ...string) (closed []string, keys int) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, 3)
				for i, group := range layouts {
					c := s.deploy(group, s.windowed(window))
					s.sent += 20 * (i % 2) // A gap ends sessions.
					s.send(200)
					s.bus.add(1, usageNumber(s.sent-1)) // A copy.
					settle()
					s.bus.add(2, usage{ID: fmt.Sprint("late ", i), At: time.Unix(1, 0)})
					settle()
					must(t, c.stop())
				}
				equal(t, "the late records", []string{"late 0", "late 1", "late 2", "late 3"}, s.cluster.Published("late"))
				closed = slices.Sorted(slices.Values(s.cluster.Published("closed")))
				keys = len(stored(t, s.store.opaque("windows"))) + len(stored(t, s.store.opaque("seen")))
			})
			return closed, keys
		}
		want, keys := outcome("", "", "", "")
		if len(want) == 0 || keys > 100 {
			t.Fatalf("alone, %d windows closed and %d keys are left", len(want), keys)
		}
		for _, layouts := range [][]string{{"g", "g", "g", "g"}, {"", "g", "", "h"}, {"g", "h", "g", ""}} {
			got, left := outcome(layouts...)
			equal(t, fmt.Sprintf("the closed windows of %s in %q", window.Name, layouts), want, got)
			equal(t, "the keys that have not expired", keys, left)
		}
	}
}

func TestWindowsByProcessingTimeAndByCountCloseInAGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 3)
		c := s.deploy("g", func(top *trident.Topology, c *memgroup.Copy) {
			in := s.stream(top)
			in.ProcessingTime("now").Window(ops.Tumbling(time.Minute)).PersistAggregate(s.store.opaque("minutes"), counting).
				Closed().Publish(memgroup.SinkOne(c, "minutes", count))
			in.Number("rows", "row").Window(ops.TumblingCount(4)).PersistAggregate(s.store.opaque("fours"), counting).
				Closed().Publish(memgroup.Sink(c, "fours", ops.WindowStart, count))
		})
		s.send(10)
		settle()
		equal(t, "the minutes before their end", nil, s.cluster.Published("minutes"))
		time.Sleep(23 * time.Second)
		equal(t, "the minutes", []string{"10"}, s.cluster.Published("minutes"))
		equal(t, "the windows by count", []string{"0 4", "4 4"}, s.cluster.Published("fours"))
		must(t, c.stop())
	})
}

func TestALaneLooksUpCommittedValuesAndKeepsDeadLetters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		c := s.deploy("g", func(top *trident.Topology, c *memgroup.Copy) {
			in := s.stream(top).ProcessingTime("now").Dedupe(s.store.opaque("seen"), time.Hour, usageID)
			counts := in.GroupBy(usageUser).PersistAggregate(s.store.opaque("counts"), counting)
			in.Each(ops.Filter(usageID, func(id string) bool { return id == "7" })).StateQuery(counts, ops.MapGet(usageUser, count)).
				Publish(memgroup.Sink(c, "found", usageUser, count))
			in.Each(ops.FilterFunc(func(u struct{ ID string }) (bool, error) {
				if u.ID == "3" {
					return false, ops.Reject(fmt.Errorf("unlucky"))
				}
				return false, nil
			}))
			top.DeadLetters(1).Publish(memgroup.Sink(c, "dead", trident.DeadStream, trident.DeadPlace))
		})
		s.send(7)
		settle()
		s.send(1)
		s.wantCounts("the counts")
		equal(t, "the look-up", []string{"u:0 1"}, s.cluster.Published("found"))
		equal(t, "the letters", []string{`usage partition "1", step to 3, record 2`}, s.cluster.Published("dead"))
		must(t, c.stop())
	})
}

func TestADeclaredPartitioningNeedsNoTopicAndIsChecked(t *testing.T) {
	balancers := map[groups.Partitioner]kafka.Balancer{groups.Murmur2: kafka.Murmur2Balancer{}, groups.CRC32: kafka.CRC32Balancer{}, groups.FNV1a: new(kafka.Hash)}
	for partitioner, balancer := range balancers {
		inBubble(t, string(partitioner), func(t *testing.T) {
			s := newSite(t, 12)
			declared := func(top *trident.Topology, _ *memgroup.Copy) {
				s.stream(top).PartitionedBy(usageUser, partitioner).GroupBy(usageUser).PersistAggregate(s.store.opaque("counts"), counting)
			}
			partitionOf := func(user string) int {
				return balancer.Balance(kafka.Message{Key: []byte(user)}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
			}
			for i := range 200 {
				user := fmt.Sprint(`é\:`, i*i*i)
				s.bus.add(partitionOf(user), usage{User: user})
				s.perUser[user]++
			}
			c := s.deploy("g", declared)
			s.wantCounts("with no topic")
			equal(t, "the topics", 0, len(s.cluster.Topics()))

			s.bus.add(12)
			failsWith(t, c.wait(), "had 12 partitions and now has 13", "drop PartitionedBy")
			delete(s.bus.partitions, "12")

			s.bus.add((partitionOf("astray")+1)%12, usage{User: "astray"})
			failsWith(t, s.deploy("g", declared).wait(), `key "counts:astray" came in lane`, "PartitionedBy")
			c = s.deploy("g", s.counts)
			s.perUser["astray"]++
			s.wantCounts("without the declaration")
			must(t, c.stop())
		})
	}
}

// A reachable store fails every call while it is cut off.
type reachable struct {
	*steeredStore
	cut chan struct{}
}

func (r reachable) Get(ctx context.Context, shard int, keys []states.Key) ([][]byte, error) {
	if len(r.cut) > 0 {
		return nil, states.ErrUnavailable
	}
	return r.steeredStore.Get(ctx, shard, keys)
}

func (r reachable) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	if len(r.cut) > 0 {
		return states.ErrUnavailable
	}
	return r.steeredStore.Write(ctx, shard, guards, puts)
}

func TestACopyThatCannotReachTheStoreGivesUpItsLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, 2)
		far := reachable{s.store, make(chan struct{}, 1)}
		a := s.deploy("g", func(top *trident.Topology, _ *memgroup.Copy) {
			s.stream(top).GroupBy(usageUser).PersistAggregate(states.NewMap(far, states.Opaque, "counts"), counting)
		})
		b := s.deploy("g", s.counts)
		far.cut <- struct{}{}
		s.send(50)
		s.wantCounts("while it is cut off")
		<-far.cut
		settle()
		if len(lanesOf(t, a.job)) == 0 {
			t.Error("it has not come back")
		}
		must(t, a.stop())
		must(t, b.stop())
	})
}

func TestWhatAGroupCannotRunIsRefused(t *testing.T) {
	s := newSite(t, 1)
	type hidden struct{ n int }
	for want, d := range map[string]design{
		"is no spouts.Divider": func(top *trident.Topology, _ *memgroup.Copy) {
			top.NewStream("lines", spouts.Fixed(line)).PersistAggregate(s.store.opaque("n"), counting)
		},
		"cannot share states in memory": func(top *trident.Topology, _ *memgroup.Copy) {
			s.stream(top).PersistAggregate(new(states.Memory).Opaque("n"), counting)
		},
		"name a store with WithLogStore": func(top *trident.Topology, c *memgroup.Copy) {
			s.stream(top).Publish(memgroup.SinkOne(c, "out", usageID))
		},
		"a committer takes txids in one order": func(top *trident.Topology, c *memgroup.Copy) {
			in := s.stream(top)
			in.PersistAggregate(s.store.opaque("n"), counting)
			in.Each(ops.Map(usageID, word, func(id string) string { return id })).
				PartitionPersist("own", ops.Update(func(int, int) ops.Updater[struct{ Word string }, struct{}] { return new(diary) }))
		},
		`cannot carry the field "h"`: func(top *trident.Topology, _ *memgroup.Copy) {
			h := trident.Field[hidden]("h")
			s.stream(top).Each(ops.Map(usageID, h, func(string) hidden { return hidden{1} })).ProcessingTime("now").
				Dedupe(s.store.opaque("seen"), 0, usageID).Each(ops.Peek(h, func(hidden) {}))
		},
	} {
		top, c := trident.NewTopology("usage"), s.cluster.Copy("g", 2)
		d(top, c)
		_, err := top.Build(trident.WithGroup(c))
		failsWith(t, err, "group_test.go:", want)
	}
}

func TestExplainShowsTheTopics(t *testing.T) {
	s := newSite(t, 1)
	job, _ := s.build("g", func(top *trident.Topology, _ *memgroup.Copy) {
		once := s.stream(top).EventTime(usageAt, time.Minute).DropLate().Dedupe(s.store.opaque("seen"), 0, usageUser, usageID)
		once.GroupBy(usageID, usageUser).PersistAggregate(s.store.opaque("proven"), counting)
		once.GroupBy(usageUser).Window(ops.Tumbling(time.Hour)).PersistAggregate(s.store.opaque("hours"), counting)
		once.PersistAggregate(s.store.opaque("total"), counting)
	})
	golden(t, "plans/group.txt", job.Explain())
}
