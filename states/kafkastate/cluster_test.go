//go:build chaos

package kafkastate_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states/kafkastate"
)

// Each round kills the broker that holds an open transaction's commit: its coordinator, and the leader of some output.
func TestCoordinatorKilled(t *testing.T) {
	k := testenv.StartKafka(t, testenv.KafkaOptions{Brokers: 3, Proxied: true})
	w := &world{Client: kafkatest.Connect(t, k.Addrs()), t: t, addr: k.Addrs()[0], redis: testenv.StartRedis(t).Addr, log: "log"}
	j := newTally(w)
	j.brokers = k.Addrs()
	r := start(t, j.topology(kafkastate.New(kafkastate.Config{Brokers: k.Addrs(), LogTopic: w.log}), j.state()))
	j.feed()
	j.awaitCounts(r, j.state())
	for range 2 {
		coordinator := k.Leader(t, "__transaction_state", 0)
		gate := k.Proxies[coordinator].HoldAt(carrying(j.out, kmsg.EndTxn))
		j.feed()
		r.await(t, gate.Reached())
		k.Brokers[coordinator].Kill()
		gate.Open()
		j.feed()
		j.awaitCounts(r, j.state())
		k.Brokers[coordinator].Start()
		for _, topic := range []string{"__transaction_state", w.log, j.in, j.out} {
			k.AwaitInSync(t, topic)
		}
	}
	must(t, r.stop())
	j.expectOutput()
}
