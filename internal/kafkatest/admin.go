package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CreateTopic makes a topic and waits until it is served. Each config is "key=value".
func (c *Client) CreateTopic(name string, partitions int, config ...string) {
	c.t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: -1}
	for _, entry := range config {
		key, value, _ := strings.Cut(entry, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	reply, err := request.RequestWith(c.t.Context(), c)
	c.must("creating "+name, err)
	c.must("creating "+name, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
	c.awaitPartitions(name, partitions)
}

// GrowTopic raises a topic's number of partitions, and waits until they are served.
func (c *Client) GrowTopic(name string, partitions int) {
	c.t.Helper()
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: int32(partitions)}}
	reply, err := request.RequestWith(c.t.Context(), c)
	c.must("growing "+name, err)
	c.must("growing "+name, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
	c.awaitPartitions(name, partitions)
}

func (c *Client) awaitPartitions(topic string, partitions int) {
	c.t.Helper()
	c.Await("the partitions of "+topic, func(ctx context.Context) error {
		_, err := c.offsets(ctx, topic, partitions, -1)
		return err
	})
}

// offsets lists the offsets that a reader of committed records sees at a time, or at one of Kafka's codes for a time.
func (c *Client) offsets(ctx context.Context, topic string, partitions int, timestamp int64) (map[int]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = 1, []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for p := range int32(partitions) {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: p, CurrentLeaderEpoch: -1, Timestamp: timestamp})
	}
	reply, err := request.RequestWith(ctx, c)
	offsets := map[int]int64{}
	for _, answered := range reply.Topics {
		for _, p := range answered.Partitions {
			offsets[int(p.Partition)], err = p.Offset, errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return offsets, err
}

// AwaitRange waits until partition 0 starts at first or later, and its committed part ends at end or later.
func (c *Client) AwaitRange(topic string, first, end int64) {
	c.t.Helper()
	c.Await("the offsets of "+topic, func(ctx context.Context) error {
		for timestamp, want := range map[int64]int64{-2: first, -1: end} {
			if got, err := c.offsets(ctx, topic, 1, timestamp); err != nil || got[0] < want {
				return errors.Join(err, fmt.Errorf("got %d, want %d", got[0], want))
			}
		}
		return nil
	})
}

// DeleteTopic deletes a topic, if it exists, and waits until it is gone.
func (c *Client) DeleteTopic(name string) {
	c.t.Helper()
	c.Await("deleting "+name, func(ctx context.Context) error {
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.TopicNames, request.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
		if _, err := request.RequestWith(ctx, c); err != nil {
			return err
		}
		metadata := kmsg.NewPtrMetadataRequest()
		metadata.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
		reply, err := metadata.RequestWith(ctx, c)
		if err == nil && reply.Topics[0].ErrorCode != kerr.UnknownTopicOrPartition.Code {
			err = errors.New("it still exists")
		}
		return err
	})
}

// DeleteRecords deletes the records of partition 0 before an offset.
func (c *Client) DeleteRecords(topic string, before int64) {
	c.t.Helper()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: before}}}}
	reply, err := request.RequestWith(c.t.Context(), c)
	c.must("deleting records", err)
	c.must("deleting records", kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode))
}

// Configure changes a topic's settings, each "key=value".
func (c *Client) Configure(topic string, config ...string) {
	c.t.Helper()
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}
	for _, entry := range config {
		key, value, _ := strings.Cut(entry, "=")
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value})
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = append(request.Resources, resource)
	reply, err := request.RequestWith(c.t.Context(), c)
	c.must("configuring "+topic, err)
	c.must("configuring "+topic, kerr.ErrorForCode(reply.Resources[0].ErrorCode))
}

// Allow lets a user do one thing with a topic. The first such rule takes every other right on it away.
func (c *Client) Allow(user, topic string, operation kmsg.ACLOperation) {
	c.t.Helper()
	request := kmsg.NewPtrCreateACLsRequest()
	request.Creations = []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: topic, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + user, Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}
	reply, err := request.RequestWith(c.t.Context(), c)
	c.must("creating a rule", err)
	c.must("creating a rule", kerr.ErrorForCode(reply.Results[0].ErrorCode))
}
