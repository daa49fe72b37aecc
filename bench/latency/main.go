//go:build unix

// Latency measures how long a record takes to show in a DRPC query, and then the CPU that the idle job uses. KAFKA and
// REDIS in the environment name its servers.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const (
	sentence, word trident.Field[string] = "sentence", "word"
	count          trident.Field[int64]  = "count"

	partitions = 4
	// perTick records are due each millisecond. Those of the first ticks warm the broker up, and are not timed.
	perTick, warmTicks, ticks = 10, 3000, 13_000
	idleFor                   = 10 * time.Second
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	name := fmt.Sprint("latency-", time.Now().UnixMilli())
	broker := &kafka.Client{Addr: kafka.TCP(os.Getenv("KAFKA"))}
	created, err := broker.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}}})
	if err != nil {
		return err
	} else if err := created.Errors[name]; err != nil {
		return err
	}
	defer broker.DeleteTopics(context.Background(), &kafka.DeleteTopicsRequest{Topics: []string{name}}) //nolint:errcheck // It is small.
	rdb := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS")})
	defer rdb.Close()

	top := trident.NewTopology(name)
	counts := top.NewStream("sentences", kafkaspout.Opaque(kafkaspout.Config{Brokers: []string{os.Getenv("KAFKA")}, Topics: []string{name}}, sentence)).
		Each(ops.Split(sentence, word)).
		GroupBy(word).
		PersistAggregate(redisstate.Opaque(rdb, name), ops.Count(count))
	top.NewDRPCStream("words").Each(ops.Split(trident.Args, word)).StateQuery(counts, ops.MapGet(word, count)).Project(count)
	resumed := make(chan struct{}, 1)
	job, err := top.Build(trident.WithLogger(nil), trident.WithHooks(trident.Hooks{Resumed: func(trident.TakeOver) {
		select {
		case resumed <- struct{}{}:
		default:
		}
	}}))
	if err != nil {
		return err
	}
	listener, err := drpc.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}

	all, ctx := errgroup.WithContext(ctx)
	all.Go(func() error { return job.Run(ctx) })
	all.Go(func() error { return (&drpc.Server{Handler: job}).Serve(ctx, listener) })
	all.Go(func() error {
		defer cancel()
		select {
		case <-resumed:
			return measure(ctx, broker, name, listener.Addr().String())
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return all.Wait()
}

func measure(ctx context.Context, broker *kafka.Client, topic, addr string) error {
	client := drpc.NewClient(addr)
	defer client.Close()
	start := time.Now().Add(time.Second)
	var waits []time.Duration
	both, inner := errgroup.WithContext(ctx)
	for partition := range partitions {
		both.Go(func() error { return produce(inner, broker, topic, partition, start) })
	}
	both.Go(func() (err error) {
		waits, err = observe(inner, client, start)
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	before := cpuTime()
	time.Sleep(idleFor)
	idle := float64(cpuTime()-before) / float64(idleFor)
	if seen, err := query(ctx, client); err != nil {
		return err
	} else if !slices.Equal(seen, slices.Repeat([]int{ticks / partitions * perTick}, partitions)) {
		return fmt.Errorf("the partitions' counts are %v, want %d each", seen, ticks/partitions*perTick)
	}

	slices.Sort(waits)
	at := func(percent int) float64 { return waits[(len(waits)-1)*percent/100].Seconds() * 1000 }
	fmt.Println("\n| At 10,000 records a second | Figure | Target |\n|---|--:|--:|")
	fmt.Printf("| From a record to a query, median | %.1f ms | |\n| 99th percentile | %.1f ms | 50 ms |\n| Longest | %.1f ms | |\n", at(50), at(99), at(100))
	fmt.Printf("| Then idle, share of a core | %.2f%% | 1%% |\n", 100*idle)
	return nil
}

// due is when a partition's nth group of records should be sent. Waits count from then, however late the sender is.
func due(start time.Time, partition, n int) time.Time {
	return start.Add(time.Duration(n*partitions+partition) * time.Millisecond)
}

// produce puts its partition's number in each record, so that the count of that word says how far the job is.
func produce(ctx context.Context, broker *kafka.Client, topic string, partition int, start time.Time) error {
	for n := 0; n < ticks/partitions; {
		time.Sleep(time.Until(due(start, partition, n)))
		var records []kafka.Record
		for ; n < ticks/partitions && !due(start, partition, n).After(time.Now()); n++ {
			for i := range perTick {
				text := fmt.Appendf(nil, "%d the cow jumped over the moon and word%d too", partition, (n*perTick+i)%5000)
				records = append(records, kafka.Record{Value: kafka.NewBytes(text)})
			}
		}
		reply, err := broker.Produce(ctx, &kafka.ProduceRequest{Topic: topic, Partition: partition, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(records...)})
		if err != nil {
			return err
		} else if reply.Error != nil {
			return reply.Error
		}
	}
	return nil
}

func observe(ctx context.Context, client *drpc.Client, start time.Time) (waits []time.Duration, err error) {
	var next [partitions]int
	for slices.Min(next[:]) < ticks/partitions {
		time.Sleep(time.Millisecond)
		seen, err := query(ctx, client)
		if err != nil {
			return nil, err
		}
		for p, records := range seen {
			for ; next[p] < records/perTick; next[p]++ {
				if next[p] >= warmTicks/partitions {
					waits = append(waits, time.Since(due(start, p, next[p])))
				}
			}
		}
	}
	return waits, nil
}

// query gives the number of records that have been counted, by partition.
func query(ctx context.Context, client *drpc.Client) ([]int, error) {
	reply, err := client.Execute(ctx, "words", "0 1 2 3")
	if err != nil {
		return nil, err
	}
	var rows [partitions][1]int
	err = json.Unmarshal([]byte(reply), &rows)
	return []int{rows[0][0], rows[1][0], rows[2][0], rows[3][0]}, err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
