package main

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const (
	value     trident.Field[string]    = "value"
	word      trident.Field[string]    = "word"
	user      trident.Field[string]    = "user_id"
	ad        trident.Field[string]    = "ad_id"
	campaign  trident.Field[string]    = "campaign"
	eventTime trident.Field[time.Time] = "event_time"
	count     trident.Field[int64]     = "count"
)

// A workload adds its steps to the stream of a topic's values.
type workload func(top *trident.Topology, values *trident.Stream, rdb *redis.Client)

func workloads() map[string]workload {
	split, counter := ops.Split(value, word), ops.Count(count)
	return map[string]workload{
		"words": words(counter, split), "ysb": ysb, "users": users, "ids": ids, "fetch": fetch,
		"own-function": words(counter, ops.FlatFunc(ownSplit)),
		"own-filter":   words(counter, split, ops.FilterFunc(func(w withWord) (bool, error) { return w.Word != "", nil })),
		"own-combiner": words(ops.CombineFunc(count, func(withWord) (int64, error) { return 1, nil }, func(a, b int64) (int64, error) { return a + b, nil }), split),
	}
}

func words(combiner ops.Combiner, steps ...ops.Function) workload {
	return func(_ *trident.Topology, stream *trident.Stream, rdb *redis.Client) {
		for _, step := range steps {
			stream = stream.Each(step)
		}
		stream.GroupBy(word).PersistAggregate(redisstate.Opaque(rdb, "counts"), combiner)
	}
}

type withWord struct{ Word string }

func ownSplit(_ context.Context, in struct{ Value string }, emit func(withWord)) error {
	for w := range strings.FieldsSeq(in.Value) {
		emit(withWord{w})
	}
	return nil
}

// Event is a record of the Yahoo Streaming Benchmark.
type Event struct {
	UserID    string    `json:"user_id"`
	AdID      string    `json:"ad_id"`
	EventType string    `json:"event_type"`
	EventTime time.Time `json:"event_time" unit:"ms"`
}

func ysb(top *trident.Topology, events *trident.Stream, rdb *redis.Client) {
	events.
		Each(ops.JSON[Event](value)).
		Each(ops.Filter("event_type", func(kind string) bool { return kind == "view" })).
		StateQuery(top.NewStaticState(redisstate.Lookup[string, string](rdb, "ads")), ops.MapGet(ad, campaign)).
		EventTime(eventTime, time.Minute).DropLate().
		GroupBy(campaign).
		Window(ops.Tumbling(10*time.Second)).
		PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count(count))
}

func users(_ *trident.Topology, events *trident.Stream, rdb *redis.Client) {
	events.
		Each(ops.JSON[Event](value)).
		GroupBy(user).
		PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count(count))
}

// ids has a key for nearly every record.
func ids(_ *trident.Topology, events *trident.Stream, rdb *redis.Client) {
	events.
		Each(ops.JSON[struct{ ID string }](value)).
		GroupBy(trident.Field[string]("id")).
		PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count(count))
}

// fetch only counts the records, which is the least that a job can do.
func fetch(_ *trident.Topology, records *trident.Stream, rdb *redis.Client) {
	records.PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count(count))
}
