package redisstate

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// getForeign reads keys that lie wherever another program put them. It leaves out those that are absent.
func (s store) getForeign(ctx context.Context, names []string) (map[string]string, error) {
	texts := make(map[string]string, len(names))
	if s.cluster == nil {
		return texts, s.onPrimary(ctx, 0, func(client *redis.Client, _ layout) error { return getTogether(ctx, client, names, texts) })
	}
	// An MGET cannot span a cluster's slots. The client sends one pipeline to each node, and follows redirects.
	return texts, s.explainForeign(ctx, nil, getEach(ctx, s.cluster.Pipeline(), names, texts))
}

func getTogether(ctx context.Context, client *redis.Client, names []string, texts map[string]string) error {
	// A pipeline always goes to the server, past any client-side cache.
	pipe := client.Pipeline()
	mget, exists := pipe.MGet(ctx, names...), pipe.Exists(ctx, names...)
	if _, err := pipe.Exec(ctx); redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "CROSSSLOT ") {
		return fmt.Errorf("it is a node of a cluster (%v): use redis.NewClusterClient", err.Error()) // This client follows no redirect.
	} else if err != nil {
		return err
	}
	if len(mget.Val()) != len(names) {
		return fmt.Errorf("MGET gave %d values for %d keys", len(mget.Val()), len(names))
	}
	var misses []string
	for i, reply := range mget.Val() {
		if text, ok := reply.(string); ok {
			texts[names[i]] = text
		} else {
			misses = append(misses, names[i])
		}
	}
	if int(exists.Val()) <= len(names)-len(misses) {
		return nil
	}
	return getEach(ctx, client.Pipeline(), misses, texts) // MGET takes a key of another type for a miss.
}

func getEach(ctx context.Context, pipe redis.Pipeliner, names []string, texts map[string]string) error {
	gets := make([]*redis.StringCmd, len(names))
	for i, name := range names {
		gets[i] = pipe.Get(ctx, name)
	}
	if _, err := pipe.Exec(ctx); err != nil && !absent(err) && !redis.HasErrorPrefix(err, "WRONGTYPE") {
		return err
	}
	for i, get := range gets {
		switch text, err := get.Result(); {
		case err == nil:
			texts[names[i]] = text
		case redis.HasErrorPrefix(err, "WRONGTYPE"):
			return fmt.Errorf("key %.200q holds no string, which is all that Lookup reads: use ops.StaticFunc for other types", names[i])
		case !absent(err):
			return err
		}
	}
	return nil
}
