// Queries measures DRPC while a word count works off a backlog into Redis, beside a bare GET under the same load. It
// checks every answer, and fails at the first that is wrong. It removes its keys when it ends.
//
//	queries -redis 127.0.0.1:6379
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"text/tabwriter"
	"time"

	"github.com/redis/go-redis/v9"
)

type flags struct {
	redis    string
	callers  int
	duration time.Duration
}

func main() {
	var f flags
	flag.StringVar(&f.redis, "redis", os.Getenv("TRIDENT_REDIS"), "the `ADDR` of a Redis server; TRIDENT_REDIS by default")
	flag.IntVar(&f.callers, "callers", 64, "the number of concurrent callers")
	flag.DurationVar(&f.duration, "duration", 10*time.Second, "how long to measure each way of calling")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := f.run(ctx, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func (f flags) run(ctx context.Context, out io.Writer) (err error) {
	if f.redis == "" || f.callers < 1 || f.duration <= 0 {
		return errors.New("usage: queries -redis HOST:PORT [-callers 64] [-duration 10s]")
	}
	// A connection for each caller, so that neither side waits for the pool.
	rdb := redis.NewClient(&redis.Options{Addr: f.redis, PoolSize: f.callers + 8})
	defer rdb.Close()
	if err := rdb.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("no Redis at %s: %w", f.redis, err)
	}
	name := "queries-" + rand.Text()
	defer func() { err = errors.Join(err, removeKeys(context.WithoutCancel(ctx), rdb, name)) }()
	j, err := startJob(ctx, rdb, name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.stop()) }()
	c := newCalls(j, rdb, f.callers)
	defer c.close()

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%d callers\tqueries/s\tp50 ms\tp99 ms\twords counted/s\t\n", f.callers)
	for _, way := range []struct {
		name string
		call call
	}{{"DRPC, Thrift", c.thrift}, {"DRPC, HTTP", c.http}, {"Job.Execute", c.inProcess}, {"Redis GET", c.get}} {
		from := j.words.Load()
		m, err := measure(ctx, f.callers, f.duration, way.call)
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		if j.txid.Load() >= backlog {
			return errors.New("the backlog ran out: choose a shorter -duration")
		}
		fmt.Fprintf(table, "%s\t%.0f\t%.2f\t%.2f\t%.0f\t\n", way.name,
			float64(len(m.latencies))/m.took.Seconds(), m.millis(50), m.millis(99), float64(j.words.Load()-from)/m.took.Seconds())
	}
	return table.Flush()
}

func removeKeys(ctx context.Context, rdb *redis.Client, name string) error {
	keys, removal := rdb.Scan(ctx, 0, "*"+name+"*", 10_000).Iterator(), rdb.Pipeline()
	for key := range keys.Vals(ctx) {
		removal.Del(ctx, key)
	}
	_, err := removal.Exec(ctx)
	return errors.Join(keys.Err(), err)
}
