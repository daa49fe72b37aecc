package redisstate

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
)

// Opaque describes a state that stores [txid,value,previous] under each key.
func Opaque(client redis.UniversalClient, name string, options ...states.Option) states.Map {
	return states.NewMap(Store(client), states.Opaque, name, options...)
}

// Transactional describes a state that stores [txid,value] under each key.
func Transactional(client redis.UniversalClient, name string, options ...states.Option) states.Map {
	return states.NewMap(Store(client), states.Transactional, name, options...)
}

// NonTransactional describes a state that stores the bare value under each key.
func NonTransactional(client redis.UniversalClient, name string, options ...states.Option) states.Map {
	return states.NewMap(Store(client), states.NonTransactional, name, options...)
}

// Store gives the store behind a client that was made by [redis.NewClient], [redis.NewFailoverClient] or
// [redis.NewClusterClient]. It is also a [states.Scanner] and a [states.HashStore], and is equal for the same client.
// Any other client is refused through [states.StoreInfo.Err].
func Store(client redis.UniversalClient) states.Store {
	switch c := client.(type) {
	case nil:
	case *redis.Client:
		if c != nil {
			return store{single: c}
		}
	case *redis.ClusterClient:
		if c == nil {
			break
		}
		if c.Options().ClusterSlots != nil {
			return store{refusal: "the Redis client has a slot map of its own, as one from NewFailoverClusterClient has, " +
				"and would lay out keys for a cluster where there may be none: for Sentinel use redis.NewFailoverClient, " +
				"without RouteRandomly or RouteByLatency, and for a cluster leave ClusterSlots unset"}
		}
		return store{cluster: c}
	case *redis.Ring:
		return store{refusal: "a redis.Ring moves keys to another server when one is down, which would split a state: " +
			"use redis.NewClusterClient, or redis.NewClient for one server"}
	default:
		return store{refusal: fmt.Sprintf("a %T cannot keep a transaction on one primary: pass the *redis.Client or "+
			"*redis.ClusterClient itself", client)}
	}
	return store{refusal: "the Redis client is nil: make one with redis.NewClient"}
}

// globalKey is where storm-redis keeps an ungrouped value.
const globalKey = "$REDIS-MAP-STATE-GLOBAL"

// Exactly one field of a store is set.
type store struct {
	single  *redis.Client
	cluster *redis.ClusterClient
	refusal string // text, since two errors would make two stores of one client unequal
}

func (s store) Info() states.StoreInfo {
	info := states.StoreInfo{Name: "redis", Shards: 1, Atomic: true, Durable: true, GlobalKey: globalKey}
	if s.cluster != nil {
		info.Shards = clusterShards
	}
	if s.refusal != "" {
		info.Err = errors.New(s.refusal)
	}
	return info
}
