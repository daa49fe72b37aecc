//go:build integration

package redisstate_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
)

// calls has one call of each of the store's methods.
func calls(t *testing.T, store states.Store) []func() error {
	return []func() error{
		func() error { return getError(t.Context(), store, 0) },
		func() error { return store.Write(t.Context(), 0, headIs(""), []states.Put{put("a", "1")}) },
		func() error {
			_, err := scan(t, store, 0)
			return err
		},
	}
}

// Managed servers close idle connections, and under TLS go-redis finds that out only by using one.
func TestConnectionClosedWhileIdle(t *testing.T) {
	t.Parallel()
	server, addr, roots := startTLS(t)
	admin := connect(t, server.Addr)
	store := redisstate.Store(closing(t, redis.NewClient(&redis.Options{Addr: addr, TLSConfig: &tls.Config{RootCAs: roots}})))
	for _, call := range calls(t, store) {
		must(t, call())
		must(t, admin.ClientKillByFilter(t.Context(), "type", "normal").Err())
		must(t, call())
	}
}

// A managed primary has a name that moves in a failover, and the server that it leaves keeps its connections.
func TestAddressMovesToAnotherPrimary(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		before, after := flavor.Start(t).Addr, flavor.Start(t).Addr
		var primary atomic.Pointer[string]
		primary.Store(&before)
		store := redisstate.Store(closing(t, redis.NewClient(&redis.Options{
			Addr: before,
			Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, *primary.Load())
			},
		})))
		for _, call := range calls(t, store) {
			must(t, call())
		}

		host, port, err := net.SplitHostPort(after)
		must(t, errors.Join(err, connect(t, before).Do(t.Context(), "replicaof", host, port).Err()))
		primary.Store(&after)
		for _, call := range calls(t, store) {
			must(t, call())
		}
		wantValue(t, redisstate.Store(connect(t, after)), 0, "a", "1")
	})
}

func TestPoolOfOne(t *testing.T) {
	t.Parallel()
	store := redisstate.Store(closing(t, redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr, PoolSize: 1, MaxActiveConns: 1})))
	must(t, store.Write(t.Context(), 0, headIs(""), []states.Put{put("a", "1")}))
	wantValue(t, store, 0, "a", "1")
	_, err := scan(t, store, 0)
	wantError(t, err, false, "pool at least 2")
}
