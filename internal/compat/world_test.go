package compat

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/memcachedstate"
	"github.com/gotrident/go-trident/states/redisstate"
)

// A world is a broker and empty stores, fake or real.
type world struct {
	*kafkatest.Client
	t       *testing.T
	brokers []string
	// name is the group's, and starts those of all topics.
	name string

	on servers
	// dbs are the home and the far database of one Redis, or a cluster that stands for both.
	dbs       []redis.UniversalClient
	memcached memcachedstate.Config
	// home has the log, and far the states.
	home, far states.Store
}

// servers says what a job keeps its log and its states in.
type servers int

const (
	oneRedis servers = iota
	redisCluster
	memcachedPair
)

// recordedName stands for the world's in a fixture. The two are equally long, so one can replace the other in any bytes.
const recordedName = "fixture-00000000"

// fakeWorld has no Memcached.
func fakeWorld(t *testing.T, on servers) *world {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(fake.Close)
	return newWorld(t, fake.ListenAddrs()[0], on, miniredis.RunT(t).Addr())
}

func newWorld(t *testing.T, broker string, on servers, addrs ...string) *world {
	w := &world{t: t, brokers: []string{broker}, name: "fixture-" + strings.ToLower(rand.Text()[:8]), on: on}
	// With no producer id, the same records make the same batch, and so the checksum that a position has.
	w.Client = kafkatest.Connect(t, w.brokers, kgo.DisableIdempotentWrite())
	switch on {
	case oneRedis:
		for db := range 2 {
			w.dbs = append(w.dbs, redis.NewClient(&redis.Options{Addr: addrs[0], DB: db, PoolSize: 64}))
		}
	case redisCluster:
		w.dbs = append(w.dbs, redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs, PoolSize: 64}))
	case memcachedPair:
		w.useMemcached(memcachedstate.Config{Addrs: addrs})
		return w
	}
	for _, db := range w.dbs {
		t.Cleanup(func() { db.Close() })
	}
	w.home, w.far = redisstate.Store(w.dbs[0]), redisstate.Store(w.dbs[len(w.dbs)-1])
	return w
}

func (w *world) useMemcached(config memcachedstate.Config) {
	client := memcachedstate.NewClient(config)
	w.t.Cleanup(func() { client.Close() })
	w.memcached, w.home, w.far = config, memcachedstate.Store(client), memcachedstate.Store(client)
}

// layout gives that record, or nothing.
func (w *world) layout() string {
	values, err := w.home.Get(w.t.Context(), 0, []states.Key{{Space: "_trident", Name: "layout:shop"}})
	must(w.t, err)
	return string(values[0])
}

func (w *world) topic(name string) string { return w.name + "." + name }

func (w *world) topics() (own []kmsg.MetadataResponseTopic) {
	all, err := kmsg.NewPtrMetadataRequest().RequestWith(context.Background(), w.Client)
	must(w.t, err)
	for _, topic := range all.Topics {
		if strings.HasPrefix(*topic.Topic, w.topic("")) {
			own = append(own, topic)
		}
	}
	return own
}

func (w *world) createTopic(name string, partitions int) {
	if name == w.topic("log") {
		w.CreateTopic(name, partitions, "cleanup.policy=compact")
	} else {
		w.CreateTopic(name, partitions, "retention.ms=-1", "max.message.bytes=8388608")
	}
}

func (w *world) send(part int) { w.Send(recordsOf(part, w.topic("in"))...) }

var must = expect.NoError
