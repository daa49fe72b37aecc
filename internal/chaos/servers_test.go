//go:build integration || chaos

package chaos

import (
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
)

// servers are what one job runs on. All but the shared broker are its own.
type servers struct {
	broker, topic string
	kafka         *testenv.Kafka // nil for the shared broker
	nodes         []*node
	sentinel      *testenv.Sentinel
	workerFlags   []string
}

// A node is a Redis server. Workers reach it through the proxy, and the test through the client.
type node struct {
	*testenv.Server
	proxy  *testenv.Proxy
	client *redis.Client
}

// A site is one way to set servers up.
type site struct {
	name  string
	start func(*testing.T) *servers
}

// DEBUG RELOAD is how a server goes back to its snapshot under open connections.
const debugOption = "--enable-debug-command"

var (
	alone = &site{"alone", func(t *testing.T) *servers {
		server := startDurableRedis(t)
		return newServers(t, nil, []string{server.Addr}, server)
	}}
	sentinel = &site{"sentinel", func(t *testing.T) *servers {
		group := testenv.StartSentinel(t)
		s := newServers(t, nil, group.Addrs(), group.Nodes...)
		s.sentinel, s.workerFlags = group, append(s.workerFlags, "-master", group.MasterName)
		return s
	}}
	cluster = &site{"cluster", func(t *testing.T) *servers {
		c := testenv.StartRedisCluster(t, 3, 0, debugOption, "local")
		return newServers(t, nil, c.Addrs(), c.Primaries...)
	}}
	ownBroker = &site{"broker", func(t *testing.T) *servers {
		server := testenv.StartRedis(t)
		return newServers(t, startBroker(t, false), []string{server.Addr}, server)
	}}
	proxiedBroker = &site{"proxied", func(t *testing.T) *servers {
		server := startDurableRedis(t)
		return newServers(t, startBroker(t, true), []string{server.Addr}, server)
	}}
)

func startDurableRedis(t *testing.T) *testenv.Server {
	// A small file keeps restarts short.
	return testenv.StartRedis(t, debugOption, "local", "--appendonly", "yes", "--auto-aof-rewrite-min-size", "16mb")
}

func startBroker(t *testing.T, proxied bool) *testenv.Kafka {
	// A killed broker cannot register again until its session has run out.
	return testenv.StartKafka(t, testenv.KafkaOptions{Proxied: proxied, Config: []string{"broker.session.timeout.ms=3000"}})
}

func newServers(t *testing.T, kafka *testenv.Kafka, entry []string, nodes ...*testenv.Server) *servers {
	s := &servers{kafka: kafka, workerFlags: []string{"-redis", strings.Join(entry, ",")}}
	if kafka != nil {
		s.broker, s.topic = kafka.Addrs()[0], kafka.Topic(t, partitions)
	} else {
		s.broker = testenv.KafkaAddr(t)
		s.topic = testenv.Topic(t, s.broker, partitions)
	}
	for _, server := range nodes {
		client := redis.NewClient(&redis.Options{Addr: server.Addr, Protocol: 2, ReadTimeout: countsWait})
		t.Cleanup(func() { client.Close() })
		s.nodes = append(s.nodes, &node{server, testenv.StartProxy(t, server.Addr), client})
	}
	return s
}

// primaries waits for a failover that is under way.
func (s *servers) primaries() []*node {
	if s.sentinel == nil {
		return s.nodes
	}
	at := slices.Index(s.sentinel.Nodes, s.sentinel.Primary())
	return s.nodes[at : at+1]
}

func clients(nodes []*node) (all []*redis.Client) {
	for _, n := range nodes {
		all = append(all, n.client)
	}
	return all
}
