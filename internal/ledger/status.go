package ledger

import (
	"context"
	"time"

	"github.com/gotrident/go-trident/states"
)

// CommittedAt is when the log's last batch committed. It is zero if none has.
func (l *Ledger) CommittedAt() time.Time { return timeOf(l.log.At) }

// CacheUse sums [State.Hits] and [State.Misses] over the states.
func (l *Ledger) CacheUse() (hits, misses int64) {
	for _, s := range l.states {
		hits, misses = hits+s.Hits, misses+s.Misses
	}
	return hits, misses
}

// Ping reads one key from each shard of a store.
func Ping(ctx context.Context, store states.Store) error {
	shards := make([]int, store.Info().Shards)
	for i := range shards {
		shards[i] = i
	}
	return atOnce(ctx, shards, func(ctx context.Context, shard int) error {
		_, err := store.Get(ctx, shard, []states.Key{{Space: space, Name: "ping"}})
		return err
	})
}
