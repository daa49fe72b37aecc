package memcachedstate

import (
	"context"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/states"
)

// Opaque describes a state that stores [txid,value,previous] under each key.
func Opaque(client *Client, name string, options ...states.Option) states.Map {
	return states.NewMap(Store(client), states.Opaque, name, options...)
}

// Transactional describes a state that stores [txid,value] under each key.
func Transactional(client *Client, name string, options ...states.Option) states.Map {
	return states.NewMap(Store(client), states.Transactional, name, options...)
}

// NonTransactional describes a state that stores the bare value under each key.
func NonTransactional(client *Client, name string, options ...states.Option) states.Map {
	return states.NewMap(Store(client), states.NonTransactional, name, options...)
}

// Store gives the store behind a client. It is equal for the same client.
func Store(client *Client) states.Store { return store{client} }

type store struct{ client *Client }

func (s store) Info() states.StoreInfo {
	info := states.StoreInfo{Name: "memcached", Shards: 1, Durable: true}
	switch {
	case s.client != nil && s.client.err != nil:
		info.Err = s.client.err
	case s.client == nil || len(s.client.servers) == 0:
		info.Err = errors.New("the Memcached client is nil or empty: make one with memcachedstate.NewClient")
	default:
		info.Shards = len(s.client.servers)
	}
	return info
}

func (s store) onServer(ctx context.Context, shard int, call func(*server) error) error {
	if info := s.Info(); info.Err != nil {
		return info.Err
	} else if shard < 0 || shard >= info.Shards {
		return fmt.Errorf("memcached: there is no shard %d: this store has %d", shard, info.Shards)
	}
	server := s.client.servers[shard]
	return explain(ctx, server.addr, call(server))
}

func (s store) Get(ctx context.Context, shard int, keys []states.Key) ([][]byte, error) {
	names, values := make([]string, len(keys)), make([][]byte, len(keys))
	for i, key := range keys {
		names[i] = itemKey(key)
	}
	err := s.onServer(ctx, shard, func(server *server) error {
		items, _, err := server.read(ctx, names)
		for i, name := range names {
			if item := items[name]; item != nil {
				values[i] = item.Value
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func (s store) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	return s.onServer(ctx, shard, func(server *server) error { return server.write(ctx, guards, puts) })
}
