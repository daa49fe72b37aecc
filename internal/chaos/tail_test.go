//go:build integration || chaos

package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/kafkatest"
)

// A tail consumes a topic with franz-go, which shares no code with the project's Kafka client.
type tail struct {
	client *kafkatest.Client
	topic  string
	next   []int64 // by partition
	see    func(*kgo.Record) error
}

func newTail(t *testing.T, broker, topic string, partitions int, level kgo.IsolationLevel, see func(*kgo.Record) error) *tail {
	// Only the transactions' markers show that a partition has been read to its end.
	client := kafkatest.Connect(t, []string{broker}, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(level), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(250*time.Millisecond), kgo.MetadataMinAge(50*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))
	return &tail{client, topic, make([]int64, partitions), see}
}

// catchUp reads up to the first transaction that is still open.
func (t *tail) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for p := range t.next {
		end, err := t.stableEnd(ctx, int32(p))
		for err == nil && t.next[p] < end {
			fetches := t.client.PollFetches(ctx)
			for record := range fetches.RecordsAll() {
				if t.next[record.Partition] = record.Offset + 1; !record.Attrs.IsControl() {
					err = cmp.Or(err, t.see(record))
				}
			}
			err = cmp.Or(err, fetches.Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tail) stableEnd(ctx context.Context, partition int32) (int64, error) {
	const readCommitted, latest = 1, -1
	asked := kmsg.NewListOffsetsRequestTopicPartition()
	asked.Partition, asked.Timestamp = partition, latest
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}}
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return 0, err
	}
	answer := reply.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// A kafkaLog follows the batch log of the only job on a broker.
type kafkaLog struct {
	*tail
	last record
}

func newKafkaLog(t *testing.T, broker string) *kafkaLog {
	l := new(kafkaLog)
	l.tail = newTail(t, broker, "trident-log", 1, kgo.ReadCommitted(), func(r *kgo.Record) error {
		for _, header := range r.Headers {
			if strings.Contains(header.Key, "log:") {
				l.last = record{}
				return json.Unmarshal(header.Value, &l.last)
			}
		}
		return nil
	})
	return l
}
