package trident_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// codeAt gives the line of code that a site names.
func codeAt(t *testing.T, site string) string {
	t.Helper()
	match := siteInTests.FindStringSubmatch(site)
	if match == nil {
		t.Fatalf("%q is no file and line of these tests", site)
	}
	source, err := os.ReadFile(match[1])
	must(t, err)
	number, err := strconv.Atoi(match[2])
	must(t, err)
	return strings.TrimSpace(strings.Split(string(source), "\n")[number-1])
}

func mistakesIn(err error) (all []*trident.Mistake) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			all = append(all, mistakesIn(part)...)
		}
	} else if mistake, ok := errors.AsType[*trident.Mistake](err); ok {
		all = append(all, mistake)
	}
	return all
}

var mistaken = map[string]func(store *states.Memory) *trident.Topology{
	"fields": func(store *states.Memory) *trident.Topology {
		top := trident.NewTopology("fields")
		lines := top.NewStream("lines", spouts.Fixed(line))
		lines.Each(ops.Split("sentence", word)).
			Each(ops.Map(trident.Field[int64]("line"), count, func(n int64) int64 { return n })).
			Each(ops.Map(line, word, strings.ToLower)).
			Each(ops.Map(line, "", strings.ToLower)).
			Project(word, page, word).
			Each(ops.Filter(line, func(string) bool { return true }))
		lines.
			GroupBy(user).
			PersistAggregate(store.Opaque("a"), counting)
		lines.GroupBy(line).
			PersistAggregate(store.Opaque("b"), ops.Sum(millis, count))
		lines.GroupBy(line).PersistAggregate(store.Opaque("c"), ops.Count("line"))
		lines.Each(ops.Map(line, "words", strings.Fields)).
			GroupBy(trident.Field[[]string]("words")).
			PersistAggregate(store.Opaque("d"), counting)
		return top
	},
	"nothing": func(store *states.Memory) *trident.Topology {
		top := trident.NewTopology("nothing")
		top.NewStream("none", nil).Each(ops.Split(line, word)).PersistAggregate(store.Opaque("a"), counting)
		top.NewStream("files", spouts.Files(line)).Each(ops.Split(line, word))
		lines := top.NewStream("lines", spouts.Fixed(line))
		lines.Each(ops.Function{})
		lines.Each(ops.Map[string, string](line, word, nil)).Each(ops.Split(word, page))
		lines.Each(ops.Func(strconv.Atoi))
		lines.Each(ops.FilterNull(nil))
		lines.Project(nil).Each(ops.Split(line, word))
		lines.GroupBy(nil).PersistAggregate(store.Opaque("b"), counting)
		lines.PersistAggregate(states.Map{}, counting)
		empty := lines.PersistAggregate(store.Opaque("c"), ops.Combiner{})
		top.NewDRPCStream("a").StateQuery(empty, ops.SnapshotGet(count))
		top.NewDRPCStream("b").StateQuery(nil, ops.SnapshotGet(count))
		top.NewDRPCStream("c").StateQuery(empty, ops.Query{})
		return top
	},
	"shape": func(store *states.Memory) *trident.Topology {
		top := trident.NewTopology("a:b")
		lines := top.NewStream("lines", spouts.Fixed(line))
		lines.Aggregate(counting)
		top.NewStream("lines", spouts.Fixed(word)).Each(ops.FilterNull(word))
		top.NewStream("", spouts.Fixed(word))
		args := top.NewDRPCStream("f")
		args.Each(ops.Split(trident.Args, word))
		args.Each(ops.Split(trident.Args, page))
		top.NewDRPCStream("f").PersistAggregate(store.Opaque("a"), counting)
		return top
	},
	"combining": func(store *states.Memory) *trident.Topology {
		top := trident.NewTopology("combining")
		lines := top.NewStream("lines", spouts.Fixed(line))
		numbers := top.NewStream("numbers", spouts.Fixed(trident.Field[int64]("line")))
		foreign := trident.NewTopology("other").NewStream("lines", spouts.Fixed(line))
		top.Merge(lines, numbers).Each(ops.FilterNull(line))
		top.Merge(lines, foreign).Each(ops.FilterNull(line))
		top.Merge(nil, nil).Each(ops.FilterNull(line))
		top.Merge(lines, top.NewDRPCStream("f")).Each(ops.FilterNull(line))
		top.Join(lines.On(line), numbers.On(trident.Field[int64]("line"))).Each(ops.FilterNull(line))
		top.Join(lines.On(), lines.On()).Each(ops.FilterNull(line))
		top.Join(lines.On(line), lines.On(word)).Each(ops.FilterNull(line))
		top.Join(lines.On(nil), trident.Side{}).Each(ops.FilterNull(line))
		top.MultiReduce(ops.Function{}, lines.On(line).Reduce(counting), lines.On(line).Reduce(counting)).Each(ops.FilterNull(line))
		lines.PartitionBy(word).Each(ops.FilterNull(line))
		lines.Partition("line").Each(ops.FilterNull(line))
		lines.ParallelismHint(0).Each(ops.FilterNull(line))
		lines.Broadcast()
		lines.Shuffle().
			GroupBy(page).PartitionAggregate(counting).Each(ops.FilterNull(count))
		lines.PartitionPersist("mine", ops.Bolt{})
		lines.PersistAggregate(store.Opaque("a"), ops.Aggregate(func() int { return 0 }, func(int, struct{}, func(struct{})) (int, error) { return 0, nil }, nil))
		top.NewStaticState(ops.StaticMap("m", map[string]int64{})).NewValuesStream()
		lines.StateQuery(top.NewStaticState(ops.Static{}), ops.MapGet(line, count)).Each(ops.FilterNull(count))
		return top
	},
	"letters": func(store *states.Memory) *trident.Topology {
		top := trident.NewTopology("letters")
		dead := top.DeadLetters(0.1).PersistAggregate(store.Opaque("dead"), counting)
		top.NewStream("lines", spouts.Fixed(line)).StateQuery(dead, ops.SnapshotGet(count)).Each(ops.FilterNull(count))
		top.DeadLetters(0.2)
		top.SkipBadRecords(0)
		return top
	},
	"empty": func(*states.Memory) *trident.Topology {
		return trident.NewTopology("empty")
	},
	"states": func(store *states.Memory) *trident.Topology {
		top := trident.NewTopology("states")
		lines := top.NewStream("lines", steeredLines(spouts.Opaque))
		counts := lines.GroupBy(line).PersistAggregate(store.Opaque("counts"), counting)
		lines.PersistAggregate(store.Opaque("counts"), counting)
		lines.PersistAggregate(store.Transactional("refused"), counting)
		lines.PersistAggregate(store.Opaque("{a}"), counting)
		lines.PersistAggregate(store.Opaque("ttl", states.WithTTL(-time.Second)), counting)
		lines.PersistAggregate(store.Opaque("codec", states.WithCodec(marshalSet, unmarshalSet)), counting)
		lines.PersistAggregate(store.Opaque("hidden"), ops.Combine(line, "v", strings.NewReader, func(a, _ *strings.Reader) *strings.Reader { return a }))
		top.NewDRPCStream("key").StateQuery(counts, ops.SnapshotGet(count))
		top.NewDRPCStream("value").StateQuery(counts, ops.MapGet(trident.Args, word))
		foreign := trident.NewTopology("other").NewStream("lines", spouts.Fixed(line)).PersistAggregate(store.Opaque("foreign"), counting)
		top.NewDRPCStream("foreign").StateQuery(foreign, ops.SnapshotGet(count))
		return top
	},
	"durability": func(store *states.Memory) *trident.Topology {
		durable := newSteeredStore(1)
		durable.durable = true
		top := trident.NewTopology("durability")
		lines := top.NewStream("lines", spouts.Fixed(line))
		lines.PersistAggregate(store.Opaque("fleeting"), counting)
		lines.PersistAggregate(durable.opaque("lasting"), counting)
		return top
	},
}

