//go:build integration

package redisstate_test

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/states/statetest"
)

// clusterStore has a client that would read from replicas, and would not reload its slot map by itself.
func clusterStore(t *testing.T, addrs []string) states.Store {
	return redisstate.Store(closing(t, redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: addrs, RouteRandomly: true, ClusterStateReloadInterval: time.Hour, DialerRetries: 1,
	})))
}

func TestCluster(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		cluster := flavor.StartCluster(t, 2, 0)
		statetest.Run(t, func(t *testing.T) states.Store { return clusterStore(t, cluster.Addrs()) })
		t.Run("Layout", func(t *testing.T) { testLayout(t, cluster) })
		t.Run("Resharding", func(t *testing.T) { testResharding(t, cluster) })
		t.Run("PlainClient", func(t *testing.T) {
			for _, addr := range cluster.Addrs() {
				wantAllToFail(t, redisstate.Store(connect(t, addr)), false, addr, "use redis.NewClusterClient")
			}
		})
	})
}

func testLayout(t *testing.T, cluster *testenv.RedisCluster) {
	store := clusterStore(t, cluster.Addrs())
	tags := strings.Fields("0ax 1oy 2cx 3bx 4ex 5zz 6yz 7xz 8wz 9vz 10qn 11pn 12bl 13cl 14un 15tn")
	if store.Info().Shards != len(tags) {
		t.Fatalf("the store has %d shards", store.Info().Shards)
	}
	for shard, tag := range tags {
		must(t, store.Write(t.Context(), shard, headIs(""), []states.Put{put("{a}", "1")}))
		node, name := connect(t, cluster.Primaries[shard/8].Addr), "counts:{"+tag+"}:{a}"
		must(t, node.Get(t.Context(), name).Err())
		if slot := node.ClusterKeySlot(t.Context(), name).Val(); int(slot)/1024 != shard {
			t.Errorf("shard %d is in slot %d, outside its sixteenth", shard, slot)
		}
	}
}

