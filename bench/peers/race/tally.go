package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A tally is the count that each Redis key must reach, in the order of the keys.
type tally []total

type total struct {
	Key   string
	Count int64
}

// expected generates the workload, and gives its records to record. If that is nil, a tally from an earlier call will do.
func (r *rig) expected(w workload, record func([]byte)) (want tally, err error) {
	path := filepath.Join(r.dir, fmt.Sprintf("%s-%d.tally", w.name, w.records))
	if data, err := os.ReadFile(path); err == nil && record == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&want) == nil {
		return want, nil
	}
	counts := map[string]int64{}
	w.generate(w.records, record, func(key string, times int) { counts[key] += int64(times) })
	want = make(tally, 0, len(counts))
	for key, count := range counts {
		want = append(want, total{cmp.Or(w.state, "counts") + ":" + key, count})
	}
	slices.SortFunc(want, func(a, b total) int { return strings.Compare(a.Key, b.Key) })
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(want); err != nil {
		return nil, err
	}
	return want, os.WriteFile(path, data.Bytes(), 0o600)
}

// verify waits for every key to reach its exact count.
func (t tally) verify(ctx context.Context, rdb *redis.Client) error {
	for chunk := range slices.Chunk(t, 10_000) {
		for {
			share, err := chunk.progress(ctx, rdb)
			if err != nil {
				return fmt.Errorf("checking the counts from %s on: %w", chunk[0].Key, err)
			} else if share == 1 {
				break
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	return nil
}

// progress is the share of the tally's sum that Redis has. No key may be above its count, so 1 means that all are exact.
func (t tally) progress(ctx context.Context, rdb *redis.Client) (float64, error) {
	keys := make([]string, len(t))
	for i, want := range t {
		keys[i] = want.Key
	}
	values, err := rdb.MGet(ctx, keys...).Result()
	if err != nil {
		return 0, err
	}
	var done, all int64
	for i, want := range t {
		var got int64
		if text, ok := values[i].(string); ok {
			if got, err = parseCount(text); err != nil {
				return 0, fmt.Errorf("%s: %w", want.Key, err)
			}
		}
		if got > want.Count {
			return 0, fmt.Errorf("%s is %d, want %d", want.Key, got, want.Count)
		}
		done, all = done+got, all+want.Count
	}
	return float64(done) / float64(all), nil
}

// parseCount reads 5, [txid,5] or [txid,5,previous]. A decimal stands in quotes.
func parseCount(text string) (int64, error) {
	if fields := strings.Split(text, ","); len(fields) > 1 {
		text = strings.Trim(fields[1], `"]`)
	}
	return strconv.ParseInt(text, 10, 64)
}
