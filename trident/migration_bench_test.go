//go:build integration

package trident_test

import (
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
)

func BenchmarkInherit(b *testing.B) {
	const keys = 200_000
	rdb := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(b).Addr})
	b.Cleanup(func() { rdb.Close() })
	for prefix, from := range map[string]states.Source{"counts:": nil, "old:": redisstate.Keys(rdb, "old:")} {
		b.Run(map[bool]string{true: "in place", false: "by copy"}[from == nil], func(b *testing.B) {
			state := redisstate.Opaque(rdb, "counts", states.WithInheritedKeys(states.Inheritance{From: from}))
			for b.Loop() {
				b.StopTimer()
				var pairs []string
				for i := range keys {
					pairs = append(pairs, prefix+strconv.Itoa(i), "1")
				}
				must(b, rdb.FlushAll(b.Context()).Err())
				must(b, rdb.MSet(b.Context(), pairs).Err())
				b.StartTimer()
				run(b, wordCount(spouts.Fixed(line), state))
			}
			b.ReportMetric(float64(keys*b.N)/b.Elapsed().Seconds(), "keys/s")
			equal(b, "the keys", keys, len(committed(b, state)))
		})
	}
}
