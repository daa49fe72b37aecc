// Metering adds up each customer's usage by calendar month, in exact decimals. It counts an event once however often it
// is sent, and keeps bad and late ones, to be listed and fed back. With no flags it runs on a sample.
//
//	metering -kafka ADDR -topic NAME -redis ADDR [-group NAME] [-feed-back NUMBER]
//	metering -redis ADDR -list
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/examples/internal/redisflag"
	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

type flags struct {
	meter
	kafka, topic, redis, drpc, group string
	batch                            int
	list                             bool
}

func main() {
	var f flags
	flag.StringVar(&f.kafka, "kafka", "", "Kafka brokers, as `HOST:PORT` with commas between; without them the sample runs")
	flag.StringVar(&f.topic, "topic", "usage", "the `NAME` of the topic of events")
	flag.StringVar(&f.redis, "redis", "127.0.0.1:6379", "Redis, as `HOST:PORT` or a redis:// URL")
	flag.StringVar(&f.drpc, "drpc", drpc.DefaultAddr, "the `ADDR` to serve DRPC on")
	flag.StringVar(&f.group, "group", "", "the `NAME` of a group whose copies divide the work; without it the job runs alone, and ends any group that it was in")
	flag.IntVar(&f.batch, "batch", 100_000, "the most `EVENTS` in a batch")
	flag.StringVar(&f.zone, "zone", defaults.zone, "the time `ZONE` of the months")
	flag.DurationVar(&f.lateness, "lateness", defaults.lateness, "how far an event may lie behind the newest")
	flag.Float64Var(&f.maxBad, "max-bad", defaults.maxBad, "the `SHARE` of bad events that stops the job")
	flag.Int64Var(&f.feedBack, "feed-back", 0, "repair the dead letters up to this `NUMBER`, and feed them back once")
	flag.BoolVar(&f.list, "list", false, "print the dead letters in Redis, and exit")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "metering: %q is no flag: see -help\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, f)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "metering:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, f flags) error {
	if f.kafka == "" && f.group != "" {
		return errors.New("-group needs -kafka: the sample runs alone")
	}
	if f.kafka == "" && !f.list {
		return runSample(ctx, out, f.meter)
	}
	rdb, err := redisflag.NewClient(f.redis)
	if err != nil {
		return err
	}
	defer rdb.Close()
	store := redisstate.Store(rdb)
	if f.list {
		_, err := printLetters(ctx, out, store, 0)
		return err
	}
	brokers := strings.Split(f.kafka, ",")
	events := kafkaspout.Opaque(kafkaspout.Config{Brokers: brokers, Topics: []string{f.topic}}, raw)
	group := kafkagroup.New(kafkagroup.Config{Brokers: brokers, Name: f.group})
	job, err := f.build(events, store, trident.WithDRPC(f.drpc), trident.WithBatchSize(f.batch), trident.WithGroup(group))
	if err != nil {
		return err
	}
	return job.Run(ctx)
}

// printLetters returns the number of the last one.
func printLetters(ctx context.Context, out io.Writer, store states.Store, after int64) (int64, error) {
	for letter, err := range deadletter.List(ctx, letters(store), after) {
		if err != nil {
			return after, err
		}
		fmt.Fprintf(out, "%4d  %s: %s\n      %#q\n", letter.Number, letter.Place, letter.Error, letter.Record)
		after = letter.Number
	}
	return after, nil
}
