package testenv

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
)

// maxBatchBytes keeps a batch of several values under a broker's default limit of 1 MiB.
const maxBatchBytes = 512 << 10

// Topic creates a uniquely named topic, waits until each partition's leader serves it, and deletes
// it when the test ends. Each config is "key=value". The replication factor is the broker's default.
func Topic(t testing.TB, addr string, partitions int, config ...string) string {
	t.Helper()
	b := plainBroker(addr)
	name := b.createTopic(t, partitions, config)
	t.Cleanup(func() { b.deleteTopic(t, name) })
	return name
}

// Produce writes value i to partition i modulo the number of partitions, in order and without a
// key. It sends each batch once, and fails the test rather than risk writing a value twice.
func Produce(t testing.TB, addr, topic string, values ...string) {
	t.Helper()
	plainBroker(addr).produce(t, topic, values)
}

// broker is a way to reach a Kafka cluster.
type broker struct {
	addrs        []string
	newTransport func() *kafka.Transport
}

func plainBroker(addr string) broker {
	return broker{[]string{addr}, func() *kafka.Transport { return &kafka.Transport{} }}
}

// connect returns a client with a transport of its own, because a transport answers metadata
// requests from a cache, and would hide a new topic or leader for seconds.
func (b broker) connect() (client *kafka.Client, disconnect func()) {
	transport := b.newTransport()
	return &kafka.Client{Addr: kafka.TCP(b.addrs...), Transport: transport}, transport.CloseIdleConnections
}

func (b broker) await(t testing.TB, what string, check func(context.Context, *kafka.Client) error) {
	t.Helper()
	await(t, what, func(ctx context.Context) error {
		client, disconnect := b.connect()
		defer disconnect()
		return check(ctx, client)
	})
}

func (b broker) createTopic(t testing.TB, partitions int, config []string) string {
	t.Helper()
	topic := kafka.TopicConfig{Topic: Name(t), NumPartitions: partitions, ReplicationFactor: -1}
	for _, entry := range config {
		key, value, ok := strings.Cut(entry, "=")
		if !ok {
			t.Fatalf("topic config %q: want key=value", entry)
		}
		topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: key, ConfigValue: value})
	}

	client, disconnect := b.connect()
	defer disconnect()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	reply, err := client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err == nil {
		err = reply.Errors[topic.Topic]
	}
	if err != nil {
		t.Fatalf("creating topic %s on %v: %v", topic.Topic, b.addrs, err)
	}
	b.awaitLeaders(t, topic.Topic)
	return topic.Topic
}

// deleteTopic only logs a failure: the test may have deleted the topic or killed the broker.
func (b broker) deleteTopic(t testing.TB, topic string) {
	t.Helper()
	client, disconnect := b.connect()
	defer disconnect()
	ctx, cancel := context.WithTimeout(context.Background(), attemptTimeout)
	defer cancel()
	reply, err := client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: []string{topic}})
	if err == nil {
		err = reply.Errors[topic]
	}
	if err != nil && !errors.Is(err, kafka.UnknownTopicOrPartition) {
		t.Logf("deleting topic %s: %v", topic, err)
	}
}

// awaitLeaders returns the topic's number of partitions. Metadata names a leader before that broker
// has opened the log, so each leader must also answer a request for its offsets.
func (b broker) awaitLeaders(t testing.TB, topic string) (partitions int) {
	t.Helper()
	b.await(t, "the leaders of topic "+topic, func(ctx context.Context, client *kafka.Client) error {
		metadata, err := client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
		if err != nil {
			return err
		}
		if err := metadata.Topics[0].Error; err != nil {
			return err
		}
		var requests []kafka.OffsetRequest
		for _, p := range metadata.Topics[0].Partitions {
			requests = append(requests, kafka.LastOffsetOf(p.ID))
		}
		offsets, err := client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{topic: requests}})
		if err != nil {
			return err
		}
		for _, p := range offsets.Topics[topic] {
			if p.Error != nil {
				return fmt.Errorf("partition %d: %w", p.Partition, p.Error)
			}
		}
		partitions = len(requests)
		return nil
	})
	return partitions
}

func (b broker) produce(t testing.TB, topic string, values []string) {
	t.Helper()
	partitions := b.awaitLeaders(t, topic)
	client, disconnect := b.connect()
	defer disconnect()

	send := func(partition int, batch []kafka.Record) {
		t.Helper()
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		reply, err := client.Produce(ctx, &kafka.ProduceRequest{
			Topic: topic, Partition: partition, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(batch...),
		})
		if err == nil {
			err = reply.Error
		}
		if err != nil {
			t.Fatalf("producing to partition %d of %s: %v", partition, topic, err)
		}
	}
	for partition := range min(partitions, len(values)) {
		var batch []kafka.Record
		size := 0
		for i := partition; i < len(values); i += partitions {
			const recordOverhead = 32
			cost := len(values[i]) + recordOverhead
			if len(batch) > 0 && size+cost > maxBatchBytes {
				send(partition, batch)
				batch, size = nil, 0
			}
			batch = append(batch, kafka.Record{Value: kafka.NewBytes([]byte(values[i]))})
			size += cost
		}
		send(partition, batch)
	}
}
