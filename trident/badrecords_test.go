package trident_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

type keptLetter struct {
	Stream, Place, Error string
	Record               *[]byte
}

// lettersOf runs the topology with dead letters, and gives those that were committed.
func lettersOf(t *testing.T, top *trident.Topology, store *states.Memory, options ...trident.Option) (letters []keptLetter) {
	t.Helper()
	top.DeadLetters(1).PersistAggregate(store.Opaque("dead"), ops.Collect[keptLetter]("letters"))
	run(t, top, append(options, trident.WithLogStore(store))...)
	for _, entry := range entries[struct{}, []keptLetter](t, store.Opaque("dead")) {
		letters = append(letters, entry.Value...)
	}
	return letters
}

func TestEachKindOfBadRecordBecomesOneLetter(t *testing.T) {
	type stream = *trident.Stream
	type event struct {
		Text *string
		Unix *int64
	}
	const text, at = trident.Field[string]("text"), trident.Field[time.Time]("at")
	store := new(states.Memory)
	toTime := ops.Map(trident.Field[*int64]("unix"), trident.Field[*time.Time]("at"), func(n *int64) *time.Time {
		if n == nil {
			return nil
		}
		return new(time.Unix(*n, 0))
	})
	refuse := ops.TryMap(text, text, func(s string) (string, error) {
		if s == "no" {
			return "", ops.Reject(errors.New("refused"))
		}
		return s, nil
	})
	dedupe := func(s stream, id ref) stream {
		return s.ProcessingTime("now").Dedupe(store.Opaque("seen"), time.Hour, id)
	}
	const refused, null, endless, noText = `{"text":"no","unix":9}`, `{}`, `{"text":"x","unix":999999999999}`, "year outside of range"
	for name, c := range map[string]struct {
		record, cause string
		apply         func(stream) stream
	}{
		"malformed JSON":   {`{"text":`, "JSON", func(s stream) stream { return s }},
		"null in a Map":    {null, `"text" is null`, func(s stream) stream { return s.Each(ops.Map(text, text, strings.ToLower)) }},
		"null in an Init":  {null, `"text" is null`, func(s stream) stream { return s.GroupBy(at).Aggregate(ops.Max(text, text)) }},
		"null event time":  {null, `"at" is null`, func(s stream) stream { return s.EventTime(at, time.Hour).DropLate() }},
		"null in a Dedupe": {null, `"text" is null`, func(s stream) stream { return dedupe(s, ref(text.Spec())) }},
		"Reject":           {refused, "TryMap(text): bad record: refused", func(s stream) stream { return s.Each(refuse) }},
		"after a shuffle":  {refused, "refused", func(s stream) stream { return s.Shuffle().PartitionBy(text).Each(refuse) }},
		"after a dedupe":   {refused, "refused", func(s stream) stream { return dedupe(s, ref(text.Spec())).Each(refuse) }},
		"after a merge": {refused, "refused", func(s stream) stream {
			return s.Topology().Merge(s.Each(ops.Filter(text, func(string) bool { return false })), s).Each(refuse)
		}},
		"from a FlatMap": {`{"text":"no no!"}`, "refused", func(s stream) stream {
			return s.Each(ops.FlatMap(text, text, strings.Fields)).Each(refuse).Each(ops.Filter(text, func(s string) bool { return s != "no!" }))
		}},
		"null in an updater": {null, `"text" is null`, func(s stream) stream {
			updater := ops.Update(func(_, _ int) ops.Updater[textRow, textRow] { return new(relay) })
			updater.In[0].Nullable = false
			return s.PartitionPersist("relay", updater)
		}},
		"a group with no text":     {endless, noText, func(s stream) stream { return s.GroupBy(at).Aggregate(counting) }},
		"a partition with no text": {endless, noText, func(s stream) stream { return s.PartitionBy(at) }},
		"an id with no text":       {endless, noText, func(s stream) stream { return dedupe(s, ref(at.Spec())) }},
		"a join key with no text": {endless, noText, func(s stream) stream {
			return s.Topology().Join(s.On(at), s.Project(at).Each(ops.Filter(at, func(time.Time) bool { return false })).On(at).Outer())
		}},
		"a look-up with no text": {endless, noText, func(s stream) stream {
			return s.StateQuery(s.Topology().NewStaticState(ops.StaticMap("m", map[time.Time]int64{})), ops.MapGet(at, count))
		}},
	} {
		for _, workers := range []int{1, 3} {
			inBubble(t, name, func(t *testing.T) {
				store = new(states.Memory)
				top := trident.NewTopology("t")
				lines := top.NewStream("lines", steeredLines(spouts.Transactional, []string{`{"text":"a","unix":1}`, c.record, `{"text":"b","unix":2}`}))
				// The batch fails once after its record has been skipped.
				var failed atomic.Bool
				c.apply(lines.Each(ops.JSON[event](line)).Each(toTime)).PersistAggregate(store.Opaque("rest"), counting).NewValuesStream().
					Each(ops.FuncContext(func(context.Context, struct{}) (none struct{}, err error) {
						if !failed.Swap(true) {
							err = errors.New("not now")
						}
						return none, err
					}))
				var bad int64
				letters := lettersOf(t, top, store, trident.WithParallelism(workers), trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { bad += b.Bad }}))
				if len(letters) != 1 || bad != 1 {
					t.Fatalf("got a count of %d and the letters %v, want one", bad, letters)
				}
				equal(t, "letter", []string{"lines", "record 1.2", c.record}, []string{letters[0].Stream, letters[0].Place, string(*letters[0].Record)})
				contains(t, letters[0].Error, c.cause)
				equal(t, "neighbours", 2, entries[struct{}, int64](t, store.Opaque("rest"))[0].Value)
			})
		}
	}
}

