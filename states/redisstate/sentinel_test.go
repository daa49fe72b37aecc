//go:build integration

package redisstate_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/states/statetest"
)

func TestSentinel(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) { testSentinel(t, flavor.StartSentinel(t)) })
}

func testSentinel(t *testing.T, sentinel *testenv.Sentinel) {
	open := func(t *testing.T, master string, replicaOnly bool) states.Store {
		return redisstate.Store(closing(t, redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: master, SentinelAddrs: sentinel.Addrs(), ReplicaOnly: replicaOnly, DialerRetries: 1,
		})))
	}
	ctx, primary, replica, store := t.Context(), sentinel.Nodes[0], sentinel.Nodes[1], open(t, sentinel.MasterName, false)

	wantAllToFail(t, open(t, sentinel.MasterName, true), true, replica.Addr, "ReplicaOnly")
	wantAllToFail(t, redisstate.Store(connect(t, replica.Addr)), true, replica.Addr, "it is a replica")
	wantAllToFail(t, redisstate.Store(connect(t, sentinel.Addrs()[0])), false, sentinel.Addrs()[0], "use redis.NewFailoverClient")
	wantAllToFail(t, open(t, "unknown", false), false, "MasterName")

	testLostReply(t, primary.Addr, func(dial dialer) redis.UniversalClient {
		return closing(t, redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: sentinel.MasterName, SentinelAddrs: sentinel.Addrs(), Dialer: dial, MaxRetries: 5,
		}))
	})
	wantValue(t, store, 0, "head", "1")
	follower := connect(t, replica.Addr)
	await(t, func() bool { return follower.Get(ctx, "counts:head").Val() == "1" })
	primary.Kill()
	wantError(t, getError(ctx, store, 0), true, primary.Addr)
	eventually(t, func() error { return store.Write(ctx, 0, headIs("1"), []states.Put{put("head", "2")}) })
	wantValue(t, redisstate.Store(follower), 0, "head", "2")

	sentinel.Primary()
	statetest.Run(t, func(t *testing.T) states.Store { return open(t, sentinel.MasterName, false) })

	must(t, follower.ConfigSet(ctx, "requirepass", "right").Err())
	wantAllToFail(t, open(t, sentinel.MasterName, false), false, replica.Addr, "NOAUTH", "Password")
	for _, addr := range sentinel.Addrs() {
		must(t, connect(t, addr).ACLSetUser(ctx, "default", ">right").Err())
	}
	wantAllToFail(t, open(t, sentinel.MasterName, false), false, "NOAUTH", "SentinelPassword")

	for _, server := range sentinel.Sentinels {
		server.Kill()
	}
	wantError(t, getError(ctx, open(t, sentinel.MasterName, false), 0), true, sentinel.Addrs()...)
}
