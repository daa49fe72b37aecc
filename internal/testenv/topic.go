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
	brokers := []string{addr}
	name := createTopic(t, brokers, partitions, config)
	t.Cleanup(func() { deleteTopic(t, brokers, name) })
	return name
}

// Produce writes value i to partition i modulo the number of partitions, in order and without a
// key. It sends each batch once, and fails the test rather than risk writing a value twice.
func Produce(t testing.TB, addr, topic string, values ...string) {
	t.Helper()
	produce(t, []string{addr}, topic, values)
}

// connect returns a client with a transport of its own, because a transport answers metadata
// requests from a cache, and would hide a new topic or leader for seconds.
func connect(brokers []string) (client *kafka.Client, disconnect func()) {
	transport := new(kafka.Transport)
	return &kafka.Client{Addr: kafka.TCP(brokers...), Transport: transport}, transport.CloseIdleConnections
}

func createTopic(t testing.TB, brokers []string, partitions int, config []string) string {
	t.Helper()
	topic := kafka.TopicConfig{Topic: Name(t), NumPartitions: partitions, ReplicationFactor: -1}
	for _, entry := range config {
		key, value, ok := strings.Cut(entry, "=")
		if !ok {
			t.Fatalf("topic config %q: want key=value", entry)
		}
		topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: key, ConfigValue: value})
	}

	client, disconnect := connect(brokers)
	defer disconnect()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	reply, err := client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err == nil {
		err = reply.Errors[topic.Topic]
	}
	if err != nil {
		t.Fatalf("creating topic %s on %v: %v", topic.Topic, brokers, err)
	}
	// Each broker learns of the topic in its own time.
	for _, broker := range brokers {
		awaitLeaders(t, []string{broker}, topic.Topic)
	}
	return topic.Topic
}

// deleteTopic only logs a failure: the test may have deleted the topic or killed the broker.
func deleteTopic(t testing.TB, brokers []string, topic string) {
	t.Helper()
	client, disconnect := connect(brokers)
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

func describe(ctx context.Context, client *kafka.Client, topic string) ([]kafka.Partition, error) {
	metadata, err := client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	if err != nil {
		return nil, err
	}
	return metadata.Topics[0].Partitions, metadata.Topics[0].Error
}

// awaitLeaders returns the topic's partitions. Metadata names a leader before that broker has
// opened the log, and after it has died, so each leader must also answer a request for its offsets.
func awaitLeaders(t testing.TB, brokers []string, topic string) (partitions []kafka.Partition) {
	t.Helper()
	await(t, "the leaders of topic "+topic, func(ctx context.Context) (err error) {
		client, disconnect := connect(brokers)
		defer disconnect()
		if partitions, err = describe(ctx, client, topic); err != nil {
			return err
		}
		var requests []kafka.OffsetRequest
		for _, p := range partitions {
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
		return nil
	})
	return partitions
}

func produce(t testing.TB, brokers []string, topic string, values []string) {
	t.Helper()
	partitions := len(awaitLeaders(t, brokers, topic))
	client, disconnect := connect(brokers)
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
