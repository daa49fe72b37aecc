package kafkastate_test

import (
	"fmt"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"
	"go.uber.org/goleak"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startFake(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	must(t, err)
	t.Cleanup(fake.Close)
	return fake
}

func TestStoriesOnFake(t *testing.T) {
	runStories(t, func(t *testing.T) *world { return newWorld(t, startFake(t).ListenAddrs()[0], miniredis.RunT(t).Addr()) })
}

func TestLeadersMove(t *testing.T) {
	fake := startFake(t, kfake.NumBrokers(3))
	w := newWorld(t, fake.ListenAddrs()[0], "")
	topic, o := w.topic(6), open(t, w.config(), "job")
	o.takeOver()
	var want []string
	failures := 0
	for batch := range 5 {
		var texts []string
		for i := range 30 {
			texts = append(texts, fmt.Sprint(batch, "-", i))
		}
		for try := 0; string(o.value) != fmt.Sprint(batch); try++ {
			_, err := o.stage(kafkastate.Topic(o.out, topic, text, kafkastate.Key(text)), column(texts), column(texts))
			must(t, err)
			if try == 0 {
				for p := range int32(6) {
					must(t, fake.MoveTopicPartition(topic, p, (p+int32(batch))%3))
				}
				fake.RehashCoordinators()
			}
			if err := o.publish(t.Context(), fmt.Sprint(batch)); err != nil {
				wantError(t, err, states.ErrUnavailable)
				failures++
				o.takeOver()
			}
		}
		want = append(want, texts...)
	}
	w.expect(topic, 6, want...)
	if failures < 4 || failures > 5 {
		t.Errorf("%d failures: want one for each move", failures)
	}
}

func TestOldBroker(t *testing.T) {
	addrs := startFake(t, kfake.MaxVersions(kversion.V2_8_0())).ListenAddrs()
	wantError(t, open(t, kafkastate.Config{Brokers: addrs}, "job").Claim(t.Context()), nil, "Kafka 3.0 or later")
	addrs = startFake(t, kfake.MaxVersions(kversion.V3_0_0())).ListenAddrs()
	o := open(t, kafkastate.Config{Brokers: addrs}, "job")
	o.takeOver()
	o.commit("1")
	same(t, "the log", "1", o.takeOver())
}

func TestSomeBrokersDown(t *testing.T) {
	down := testenv.FreeAddr(t)
	wantError(t, open(t, kafkastate.Config{Brokers: []string{down}}, "job").Claim(t.Context()), states.ErrUnavailable, down)
	o := open(t, kafkastate.Config{Brokers: append(startFake(t).ListenAddrs(), down)}, "job")
	for range 2 { // Each failure moves on to the next address.
		must(t, o.Claim(t.Context()))
		o.value = []byte("never written")
		wantError(t, o.publish(t.Context(), "1"), states.ErrConflict)
	}
}
