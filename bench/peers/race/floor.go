package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// redisAlone times the least that a job must ask of Redis for each key, with no fence and no undo list.
func (r *rig) redisAlone(ctx context.Context) error {
	fmt.Println("\n| Floor: Redis alone | M keys | M keys/s | Redis's CPU ns |\n|---|--:|--:|--:|")
	for _, step := range []struct {
		title string
		keys  int
		fresh bool
	}{{"Read and write new keys", users, true}, {"Write them again", users, false}, {"Read and write new keys", r.records / 2, true}} {
		if step.fresh {
			if err := r.redis.FlushDB(ctx).Err(); err != nil {
				return err
			}
		}
		keys := make([]string, step.keys)
		for i := range keys {
			keys[i] = "counts:" + usageID(i)
		}
		before, _, err := r.redisUse(ctx)
		if err != nil {
			return err
		}
		start := time.Now()
		if err := writeKeys(ctx, r.redis, keys, step.fresh); err != nil {
			return err
		}
		took := time.Since(start)
		after, _, err := r.redisUse(ctx)
		if err != nil {
			return err
		}
		if held, err := r.redis.DBSize(ctx).Result(); err != nil {
			return err
		} else if int(held) != len(keys) {
			return fmt.Errorf("%d keys are in Redis, want %d", held, len(keys))
		}
		n := float64(len(keys))
		printRow("| %s | %.1f | %.2f | %.0f |", step.title, n/1e6, n/took.Seconds()/1e6, float64(after-before)/n)
	}
	return nil
}

func writeKeys(ctx context.Context, rdb *redis.Client, keys []string, readFirst bool) error {
	var args []any
	for chunk := range slices.Chunk(keys, 4096) {
		if readFirst {
			if err := rdb.MGet(ctx, chunk...).Err(); err != nil {
				return err
			}
		}
		args = append(args[:0], "mset")
		for i := range chunk {
			args = append(args, &chunk[i], "[10,20,18]")
		}
		if err := rdb.Do(ctx, args...).Err(); err != nil {
			return err
		}
	}
	return nil
}
