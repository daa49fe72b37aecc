package kafkawire

import (
	"fmt"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// A Point is a place in every partition: a time in Unix milliseconds, or one of the constants.
type Point int64

const (
	// LastStable is where the oldest open transaction starts, or else the end.
	LastStable Point = -1
	// Earliest is the first offset that has not been deleted.
	Earliest Point = -2
	// HighWatermark is the end, open transactions included.
	HighWatermark Point = -3
)

// Offsets gives the offset at a point for each of some partitions that the broker leads. For a time, that is the
// first record that is not older, or -1 if there is none.
func (c *Conn) Offsets(at Point, partitions ...Partition) ([]int64, error) {
	if at == HighWatermark {
		return c.UncommittedOffsets(LastStable, partitions...)
	}
	return c.listOffsets(readCommitted, at, partitions)
}

// UncommittedOffsets is like [Conn.Offsets], but takes the records of open transactions for committed ones.
func (c *Conn) UncommittedOffsets(at Point, partitions ...Partition) ([]int64, error) {
	return c.listOffsets(0, at, partitions)
}

func (c *Conn) listOffsets(isolation int8, at Point, partitions []Partition) ([]int64, error) {
	request := &listoffsets.Request{ReplicaID: -1, IsolationLevel: isolation}
	topics := map[string][]listoffsets.RequestPartition{}
	for _, p := range partitions {
		topics[p.Topic] = append(topics[p.Topic],
			listoffsets.RequestPartition{Partition: p.Index, CurrentLeaderEpoch: p.Epoch, Timestamp: int64(at)})
	}
	for topic, asked := range topics {
		request.Topics = append(request.Topics, listoffsets.RequestTopic{Topic: topic, Partitions: asked})
	}
	reply, err := c.roundTrip(min(c.versions[protocol.ListOffsets], 5), request)
	if err != nil {
		return nil, c.explain(err)
	}
	answers := map[partitionKey]listoffsets.ResponsePartition{}
	for _, topic := range reply.(*listoffsets.Response).Topics {
		for _, answer := range topic.Partitions {
			answers[partitionKey{name: topic.Topic, index: answer.Partition}] = answer
		}
	}
	offsets := make([]int64, len(partitions))
	for i, p := range partitions {
		answer, ok := answers[partitionKey{name: p.Topic, index: p.Index}]
		if !ok {
			return nil, c.explain(errBadReply)
		}
		if err := codeError(answer.ErrorCode); err != nil {
			return nil, fmt.Errorf("broker %s: topic %q partition %d: %w", c.addr, p.Topic, p.Index, err)
		}
		offsets[i] = answer.Offset
	}
	return offsets, nil
}
