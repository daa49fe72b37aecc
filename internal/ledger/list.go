package ledger

import (
	"context"
	"fmt"
	"iter"

	"github.com/gotrident/go-trident/states"
)

// CanList fails unless a store can list its keys.
func CanList(store states.Store) error {
	if _, ok := store.(states.Scanner); !ok {
		return fmt.Errorf("%s cannot list its keys", store.Info().Name)
	}
	return nil
}

// A Listed is a page of names in one shard.
type Listed struct {
	Shard int
	Names []string
}

// List yields the names in a space, shard by shard. A name may come twice. An error is the last thing that it yields.
func List(ctx context.Context, store states.Store, space string) iter.Seq2[Listed, error] {
	return func(yield func(Listed, error) bool) {
		for shard := range store.Info().Shards {
			for names, err := range listShard(ctx, store, shard, space) {
				if !yield(Listed{shard, names}, err) || err != nil {
					return
				}
			}
		}
	}
}

func listShard(ctx context.Context, store states.Store, shard int, space string) iter.Seq2[[]string, error] {
	if err := CanList(store); err != nil {
		return func(yield func([]string, error) bool) { yield(nil, err) }
	}
	return store.(states.Scanner).Scan(ctx, shard, space)
}
