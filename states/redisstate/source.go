package redisstate

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
)

// Keys is the source of an inheritance that lies in the string keys with a prefix, by their names after it. storm-redis
// uses no prefix by default. The keys of this library's own jobs are left out, unless the prefix names their state.
func Keys(client redis.UniversalClient, prefix string) states.Source {
	return keySource{Store(client).(store), prefix}
}

// Hash is the source of an inheritance that lies in the fields of one hash.
func Hash(client redis.UniversalClient, key string) states.Source {
	return hashSource{Store(client).(store), key}
}

type values = iter.Seq2[map[string][]byte, error]

type hashSource struct {
	store store
	key   string
}

func (h hashSource) Values(ctx context.Context) values {
	return func(yield func(map[string][]byte, error) bool) {
		node, err := h.store.single, h.store.Info().Err
		if err == nil && h.store.cluster != nil {
			node, err = h.store.cluster.MasterForKey(ctx, h.key)
			err = h.store.explainForeign(ctx, node, err)
		}
		if err == nil {
			err = h.store.onConnection(ctx, node, func(pipe redis.Pipeliner) error {
				return h.store.scanHash(ctx, pipe, h.key, func(pairs []string) bool {
					page := make(map[string][]byte, len(pairs)/2)
					for pair := range slices.Chunk(pairs, 2) {
						page[pair[0]] = []byte(pair[1])
					}
					return yield(page, nil)
				})
			})
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

type keySource struct {
	store  store
	prefix string
}

func (k keySource) Values(ctx context.Context) values {
	return func(yield func(map[string][]byte, error) bool) {
		nodes, err := k.store.primaries(ctx)
		for more := true; more && err == nil && len(nodes) > 0; nodes = nodes[1:] {
			err = k.store.onConnection(ctx, nodes[0], func(pipe redis.Pipeliner) error {
				return k.scan(ctx, pipe, func(page map[string][]byte) bool { more = yield(page, nil); return more })
			})
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (k keySource) scan(ctx context.Context, pipe redis.Pipeliner, yield func(map[string][]byte) bool) error {
	for cursor := uint64(0); ctx.Err() == nil; {
		scan := pipe.ScanType(ctx, cursor, startingWith(k.prefix), scanCount, "string")
		if err := k.store.ask(ctx, pipe); err != nil {
			return err
		}
		var keys []string
		keys, cursor = scan.Val()
		keys, err := k.withoutOurs(ctx, keys)
		if err != nil {
			return err
		}
		texts, page := map[string]string{}, make(map[string][]byte, len(keys))
		if err := getEach(ctx, pipe, keys, texts); err != nil {
			return err
		}
		for key, text := range texts {
			page[key[len(k.prefix):]] = []byte(text)
		}
		if !yield(page) || cursor == 0 {
			return nil
		}
	}
	return ctx.Err()
}

// withoutOurs drops the records of jobs, and the keys of states, among which is the copy that is being made.
func (k keySource) withoutOurs(ctx context.Context, keys []string) ([]string, error) {
	if strings.Contains(k.prefix, ":") {
		return keys, nil
	}
	var records []states.Key
	ours := map[string]bool{"_trident": true}
	for _, key := range keys {
		name, _, found := strings.Cut(key, ":")
		if _, asked := ours[name]; found && !asked {
			ours[name], records = false, append(records, states.Key{Space: "_trident", Name: "state:" + name})
		}
	}
	found, err := k.store.Get(ctx, 0, records)
	for i, record := range found {
		ours[strings.TrimPrefix(records[i].Name, "state:")] = record != nil
	}
	return slices.DeleteFunc(keys, func(key string) bool {
		name, _, found := strings.Cut(key, ":")
		return found && ours[name]
	}), err
}

func (s store) primaries(ctx context.Context) (nodes []*redis.Client, err error) {
	if s.cluster == nil {
		return []*redis.Client{s.single}, s.Info().Err
	}
	var mu sync.Mutex
	err = s.cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		nodes = append(nodes, node)
		return nil
	})
	return nodes, s.explainForeign(ctx, nil, err)
}

// onConnection runs a scan on one connection, since its cursor means nothing to another server.
func (s store) onConnection(ctx context.Context, node *redis.Client, scan func(redis.Pipeliner) error) error {
	conn := bounded(ctx, node).Conn()
	defer conn.Close()
	return s.explainForeign(ctx, node, scan(conn.Pipeline()))
}

// explainForeign is explain for a call that did not go through onPrimary.
func (s store) explainForeign(ctx context.Context, node *redis.Client, err error) error {
	if err != nil && s.cluster != nil && transient(err) && ctx.Err() == nil {
		s.cluster.ReloadState(ctx) // A dead primary sends no redirect.
	}
	return s.explain(ctx, node, err)
}
