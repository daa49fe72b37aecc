//go:build integration

package exec_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

func ownRedis(t *testing.T) *redis.Client {
	rdb := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr})
	t.Cleanup(func() { rdb.Close() })
	return rdb
}

func TestStateStaysBoundedInRedis(t *testing.T) {
	checkRetention(t, redisstate.Store(ownRedis(t)), 100)
}

func TestAWindowOfAMillionKeysIsExportedInBoundedMemory(t *testing.T) {
	const batches, each = 20, 50_000
	rdb, exported, peak := ownRedis(t), make([]bool, batches*each), uint64(0)
	liveHeap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	input, count := generated{batches, func(i int) (all []Event) {
		for j := range each {
			all = append(all, Event{strconv.Itoa(i*each + j), time.UnixMilli(int64(j % 10_000))})
		}
		return all
	}}, 0
	run := func(options ...trident.TimeOption) *trident.Job {
		top := trident.NewTopology("t")
		counts := top.NewStream("s", input.spout()).EventTime(at, time.Minute, options...).DropLate().GroupBy(word).
			Window(ops.Tumbling(10*time.Second)).PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count(n))
		counts.Closed().Each(ops.PeekFunc(func(total Total) {
			i, err := strconv.Atoi(total.Word)
			if err != nil || exported[i] || total.N != 1 {
				t.Errorf("exported %+v wrongly or twice", total)
			}
			if exported[i], count = true, count+1; count%25_000 == 0 {
				peak = max(peak, liveHeap())
			}
		}))
		type span struct {
			Word     string
			From, To int64
		}
		top.NewDRPCStream("range").Each(ops.JSON[span](trident.Args)).
			StateQuery(counts, ops.WindowsGet(trident.Field[int64]("from"), "to", n, word)).Project(ops.WindowStart, n)
		job, err := top.Build(trident.WithLogger(nil), trident.WithParallelism(1))
		if err == nil {
			err = job.Run(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		return job
	}
	run()
	if err := rdb.ConfigResetStat(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	before, began := liveHeap(), time.Now()
	job := run(trident.CloseAtEnd())
	t.Logf("exported in %v, and the live heap went from %.1f to at most %.1f MB", time.Since(began), float64(before)/1e6, float64(peak)/1e6)
	if count != len(exported) || peak > 16<<20 {
		t.Errorf("exported %d keys, and the live heap rose from %d to %d", count, before, peak)
	}
	got, err := job.Execute(t.Context(), "range", `{"word":"765432","from":-3600000,"to":3600000}`)
	agree(t, "the range", "[[0,1]]<nil>", fmt.Sprint(got, err))
	stats := rdb.Info(t.Context(), "commandstats").Val()
	if !strings.Contains(stats, "cmdstat_mget") || strings.Contains(stats, "cmdstat_scan") || strings.Contains(stats, "cmdstat_keys") {
		t.Errorf("the export and the query should only get keys:\n%s", stats)
	}
}

func TestASilentKafkaPartitionTurnsIdle(t *testing.T) {
	const value, idleAfter = trident.Field[string]("value"), time.Second
	broker := testenv.KafkaAddr(t)
	cfg := kafkaspout.Config{Brokers: []string{broker}, Topics: []string{testenv.Topic(t, broker, 2)}}
	for _, second := range []int{1, 2, 30} {
		testenv.Produce(t, broker, cfg.Topics[0], fmt.Sprintf(`{"word":"a","at":"1970-01-01T00:00:%02dZ"}`, second)) // Each goes to partition 0.
	}
	for _, idle := range []time.Duration{time.Hour, idleAfter} {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		var closed atomic.Int64
		top := trident.NewTopology("t")
		top.NewStream("s", kafkaspout.Opaque(cfg, value)).Each(ops.JSON[Event](value)).EventTime(at, 0, trident.IdleAfter(idle)).DropLate().
			GroupBy(word).Window(ops.Tumbling(10*time.Second)).PersistAggregate(new(states.Memory).Opaque("counts"), ops.Count(n)).
			Closed().Each(ops.Peek(n, func(count int64) { closed.Add(count); stop() }))
		err := top.Run(ctx, trident.WithLogger(nil), trident.WithHooks(trident.Hooks{Committed: func(trident.Batch) {
			if idle != idleAfter {
				time.AfterFunc(2*idleAfter, stop)
			}
		}}))
		if stop(); err != nil || errors.Is(ctx.Err(), context.DeadlineExceeded) {
			t.Fatalf("idle after %v: %v, %v", idle, err, ctx.Err())
		}
		agree(t, fmt.Sprint("closed if idle after ", idle), map[time.Duration]int64{idleAfter: 2}[idle], closed.Load())
	}
}
