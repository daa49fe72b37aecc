//go:build integration

package redisstate_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states/redisstate"
)

func TestLookup(t *testing.T) {
	server := testenv.StartRedis(t)
	client := closing(t, redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1}))
	testLookup(t, client)
	testLookupOutage(t, client, server)
}

func TestLookupOnACluster(t *testing.T) {
	cluster := testenv.SystemRedis.StartCluster(t, 2, 0)
	client := closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), DialerRetries: 1}))
	testLookup(t, client)
	testLookupOutage(t, client, cluster.Primaries[1])
}

// testLookupOutage asks for enough keys that each node of a cluster has some.
func testLookupOutage(t *testing.T, client redis.UniversalClient, server *testenv.Server) {
	get, keys := looker[int](t, redisstate.Lookup[int, int](client, "outage")), []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	server.Kill()
	_, err := get(keys...)
	wantError(t, err, true, server.Addr)

	server.Start()
	eventually(t, func() error {
		_, err := looker[int](t, redisstate.Lookup[int, int](client, "probe"))(keys...)
		return err
	})
	for _, key := range []string{"outage:1", "outage:10"} {
		must(t, client.Set(t.Context(), key, "5", 0).Err())
	}
	if got, err := get(keys...); err != nil || got[0] != "5" || got[1] != "miss" || got[9] != "5" {
		t.Errorf("after the outage: %v, %v", got, err)
	}
}

// A plain client never follows a redirect, so waiting would not help.
func TestLookupWithAPlainClientOnACluster(t *testing.T) {
	t.Parallel()
	// Slot 15495 has "a", and slot 3300 "b".
	node := testenv.SystemRedis.StartCluster(t, 2, 0).Primaries[0].Addr
	get := looker[string](t, redisstate.Lookup[string, int](connect(t, node), ""))
	_, err := get("a")
	wantError(t, err, false, node, "MOVED", "use redis.NewClusterClient")
	_, err = get("a", "b")
	wantError(t, err, false, node, "CROSSSLOT", "use redis.NewClusterClient")
}
