//go:build integration

package compat

import (
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
)

func realWorld(t *testing.T, on servers) *world {
	var addrs []string
	switch on {
	case oneRedis:
		addrs = []string{testenv.StartRedis(t).Addr}
	case redisCluster:
		addrs = testenv.StartRedisCluster(t, 2, 0).Addrs()
	case memcachedPair:
		addrs = []string{testenv.StartMemcached(t, "-M").Addr, testenv.StartMemcached(t, "-M").Addr}
	}
	w := newWorld(t, testenv.KafkaAddr(t), on, addrs...)
	t.Cleanup(func() {
		for _, topic := range w.topics() {
			w.DeleteTopic(*topic.Topic)
		}
	})
	return w
}

func TestAJobGoesOnFromEveryFixtureOnRealServers(t *testing.T) {
	goOnFromEach(t, realWorld, oneRedis, redisCluster, memcachedPair)
}
