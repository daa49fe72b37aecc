package redisstate

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// scanCount is how many keys one SCAN looks at, which takes Redis about a millisecond.
const scanCount = 1024

func (s store) Scan(ctx context.Context, shard int, space string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		err := s.onPrimary(ctx, shard, func(client *redis.Client, l layout) error {
			if options := client.Options(); options.PoolSize == 1 || options.MaxActiveConns == 1 {
				return errors.New("a scan keeps one connection while its values are read on another: allow the client's pool at least 2")
			}
			// A cursor means nothing to another server, so a scan must not outlive its connection.
			conn := client.Conn()
			defer conn.Close()
			if hash, ok := hashOf(space); ok {
				return s.scanHash(ctx, conn.Pipeline(), hash, func(pairs []string) bool {
					var names []string
					for pair := range slices.Chunk(pairs, 2) {
						if name, ok := nameOf(space, pair[0]); ok {
							names = append(names, name)
						}
					}
					return len(names) == 0 || yield(names, nil)
				})
			}
			return s.scan(ctx, conn.Pipeline(), l, space, yield)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func (s store) scan(ctx context.Context, pipe redis.Pipeliner, l layout, space string, yield func([]string, error) bool) error {
	prefix := space + string(l)
	pattern := startingWith(prefix)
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

// startingWith is the pattern of the keys with a prefix.
func startingWith(prefix string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`).Replace(prefix) + "*"
}
