package main

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/redis/go-redis/v9"
)

// A batchLog notes when go-trident commits. It sees no commit of a peer's.
type batchLog struct {
	key     string
	txid    int64
	commits []time.Time
}

func (l *batchLog) poll(ctx context.Context, rdb *redis.Client) error {
	data, err := rdb.Get(ctx, l.key).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil
	} else if err != nil {
		return err
	}
	var record struct{ TxID int64 }
	if err := json.Unmarshal(data, &record); err != nil {
		return err
	}
	if record.TxID > l.txid {
		l.txid, l.commits = record.TxID, append(l.commits, time.Now())
	}
	return nil
}

// readable is when a query could see the first key that was written: not before its batch had committed.
func (l *batchLog) readable(written time.Time) time.Time {
	if len(l.commits) > 0 && l.commits[0].After(written) {
		return l.commits[0]
	}
	return written
}

func (l *batchLog) longestGap() float64 {
	if len(l.commits) < 2 {
		return math.NaN()
	}
	var longest time.Duration
	for i, at := range l.commits[1:] {
		longest = max(longest, at.Sub(l.commits[i]))
	}
	return longest.Seconds()
}
