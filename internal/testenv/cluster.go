package testenv

import (
	"context"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
)

const clusterSlots = 16384

// RedisCluster is a private Redis Cluster. The fields give the roles at the start. With three
// primaries or more, a replica takes over a few seconds after its primary goes silent.
type RedisCluster struct {
	Primaries []*Server   // in the order of their slots, which are split evenly
	Replicas  [][]*Server // Replicas[i] follow Primaries[i]
}

// StartRedisCluster is [Flavor.StartCluster] for [SystemRedis].
func StartRedisCluster(t testing.TB, primaries, replicasEach int, args ...string) *RedisCluster {
	t.Helper()
	return SystemRedis.StartCluster(t, primaries, replicasEach, args...)
}

// StartCluster starts a cluster, and waits until every node knows every other and all replicas are
// in step. Each node gets args, which must not set a password.
func (f Flavor) StartCluster(t testing.TB, primaries, replicasEach int, args ...string) *RedisCluster {
	t.Helper()
	if primaries < 1 || replicasEach < 0 {
		t.Fatalf("a cluster of %d primaries with %d replicas each: want at least 1 and 0", primaries, replicasEach)
	}
	c := &RedisCluster{Replicas: make([][]*Server, primaries)}

	// Distinct epochs, and a meeting of every pair, save the seconds that gossip would take.
	var met []*Server
	startNode := func() *Server {
		t.Helper()
		bus := reservePort(t)
		node := f.start(t, redisConfig+"cluster-enabled yes\ncluster-port "+bus+`
cluster-node-timeout 2000
cluster-replica-validity-factor 0
cluster-allow-replica-migration no
`, args)
		awaitCommand(node, "CLUSTER", "SET-CONFIG-EPOCH", len(met)+1)
		for _, other := range met {
			awaitCommand(other, "CLUSTER", "MEET", "127.0.0.1", node.port, bus)
		}
		met = append(met, node)
		return node
	}
	for i := range primaries {
		primary := startNode()
		awaitCommand(primary, "CLUSTER", "ADDSLOTSRANGE", i*clusterSlots/primaries, (i+1)*clusterSlots/primaries-1)
		c.Primaries = append(c.Primaries, primary)
		for range replicasEach {
			c.Replicas[i] = append(c.Replicas[i], startNode())
		}
	}
	for i, primary := range c.Primaries {
		var id string
		awaitRedis(primary, "its id", func(ctx context.Context, client *redis.Client) (err error) {
			id, err = client.Do(ctx, "CLUSTER", "MYID").Text()
			return err
		})
		for _, replica := range c.Replicas[i] {
			awaitCommand(replica, "CLUSTER", "REPLICATE", id)
		}
	}
	c.awaitSettled()
	return c
}

// Addrs returns the address of every node.
func (c *RedisCluster) Addrs() []string { return addrs(c.Nodes()) }

// Nodes returns every node, the first primaries first.
func (c *RedisCluster) Nodes() []*Server {
	nodes := append([]*Server(nil), c.Primaries...)
	for _, replicas := range c.Replicas {
		nodes = append(nodes, replicas...)
	}
	return nodes
}

func (c *RedisCluster) awaitSettled() {
	nodes := c.Nodes()
	nodes[0].t.Helper()
	for _, replica := range nodes[len(c.Primaries):] {
		awaitReplication(replica)
	}
	for _, node := range nodes {
		awaitText(node, "cluster_state:ok", "CLUSTER", "INFO")
		awaitRedis(node, "the whole slot map", func(ctx context.Context, client *redis.Client) error {
			ranges, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // go-redis routes by this reply
			listed := 0
			for _, r := range ranges {
				listed += len(r.Nodes)
			}
			if err == nil && listed != len(nodes) {
				return fmt.Errorf("it lists %d of %d nodes", listed, len(nodes))
			}
			return err
		})
	}
}
