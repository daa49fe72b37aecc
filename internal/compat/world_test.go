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

	"github.com/gotrident/go-trident/internal/kafkatest"
)

// A world is a broker and an empty Redis, fake or real.
type world struct {
	*kafkatest.Client
	t       *testing.T
	brokers []string
	dbs     [2]*redis.Client
	// name is the group's, and starts those of all topics.
	name string
}

// The job has two databases of the Redis, and its log in the first.
const home, far = 0, 1

// recordedName stands for the world's in a fixture. The two are equally long, so one can replace the other in any bytes.
const recordedName = "fixture-00000000"

func fakeWorld(t *testing.T) *world {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(fake.Close)
	return newWorld(t, fake.ListenAddrs()[0], miniredis.RunT(t).Addr())
}

func newWorld(t *testing.T, broker, redisAddr string) *world {
	w := &world{t: t, brokers: []string{broker}, name: "fixture-" + strings.ToLower(rand.Text()[:8])}
	// With no producer id, the same records make the same batch, and so the checksum that a position has.
	w.Client = kafkatest.Connect(t, w.brokers, kgo.DisableIdempotentWrite())
	for db := range w.dbs {
		w.dbs[db] = redis.NewClient(&redis.Options{Addr: redisAddr, DB: db, PoolSize: 64})
		t.Cleanup(func() { w.dbs[db].Close() })
	}
	return w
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
