package trident_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

type click struct {
	User   string
	Page   string
	Region *string
	Millis int64
}

const (
	user   trident.Field[string] = "user"
	page   trident.Field[string] = "page"
	region trident.Field[string] = "region"
	millis trident.Field[int64]  = "millis"
)

func clicks(top *trident.Topology) *trident.Stream {
	return top.NewStream("clicks", spouts.Fixed(line)).Each(ops.JSON[click](line))
}

var isSlow = ops.Filter(millis, func(ms int64) bool { return ms > 100 })

var planned = map[string]func(*trident.Topology, *states.Memory){
	// The filter passes the projection and the map, and stops at the function that can fail.
	"filter": func(top *trident.Topology, store *states.Memory) {
		top.NewStream("clicks", spouts.FixedRows[click]()).Each(ops.TryMap(page, page, url.PathUnescape)).
			Each(ops.Map(page, word, strings.ToLower)).Project(user, word, millis).Each(isSlow).
			GroupBy(word).PersistAggregate(store.Opaque("slow"), counting)
	},
	// No filter may move: one would hide a null, one reads the map's output, and one would take rows from a branch.
	"filters-that-stay": func(top *trident.Topology, store *states.Memory) {
		shared := top.NewStream("clicks", spouts.FixedRows[click]()).
			Each(ops.Map(region, region, strings.ToLower)).Each(isSlow).
			Each(ops.Map(page, word, strings.ToLower)).Each(ops.Filter(word, func(w string) bool { return w != "" })).
			Each(ops.Map(user, user, strings.ToLower))
		shared.Each(isSlow).PersistAggregate(store.Opaque("slow"), counting)
		shared.PersistAggregate(store.Transactional("all"), counting)
	},
	// Rows that are partitioned by user are so by user and count too, but not by count, nor once user is overwritten.
	"regroup": func(top *trident.Topology, store *states.Memory) {
		perUser := clicks(top).GroupBy(user).Aggregate(counting)
		perUser.GroupBy(user, count).PersistAggregate(store.Opaque("wider"), ops.Count("batches"))
		perUser.GroupBy(count).PersistAggregate(store.Opaque("other"), ops.Count("users"))
		perUser.Each(ops.Map(user, user, strings.ToLower)).GroupBy(user).PersistAggregate(store.Opaque("changed"), ops.Sum(count, count))
	},
	// All that follows a query in a stream is in the ordered phase.
	"lookup": func(top *trident.Topology, store *states.Memory) {
		seen := clicks(top).GroupBy(user, region).PersistAggregate(store.Opaque("seen"), counting)
		top.NewStream("visits", spouts.ChannelRows(make(chan click))).
			StateQuery(seen, ops.MapGetBy(count, user, region)).Each(isSlow).Each(ops.FilterNull(count)).
			GroupBy(page).PersistAggregate(store.Opaque("weights"), ops.Sum(count, "weight"))
	},
	"wordcount": func(top *trident.Topology, store *states.Memory) {
		*top = *wordCount(spouts.Fixed(line), store.Opaque("counts"))
	},
}

func TestGoldenPlans(t *testing.T) {
	for name, describe := range planned {
		t.Run(name, func(t *testing.T) {
			top := trident.NewTopology(name)
			describe(top, new(states.Memory))
			var text strings.Builder
			bare := build(t, top, trident.WithRules(0)).Explain()
			fmt.Fprintf(&text, "== no rule\n%s", bare)
			for _, set := range []struct {
				name  string
				rules plan.Rules
			}{
				{"push filters", plan.PushFilters},
				{"drop shuffles", plan.DropShuffles},
				{"aggregate partially", plan.AggregatePartially},
				{"prune fields", plan.PruneFields},
				{"fuse", plan.Fuse},
				{"all rules", plan.AllRules},
			} {
				explained := build(t, top, trident.WithRules(set.rules)).Explain()
				if explained == bare {
					explained = "no change\n"
				}
				fmt.Fprintf(&text, "\n== %s\n%s", set.name, explained)
			}
			golden(t, "plans/"+name+".txt", siteInTests.ReplaceAllString(text.String(), "$1"))
			equal(t, "the plan with no rule, after all the others", bare, build(t, top, trident.WithRules(0)).Explain())
		})
	}
}

func TestGoldenPlanOfEveryStep(t *testing.T) {
	store, top := new(states.Memory), trident.NewTopology("steps")
	all := top.NewStream("clicks", spouts.FixedRows[click]())
	moved := all.Shuffle().ParallelismHint(3).PartitionBy(user).BatchGlobal().Broadcast().Global().ParallelismHint(2).
		Each(ops.Map(millis, "to", func(ms int64) int { return int(ms) })).Partition("to")
	perPage := top.Merge(moved, all).GroupBy(page).PartitionAggregate(counting)
	top.Join(all.On(page), perPage.On(page).Outer()).
		StateQuery(top.NewStaticState(ops.StaticMap("names", map[string]string{})), ops.MapGet(user, word)).
		GroupBy(word).PersistAggregate(store.Opaque("words"), counting).NewValuesStream().ParallelismHint(4).
		PartitionPersist("mine", ops.Update(func(_, _ int) ops.Updater[struct{ Count int64 }, struct{}] { return nil }))
	dead := top.DeadLetters(0.01).GroupBy(trident.DeadError).PersistAggregate(store.Opaque("dead"), counting)
	args := top.NewDRPCStream("errors").ParallelismHint(8)
	top.MultiReduce(ops.Map(count, count, func(n int64) int64 { return n }),
		args.StateQuery(dead, ops.Entries(millis, word)).On().Reduce(counting), args.On().Reduce(ops.Max(trident.Args, page)))
	golden(t, "plans/steps.txt", build(t, top, trident.WithLogStore(store)).Explain())
}

func TestLaterCallsDoNotChangeAJob(t *testing.T) {
	store, top := new(states.Memory), trident.NewTopology("words")
	words := top.NewStream("words", spouts.Fixed(word, []string{"a"}))
	words.GroupBy(word).PersistAggregate(store.Opaque("early"), counting)
	job := build(t, top)
	words.GroupBy(word).PersistAggregate(store.Opaque("late"), counting)
	must(t, job.Run(t.Context()))
	equal(t, "early", map[string]int64{"a": 1}, committed(t, store.Opaque("early")))
	equal(t, "late", nil, committed(t, store.Opaque("late")))
}