func testResharding(t *testing.T, cluster *testenv.RedisCluster) {
	ctx, from, to := t.Context(), connect(t, cluster.Primaries[0].Addr), connect(t, cluster.Primaries[1].Addr)
	const shard = 3
	writer, reader, scanner := clusterStore(t, cluster.Addrs()), clusterStore(t, cluster.Addrs()), clusterStore(t, cluster.Addrs())
	must(t, writer.Write(ctx, shard, headIs(""), []states.Put{put("head", "1"), put("a", "1")}))
	must(t, errors.Join(getError(ctx, reader, shard), getError(ctx, scanner, shard)))
	slot, fromID, toID := from.ClusterKeySlot(ctx, "{3bx}").Val(), from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	host, port, _ := net.SplitHostPort(cluster.Primaries[1].Addr)
	move := func(key string) { must(t, from.Migrate(ctx, host, port, key, 0, time.Minute).Err()) }

	must(t, to.Do(ctx, "cluster", "setslot", slot, "importing", fromID).Err())
	must(t, from.Do(ctx, "cluster", "setslot", slot, "migrating", toID).Err())
	move("counts:{3bx}:a")
	during := clusterStore(t, cluster.Addrs())
	for want, keys := range map[string][]states.Key{"TRYAGAIN": {key("head"), key("a")}, "ASK": {key("a")}} {
		_, err := during.Get(ctx, shard, keys)
		wantError(t, err, true, cluster.Primaries[0].Addr, want)
	}
	wantError(t, during.Write(ctx, shard, headIs("1"), []states.Put{put("head", "2"), put("a", "2")}), true, cluster.Primaries[0].Addr)
	_, err := scan(t, during, shard)
	wantError(t, err, true, "ASK")

	for _, key := range from.ClusterGetKeysInSlot(ctx, int(slot), 1000).Val() {
		move(key)
	}
	must(t, errors.Join(to.Do(ctx, "cluster", "setslot", slot, "node", toID).Err(), from.Do(ctx, "cluster", "setslot", slot, "node", toID).Err()))
	// Each of these stores still has the old slot map, and follows the slot within one call.
	must(t, writer.Write(ctx, shard, headIs("1"), []states.Put{put("head", "2"), {Key: key("a")}, {Key: key("{a}")}}))
	wantValue(t, reader, shard, "head", "2")
	names, err := scan(t, scanner, shard)
	must(t, err)
	if diff := cmp.Diff([]string{"head"}, names); diff != "" {
		t.Errorf("the scan after the move (-want +got):\n%s", diff)
	}
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartRedisCluster(t, 3, 1)
	ctx, store := t.Context(), clusterStore(t, cluster.Addrs())
	first, second := connect(t, cluster.Primaries[0].Addr), connect(t, cluster.Replicas[0][0].Addr)
	commit := func(from, to string, replica *redis.Client) {
		t.Helper()
		eventually(t, func() error { return store.Write(ctx, 0, headIs(from), []states.Put{put("head", to)}) })
		reader := replica.Conn()
		defer reader.Close()
		must(t, reader.ReadOnly(ctx).Err())
		await(t, func() bool { return reader.Get(ctx, "counts:{0ax}:head").Val() == to })
	}

	commit("", "1", second)
	for range 20 {
		wantValue(t, store, 0, "head", "1")
	}
	if stats := second.Info(ctx, "commandstats").Val(); strings.Contains(stats, "cmdstat_mget") {
		t.Errorf("the replica served reads:\n%s", stats)
	}

	// After a planned failover the old primary would still answer this client's reads.
	bystander := clusterStore(t, cluster.Addrs())
	wantValue(t, bystander, 0, "head", "1")
	must(t, second.ClusterFailover(ctx).Err())
	await(t, func() bool { return strings.Contains(first.Info(ctx, "replication").Val(), "master_link_status:up") })
	commit("1", "2", first)
	eventually(t, func() error { return getError(ctx, bystander, 0) })
	if stats := second.Info(ctx, "commandstats").Val(); !strings.Contains(stats, "cmdstat_mget") {
		t.Errorf("the read did not go to the new primary:\n%s", stats)
	}

	cluster.Replicas[0][0].Kill()
	wantError(t, getError(ctx, store, 0), true, cluster.Replicas[0][0].Addr)
	eventually(t, func() error { return store.Write(ctx, 0, headIs("2"), []states.Put{put("head", "3")}) })
}

func TestClusterFaults(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		cluster := flavor.StartCluster(t, 1, 0)
		ctx, addr := t.Context(), cluster.Primaries[0].Addr
		admin, store := connect(t, addr), clusterStore(t, cluster.Addrs())

		testLostReply(t, addr, func(dial dialer) redis.UniversalClient {
			return closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), Dialer: dial, MaxRetries: 5}))
		})

		must(t, getError(ctx, store, 0))
		must(t, admin.ClusterDelSlots(ctx, 16383).Err())
		await(t, func() bool { return getError(ctx, store, 0) != nil })
		wantAllToFail(t, store, true, addr, "CLUSTERDOWN")
		must(t, admin.ClusterAddSlots(ctx, 16383).Err())
		eventually(t, func() error { return store.Write(ctx, 0, headIs("1"), []states.Put{put("head", "2")}) })

		must(t, admin.ConfigSet(ctx, "requirepass", "right").Err())
		for password, code := range map[string]string{"": "NOAUTH", "wrong": "WRONGPASS"} {
			client := closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), Password: password}))
			wantAllToFail(t, redisstate.Store(client), false, addr, code, "Password")
		}
	})
}

func TestClusterClientOnPlainServer(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	wantAllToFail(t, clusterStore(t, []string{server.Addr}), false, server.Addr, "use redis.NewClient")
	server.Kill()
	wantAllToFail(t, clusterStore(t, []string{server.Addr}), true, server.Addr)
}
