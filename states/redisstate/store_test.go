package redisstate_test

import (
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/states/statetest"
)

func closing[C redis.UniversalClient](t testing.TB, client C) C {
	t.Cleanup(func() { client.Close() })
	return client
}

func connect(t testing.TB, addr string) *redis.Client {
	return closing(t, redis.NewClient(&redis.Options{Addr: addr, DialerRetries: 1}))
}

func TestConformsOnMiniredis(t *testing.T) {
	statetest.Run(t, func(t *testing.T) states.Store {
		server := miniredis.RunT(t)
		// miniredis expires keys only when it is told that time has passed.
		var clock sync.WaitGroup
		clock.Go(func() {
			for tick := time.Tick(10 * time.Millisecond); t.Context().Err() == nil; <-tick {
				server.FastForward(10 * time.Millisecond)
			}
		})
		t.Cleanup(clock.Wait)
		return redisstate.Store(connect(t, server.Addr()))
	})
}
