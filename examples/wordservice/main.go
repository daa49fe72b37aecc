// Wordservice counts the words of a Kafka topic into the Redis keys counts:<word>, and serves the DRPC function
// "words", which adds up the counts of its argument's words. It may be killed at any moment. On -http it serves a
// status page at /, and /metrics, /drpc/, /healthz and /readyz. Copies with the same -group divide the work.
//
//	wordservice -kafka ADDR -topic NAME -redis ADDR -drpc ADDR -http ADDR [-group NAME] [-state opaque|transactional|non-transactional]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/examples/internal/redisflag"
	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const (
	sentence trident.Field[string] = "sentence"
	word     trident.Field[string] = "word"
	count    trident.Field[int64]  = "count"
)

type flags struct{ kafka, topic, redis, drpc, http, group, state string }

func main() {
	var f flags
	flag.StringVar(&f.kafka, "kafka", "127.0.0.1:9092", "Kafka brokers, as `HOST:PORT` with commas between")
	flag.StringVar(&f.topic, "topic", "sentences", "the `NAME` of the topic to count")
	flag.StringVar(&f.redis, "redis", "127.0.0.1:6379", "Redis, as `HOST:PORT` or a redis:// URL")
	flag.StringVar(&f.drpc, "drpc", drpc.DefaultAddr, "the `ADDR` to serve DRPC on")
	flag.StringVar(&f.http, "http", "127.0.0.1:3774", "the `ADDR` to serve the status page, /metrics, /drpc/, /healthz and /readyz on")
	flag.StringVar(&f.group, "group", "", "the `NAME` of a group whose copies divide the work; without it the job runs alone, and ends any group that it was in")
	flag.StringVar(&f.state, "state", "opaque", "the `KIND` of state: opaque, transactional or non-transactional")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "wordservice: %q is no flag: see -help\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, f)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "wordservice:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, f flags) error {
	rdb, err := redisflag.NewClient(f.redis)
	if err != nil {
		return err
	}
	defer rdb.Close()
	brokers := strings.Split(f.kafka, ",")
	spout, state, err := pair(f.state, kafkaspout.Config{Brokers: brokers, Topics: []string{f.topic}}, rdb)
	if err != nil {
		return err
	}

	top := trident.NewTopology("wordservice")
	counts := top.NewStream("sentences", spout).
		Each(ops.FilterNull(sentence)). // A tombstone has no words.
		Each(ops.Split(sentence, word)).
		GroupBy(word).
		PersistAggregate(state, ops.Count(count))
	top.NewDRPCStream("words").
		Each(ops.Split(trident.Args, word)).
		StateQuery(counts, ops.MapGet(word, count)).
		Each(ops.FilterNull(count)).
		Aggregate(ops.Sum(count, "sum"))

	group := kafkagroup.New(kafkagroup.Config{Brokers: brokers, Name: f.group})
	job, err := top.Build(trident.WithDRPC(f.drpc), trident.WithGroup(group))
	if err != nil {
		return err
	}
	return runWithHTTP(ctx, job, f.http)
}

// pair gives a kind of state with the spout that fits it.
func pair(kind string, kafka kafkaspout.Config, rdb *redis.Client) (spouts.Spout, states.Map, error) {
	switch kind {
	case "opaque":
		return kafkaspout.Opaque(kafka, sentence), redisstate.Opaque(rdb, "counts"), nil
	case "transactional":
		return kafkaspout.Transactional(kafka, sentence), redisstate.Transactional(rdb, "counts"), nil
	case "non-transactional":
		return kafkaspout.NonTransactional(kafka, sentence), redisstate.NonTransactional(rdb, "counts"), nil
	}
	return nil, states.Map{}, fmt.Errorf("-state is %q: give opaque, transactional or non-transactional", kind)
}