func TestTheRecordOfALetter(t *testing.T) {
	for want, spout := range map[string]spouts.Spout{
		`null`: spouts.Fixed(trident.Field[*string]("region"), []*string{nil}),
		`{"millis":7,"page":"/","region":null,"user":"ada"}`: spouts.FixedRows([]click{{"ada", "/", nil, 7}}),
	} {
		top := trident.NewTopology("t")
		top.NewStream("s", spout).Each(ops.Map(region, region, strings.ToLower))
		got := "null"
		if record := lettersOf(t, top, new(states.Memory))[0].Record; record != nil {
			got = string(*record)
		}
		equal(t, "record", want, got)
	}
}

func TestTooManyBadRecordsCommitNothingOfTheirBatch(t *testing.T) {
	store, top := new(states.Memory), trident.NewTopology("t")
	first := append(slices.Repeat([]string{"?"}, 10), `{"user":"ada","page":"/","millis":1}`)
	good, own := top.NewStream("lines", spouts.Fixed(line, first, first[9:])).Each(ops.JSON[click](line)), new(diary)
	good.GroupBy(user).PersistAggregate(store.Opaque("users"), counting)
	good.Map(ops.Map(user, word, strings.ToLower)).Global().
		PartitionPersist("own", ops.Update(func(_, _ int) ops.Updater[struct{ Word string }, struct{}] { return own }))
	top.DeadLetters(0.01).GroupBy(trident.DeadStream).PersistAggregate(store.Opaque("dead"), counting)
	err := build(t, top, trident.WithLogStore(store)).Run(t.Context())
	isError(t, err, trident.ErrTooManyBad)
	failsWith(t, err, "11 of the last 13")
	equal(t, "users", map[string]int64{"ada": 1}, committed(t, store.Opaque("users")))
	equal(t, "the updater's calls", []string{"begin 1", "update [{ada}]", "commit 1"}, own.calls)
	equal(t, "letters", map[string]int64{"lines": 10}, committed(t, store.Opaque("dead")))
}
