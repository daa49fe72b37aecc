package kafkagroup_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/gotrident/go-trident/internal/grouptest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
)

func startFake(t *testing.T, brokers int) (*kfake.Cluster, *world) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(brokers), kfake.GroupMinSessionTimeout(time.Second))
	must(t, err)
	t.Cleanup(fake.Close)
	return fake, newWorld(t, fake.ListenAddrs()[0], 2*time.Second)
}

func TestStoriesOnFake(t *testing.T) {
	t.Parallel()
	runStories(t, func(t *testing.T) *world {
		_, w := startFake(t, 1)
		return w
	})
}

func TestSeveralBrokers(t *testing.T) {
	t.Parallel()
	fake, w := startFake(t, 3)
	w.cfg.Brokers = append(w.cfg.Brokers, testenv.FreeAddr(t))
	g := w.group()
	topic, starts, _ := w.topic(g, 9)
	s := grouptest.Own(t, g.Log(), "lane")
	for p := range starts {
		s.Send(topic, p, string(rune('a'+p)))
	}
	s.Commit("1")
	for p := range starts {
		grouptest.Open(t, topic.Receive(p, true), starts[p]).ExpectAll(string(rune('a' + p)))
	}
	a := grouptest.Join(t, g, "a", "plan", 2)
	for range 2 {
		a.Await(1, 2)
		fake.RehashCoordinators()
		b := grouptest.Join(t, w.group(), "b", "plan", 2)
		a.Await(2, 2)
		must(t, b.Leave())
	}
}

func TestBrokersDown(t *testing.T) {
	w := &world{t: t}
	w.cfg.Brokers, w.cfg.Name = []string{testenv.FreeAddr(t)}, "g"
	_, err := w.group().Topic("t").Create(t.Context(), 1)
	wantError(t, err, spouts.ErrUnavailable, w.cfg.Brokers[0])
}