// The golden files show each mistake under the line of code that it blames.
func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	for name, describe := range mistaken {
		t.Run(name, func(t *testing.T) {
			err := describe(new(states.Memory)).Run(t.Context())
			var text strings.Builder
			for _, mistake := range mistakesIn(err) {
				contains(t, err.Error(), mistake.Site+": "+mistake.Err.Error())
				message := siteInTests.ReplaceAllStringFunc(mistake.Err.Error(), func(site string) string { return "«" + codeAt(t, site) + "»" })
				fmt.Fprintf(&text, "%s\n\t%s\n", codeAt(t, mistake.Site), message)
			}
			golden(t, "mistakes/"+name+".txt", text.String())
		})
	}
}

func TestALogInMemoryIsRefusedForADurableState(t *testing.T) {
	durable := newSteeredStore(1)
	durable.durable = true
	_, err := wordCount(spouts.Fixed(line), durable.opaque("counts")).Build(trident.WithLogStore(new(states.Memory)))
	failsWith(t, err, "a restart would count the input again")
}

func TestOptionsAreCheckedWithTheTopology(t *testing.T) {
	_, err := trident.NewTopology("empty").Build(
		trident.WithParallelism(0), trident.WithParallelism(1025), trident.WithBatchSize(0), trident.WithBatchBytes(-1),
		trident.WithBatchDelay(0), trident.WithMaxPending(0), trident.WithRetries(-1), trident.WithStopTimeout(-time.Second))
	failsWith(t, err, "the topology is empty",
		"trident.WithParallelism(0): give 1 to 1024", "WithParallelism(1025)", "WithBatchSize(0)", "WithBatchBytes(-1)",
		"WithBatchDelay(0s)", "WithMaxPending(0)", "WithRetries(-1)", "WithStopTimeout(-1s)")
}

