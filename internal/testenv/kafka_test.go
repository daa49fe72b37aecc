//go:build chaos

package testenv_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/testenv"
)

func TestKafkaKeepsItsTopicsThroughAKill(t *testing.T) {
	t.Parallel()
	k := testenv.StartKafka(t, testenv.KafkaOptions{Proxied: true})
	topic := k.Topic(t, 1)
	k.Produce(t, topic, "before")
	k.Brokers[0].Kill()
	k.Brokers[0].Start()
	k.Produce(t, topic, "after")

	client := &kafka.Client{Addr: kafka.TCP(k.Addrs()...), Transport: k.Transport(t)}
	if diff := cmp.Diff([]string{"before", "after"}, fetchAll(t, client, topic, 0)); diff != "" {
		t.Errorf("values (-want +got):\n%s", diff)
	}

	k.Proxies[0].Refuse()
	k.Proxies[0].Cut()
	if _, err := client.Fetch(t.Context(), &kafka.FetchRequest{Topic: topic, MaxBytes: 1 << 10}); err == nil {
		t.Error("a client reached the broker past its proxy")
	}
}
