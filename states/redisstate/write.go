package redisstate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
)

// maxRechecks bounds how often a write checks its guards again because their keys were touched under it.
const maxRechecks = 16

// Write takes two round trips on one connection: WATCH with the guards' values, and then MULTI to EXEC.
func (s store) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	return s.onPrimary(ctx, shard, func(client *redis.Client, l layout) error {
		if len(guards) == 0 {
			return errors.New("a write needs at least one guard")
		}
		for rechecks := 0; ; rechecks++ {
			err := client.Watch(ctx, func(tx *redis.Tx) error {
				if err := s.watch(ctx, tx, l, guards, puts); err != nil {
					return err
				}
				return apply(ctx, tx, l, puts)
			})
			// EXEC refuses if a watched key was written at all, even with the value that its guard asks for.
			if !errors.Is(err, redis.TxFailedErr) || rechecks == maxRechecks {
				return err
			}
		}
	})
}

// watch returns nil if the guards hold and the connection is watching them. Otherwise it leaves no key watched.
func (s store) watch(ctx context.Context, tx *redis.Tx, l layout, guards []states.Guard, puts []states.Put) (err error) {
	defer func() {
		if err != nil {
			tx.Unwatch(ctx) // The Tx does not know of a WATCH in a pipeline. If this fails, so has the connection.
		}
	}()
	watch := []any{"watch"}
	for _, guard := range guards {
		if hash, ok := hashOf(guard.Key.Space); ok {
			watch = append(watch, hash)
		} else {
			watch = append(watch, l.key(guard.Key))
		}
	}
	pipe, gets := tx.Pipeline(), make([]*redis.StringCmd, len(guards))
	// If an ACL refused the real MULTI, the puts behind it would run bare. An empty transaction finds out first.
	pipe.Do(ctx, "multi")
	pipe.Do(ctx, "exec")
	pipe.Do(ctx, watch...)
	for i, key := range watch[1:] {
		if guard := guards[i].Key; inHash(guard) {
			gets[i] = pipe.HGet(ctx, key.(string), fieldOf(guard))
		} else {
			gets[i] = pipe.Get(ctx, key.(string))
		}
	}
	hashes := checkHashes(ctx, pipe, guards, puts)
	err = s.ask(ctx, pipe)
	for hash, check := range hashes {
		if refusal := check.refusal(hash); refusal != nil && !errors.Is(err, errReplica) {
			return refusal
		}
	}
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		keys := make([]any, len(guards))
		for i, guard := range guards {
			keys[i] = new(l.key(guard.Key))
		}
		if named := checkTypes(ctx, pipe, keys); named != nil {
			return named
		}
	}
	if err != nil {
		return err
	}
	for i, guard := range guards {
		if absent(gets[i].Err()) != (guard.Value == nil) || gets[i].Val() != string(guard.Value) {
			return states.ErrConflict
		}
	}
	return ctx.Err()
}

func apply(ctx context.Context, tx *redis.Tx, l layout, puts []states.Put) error {
	size := 0
	for _, put := range puts {
		size += l.size(put.Key) + len(put.Value)
	}
	pipe, texts := tx.TxPipeline(), newArena(2*len(puts), size)
	for _, args := range commands(texts, l, puts) {
		// Any EXEC ends the WATCH, so a transaction that was sent again would have no guard.
		_ = pipe.Process(ctx, once{redis.NewCmd(ctx, args...)}) // A pipeline only queues here.
	}
	sent, err := pipe.Exec(ctx)
	if err == nil {
		texts.recycle()
	} else if redis.IsExecAbortError(err) {
		for _, command := range sent {
			if cause := command.Err(); cause != nil && !redis.IsExecAbortError(cause) {
				return cause
			}
		}
	}
	return err
}

// commands gives one MSET, one DEL, and a SET for each key that expires, after those of hashes.
func commands(texts *arena, l layout, puts []states.Put) (all [][]any) {
	if len(puts) == 0 {
		return [][]any{{"exists", l.probe()}} // go-redis sends no empty transaction, and only EXEC ends the check.
	}
	if all = hashCommands(texts, puts); all != nil {
		puts = slices.DeleteFunc(slices.Clone(puts), func(put states.Put) bool { return inHash(put.Key) })
	}
	expiring := 0
	for _, put := range puts {
		if put.TTL > 0 {
			expiring++
		}
	}
	mset, del := append(texts.args, "mset"), []any{"del"} //nolint:gocritic // The arena lends only the room.
	sets, millis := make([][5]any, 0, expiring), make([]int64, 0, expiring)
	for _, put := range puts {
		switch key := texts.key(l, put.Key); {
		case put.Value == nil:
			del = append(del, key)
		case put.TTL > 0:
			millis = append(millis, millisOf(put.TTL))
			sets = append(sets, [5]any{"set", key, texts.value(put.Value), "px", &millis[len(millis)-1]})
			all = append(all, sets[len(sets)-1][:])
		default:
			mset = append(mset, key, texts.value(put.Value))
		}
	}
	for _, args := range [][]any{mset, del} {
		if len(args) > 1 {
			all = append(all, args)
		}
	}
	return all
}

// millisOf rounds up.
func millisOf(ttl time.Duration) int64 { return int64((ttl-1)/time.Millisecond) + 1 }