func TestANilOptionIsNone(t *testing.T) {
	top := trident.NewTopology("nil")
	names := top.NewStaticState(ops.StaticFunc("names", func(context.Context, []string) (map[string]string, error) { return nil, nil }, nil))
	top.NewStream("lines", spouts.Fixed(line, []string{"2026-01-01T00:00:00Z"})).Each(ops.ParseTime(line, "at", 0)).
		EventTime("at", 0, nil).DropLate().StateQuery(names, ops.MapGet(line, word)).
		PersistAggregate(new(states.Memory).Opaque("total", nil), counting)
	job := run(t, top, nil)
	equal(t, "records", 1, job.Status(t.Context()).Totals.Records)
}

func TestOptionsAtTheirLimitsChangeNoCount(t *testing.T) {
	input := append(numbered(50), numbered(20)...)
	for name, options := range map[string][]trident.Option{
		"least": {
			nil, trident.WithParallelism(1), trident.WithBatchSize(1), trident.WithBatchBytes(1), trident.WithBatchDelay(time.Microsecond),
			trident.WithMaxPending(1), trident.WithRetries(0), trident.WithStopTimeout(0),
		},
		"most": {
			trident.WithParallelism(1024), trident.WithBatchSize(1 << 30), trident.WithBatchBytes(1 << 30), trident.WithBatchDelay(time.Hour),
			trident.WithMaxPending(1024), trident.WithRetries(1 << 30), trident.WithStopTimeout(time.Hour),
		},
	} {
		inBubble(t, name, func(t *testing.T) {
			state := new(states.Memory).Opaque("counts")
			run(t, wordCount(uncutLines(spouts.Opaque, input), state), options...)
			equal(t, "counts", tally(input), committed(t, state))
		})
	}
}

func TestAMistakeInAnOptionHasItsLine(t *testing.T) {
	top := wordCount(spouts.Fixed(line), new(states.Memory).Opaque("counts"))
	_, err := top.Build(trident.WithRetries(-1))
	equal(t, "mistakes", 1, len(mistakesIn(err)))
	contains(t, codeAt(t, mistakesIn(err)[0].Site), "WithRetries(-1)")
}

func TestAKeyWithNoAggregateIsAMistake(t *testing.T) {
	top := trident.NewTopology("unfinished")
	words := top.NewStream("lines", spouts.Fixed(line)).Each(ops.Split(line, word))
	words.GroupBy(word)
	words.ProcessingTime("at").GroupBy(word).Window(ops.Tumbling(time.Minute))
	_, err := top.Build()
	failsWith(t, err, "GroupBy does nothing by itself", "Window does nothing by itself")
	equal(t, "mistakes", 2, len(mistakesIn(err)))
}

func TestEntriesNeedAStoreThatListsItsKeys(t *testing.T) {
	type unlisted struct{ states.Store }
	top := trident.NewTopology("unlisted")
	counts := top.NewStream("words", spouts.Fixed(word)).GroupBy(word).
		PersistAggregate(states.NewMap(unlisted{new(states.Memory)}, states.Opaque, "counts"), ops.Count(count))
	top.NewDRPCStream("all").StateQuery(counts, ops.Entries(count, word))
	_, err := top.Build()
	failsWith(t, err, `Entries lists the keys of state "counts", which memory cannot do`)
}

func TestAReaderIsToldTheFieldsOfTheKey(t *testing.T) {
	state := new(states.Memory).Opaque("counts")
	run(t, wordCount(spouts.Fixed(line, []string{"a"}), state))
	reader, err := trident.NewReader[struct{ Term string }, int64](state)
	must(t, err)
	_, err = reader.GetAll(t.Context())
	failsWith(t, err, `state "counts" is stored as opaque (word string) -> integer, and struct { Term string } is not its key`)
}
