//go:build integration || chaos

package testenv_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/testenv"
)

func fetchAll(t *testing.T, client *kafka.Client, topic string, partition int) (values []string) {
	t.Helper()
	reply, err := client.Fetch(t.Context(), &kafka.FetchRequest{Topic: topic, Partition: partition, MinBytes: 1, MaxBytes: 16 << 20})
	if err != nil || reply.Error != nil {
		t.Fatalf("fetching partition %d: %v, %+v", partition, err, reply)
	}
	for {
		record, err := reply.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			return values
		}
		if err != nil {
			t.Fatal(err)
		}
		value, err := kafka.ReadAll(record.Value)
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, string(value))
	}
}

func TestProduceSpreadsValuesOverATopic(t *testing.T) {
	addr := testenv.KafkaAddr(t)
	topic := testenv.Topic(t, addr, 2, "max.message.bytes=3000000")
	// One value needs the topic's config, and the two together are too much for one batch.
	large := strings.Repeat("x", 2_000_000)
	testenv.Produce(t, addr, topic, "a", "b", large, "", large)

	transport := new(kafka.Transport)
	defer transport.CloseIdleConnections()
	client := &kafka.Client{Addr: kafka.TCP(addr), Transport: transport}
	for partition, want := range [][]string{{"a", large, large}, {"b", ""}} {
		if got := fetchAll(t, client, topic, partition); !cmp.Equal(got, want) {
			t.Errorf("partition %d holds %.10q, want %.10q", partition, got, want)
		}
	}
}
