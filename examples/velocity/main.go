// Velocity counts each card's payments in a sliding window, and raises an alert for every window with too many. With no
// flags it runs on a sample. On Kafka, a consumer of committed records sees each alert exactly once.
//
//	velocity -kafka ADDR -topic NAME -alerts NAME -redis ADDR
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/gotrident/go-trident/examples/internal/redisflag"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

type flags struct {
	rule
	kafka, topic, alerts, redis string
	batch                       int
}

func main() {
	var f flags
	flag.StringVar(&f.kafka, "kafka", "", "Kafka brokers, as `HOST:PORT` with commas between; without them the sample runs")
	flag.StringVar(&f.topic, "topic", "payments", "the `NAME` of the topic of payments")
	flag.StringVar(&f.alerts, "alerts", "alerts", "the `NAME` of the topic for alerts, which must exist")
	flag.StringVar(&f.redis, "redis", "127.0.0.1:6379", "Redis, as `HOST:PORT` or a redis:// URL")
	flag.IntVar(&f.batch, "batch", 100_000, "the most `PAYMENTS` in a batch")
	flag.Int64Var(&f.limit, "limit", defaults.limit, "the most `PAYMENTS` of a card in a window that raise no alert")
	flag.DurationVar(&f.window, "window", defaults.window, "the length of a window")
	flag.DurationVar(&f.slide, "slide", defaults.slide, "how often a window starts")
	flag.DurationVar(&f.lateness, "lateness", defaults.lateness, "how far a payment may lie behind the newest, and so how long an alert waits")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "velocity: %q is no flag: see -help\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, f)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "velocity:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, f flags) error {
	if f.kafka == "" {
		return printAlerts(ctx, out, f.rule, sample...)
	}
	rdb, err := redisflag.NewClient(f.redis)
	if err != nil {
		return err
	}
	defer rdb.Close()
	brokers := strings.Split(f.kafka, ",")
	payments := kafkaspout.Opaque(kafkaspout.Config{Brokers: brokers, Topics: []string{f.topic}}, raw)
	kafka := kafkastate.New(kafkastate.Config{Brokers: brokers})

	top := trident.NewTopology("velocity")
	f.watch(top, payments, redisstate.Store(rdb)).Publish(kafkastate.JSON[Alert](kafka, f.alerts, kafkastate.Key(card)))
	return top.Run(ctx, trident.WithBatchSize(f.batch))
}
