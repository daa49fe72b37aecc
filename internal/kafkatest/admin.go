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
	c.create(kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: -1}, config)
	c.awaitPartitions(name, partitions)
}

// PlaceTopic is like CreateTopic, with the ids of each partition's brokers. The first of them leads it.
func (c *Client) PlaceTopic(name string, replicas [][]int32, config ...string) {
	c.t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for p, brokers := range replicas {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(p), Replicas: brokers})
	}
	c.create(topic, config)
	c.awaitPartitions(name, len(replicas))
}

func (c *Client) create(topic kmsg.CreateTopicsRequestTopic, config []string) {
	c.t.Helper()
	for _, entry := range config {
		key, value, _ := strings.Cut(entry, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	reply, err := request.RequestWith(c.t.Context(), c)
	c.must("creating "+topic.Topic, err)
	c.must("creating "+topic.Topic, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
}

// MoveLeader gives partition 0 these replicas, and waits until the first of them leads it.
func (c *Client) MoveLeader(topic string, replicas ...int32) {
	c.t.Helper()
	assign := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	assign.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}}},
	}
	assigned, err := assign.RequestWith(c.t.Context(), c)
	c.must("reassigning "+topic, err)
	c.must("reassigning "+topic, kerr.ErrorForCode(assigned.Topics[0].Partitions[0].ErrorCode))
	c.Await("an election for "+topic, func(ctx context.Context) error {
		elect := kmsg.NewPtrElectLeadersRequest()
		elect.Topics = []kmsg.ElectLeadersRequestTopic{{Topic: topic, Partitions: []int32{0}}}
		if _, err := elect.RequestWith(ctx, c); err != nil {
			return err
		}
		return c.ledBy(ctx, topic, replicas[0])
	})
}

// AwaitLeader waits until a broker leads partition 0. The id -1 stands for none.
func (c *Client) AwaitLeader(topic string, broker int32) {
	c.t.Helper()
	c.Await("the leader of "+topic, func(ctx context.Context) error { return c.ledBy(ctx, topic, broker) })
}

func (c *Client) ledBy(ctx context.Context, topic string, broker int32) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	reply, err := request.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	for _, p := range reply.Topics[0].Partitions {
		if p.Partition == 0 && p.Leader == broker {
			return nil
		}
	}
	return fmt.Errorf("broker %d does not lead it: %+v", broker, reply.Topics[0].Partitions)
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

// DeleteRecords deletes the records of a partition before an offset.
func (c *Client) DeleteRecords(topic string, partition int, before int64) {
	c.t.Helper()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{
		{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: int32(partition), Offset: before}}},
	}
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
	c.AllowOn(kmsg.ACLResourceTypeTopic, user, topic, operation)
}

// AllowOn is like Allow, for any kind of resource.
func (c *Client) AllowOn(kind kmsg.ACLResourceType, user, name string, operation kmsg.ACLOperation) {
	c.t.Helper()
	request := kmsg.NewPtrCreateACLsRequest()
	request.Creations = []kmsg.CreateACLsRequestCreation{{
		ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + user, Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}
	reply, err := request.RequestWith(c.t.Context(), c)
	c.must("creating a rule", err)
	c.must("creating a rule", kerr.ErrorForCode(reply.Results[0].ErrorCode))
}

// AwaitTransaction waits until a transactional id is in a state, such as "CompleteAbort", or with "" until it is unknown.
func (c *Client) AwaitTransaction(id, state string) {
	c.t.Helper()
	c.Await("the transaction "+id, func(ctx context.Context) error {
		reply, err := (&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}}).RequestWith(ctx, c)
		if err != nil {
			return err
		}
		got := reply.TransactionStates[0]
		if got.State != state || got.ErrorCode != 0 && got.ErrorCode != kerr.TransactionalIDNotFound.Code {
			return fmt.Errorf("it is %q, with the error code %d", got.State, got.ErrorCode)
		}
		return nil
	})
}
