package redisstate

import (
	"context"
	"iter"
	"strings"

	"github.com/redis/go-redis/v9"
)

// scanCount is how many keys one SCAN looks at, which takes Redis about a millisecond.
const scanCount = 1024

func (s store) Scan(ctx context.Context, shard int, space string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		err := s.onPrimary(ctx, shard, func(client *redis.Client, l layout) error {
			// A cursor means nothing to another server, so a scan must not outlive its connection.
			conn := client.Conn()
			defer conn.Close()
			return s.scan(ctx, conn.Pipeline(), l, space, yield)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func (s store) scan(ctx context.Context, pipe redis.Pipeliner, l layout, space string, yield func([]string, error) bool) error {
	prefix := space + string(l)
	pattern := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`).Replace(prefix) + "*"
	for cursor := uint64(0); ctx.Err() == nil; {
		page := pipe.Scan(ctx, cursor, pattern, scanCount)
		// SCAN is never redirected, and would miss keys in silence if the shard had left this node, or begun to.
		pipe.Exists(ctx, l.probe())
		if err := s.ask(ctx, pipe); err != nil {
			return err
		}
		var names []string
		names, cursor = page.Val()
		for i, key := range names {
			names[i] = strings.TrimPrefix(key, prefix)
		}
		if len(names) > 0 && !yield(names, nil) || cursor == 0 {
			return nil
		}
	}
	return ctx.Err()
}
