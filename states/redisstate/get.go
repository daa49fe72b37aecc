package redisstate

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
)

func (s store) Get(ctx context.Context, shard int, keys []states.Key) (values [][]byte, err error) {
	err = s.onPrimary(ctx, shard, func(client *redis.Client, l layout) (err error) {
		if slices.ContainsFunc(keys, inHash) {
			values, err = s.getWithHashes(ctx, client, l, keys)
		} else if len(keys) > 0 {
			values, err = s.get(ctx, client, l, keys)
		}
		return err
	})
	return values, err
}

func (s store) get(ctx context.Context, client *redis.Client, l layout, keys []states.Key) ([][]byte, error) {
	size := 0
	for _, key := range keys {
		size += l.size(key)
	}
	texts := newArena(len(keys), size)
	args := append(texts.args, "mget") //nolint:gocritic // The arena lends only the room.
	for _, key := range keys {
		args = append(args, texts.key(l, key))
	}
	// A pipeline always goes to the server, past any client-side cache.
	pipe, mget := client.Pipeline(), redis.NewSliceCmd(ctx, args...)
	_ = pipe.Process(ctx, mget) // A pipeline only queues here.
	if err := s.ask(ctx, pipe); err != nil {
		return nil, err
	}
	replies := mget.Val()
	if len(replies) != len(keys) {
		return nil, fmt.Errorf("MGET gave %d values for %d keys", len(replies), len(keys))
	}

	size = 0
	for _, reply := range replies {
		if text, ok := reply.(string); ok {
			size += len(text)
		}
	}
	values, buffer, misses := make([][]byte, len(keys)), make([]byte, 0, size), args[1:1]
	for i, reply := range replies {
		if text, ok := reply.(string); ok {
			buffer = append(buffer, text...)
			values[i] = buffer[len(buffer)-len(text) : len(buffer) : len(buffer)]
		} else {
			misses = append(misses, args[1+i])
		}
	}
	if err := checkTypes(ctx, client.Pipeline(), misses); err != nil {
		return nil, err
	}
	texts.recycle()
	return values, nil
}

// checkTypes fails if a key that MGET did not find is there with another type, since MSET would destroy it.
func checkTypes(ctx context.Context, pipe redis.Pipeliner, misses []any) error {
	if len(misses) == 0 {
		return nil
	}
	exists := redis.NewIntCmd(ctx, append([]any{"exists"}, misses...)...)
	_ = pipe.Process(ctx, exists) // A pipeline only queues here.
	if _, err := pipe.Exec(ctx); err != nil || exists.Val() == 0 {
		return err
	}
	types := make([]*redis.StatusCmd, len(misses))
	for i, key := range misses {
		types[i] = pipe.Type(ctx, *key.(*string))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	for i, reply := range types {
		// A string was written after the MGET, whose answer stands.
		if found := reply.Val(); found != "none" && found != "string" {
			return wrongType(*misses[i].(*string), found)
		}
	}
	return nil
}
