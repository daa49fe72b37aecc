package kafkatest

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Committed gives what a consumer of committed records sees of a topic, in each partition's order. It writes a last
// record of its own to each partition and reads up to that, so it waits for every transaction that is open.
func (c *Client) Committed(topic string, partitions int) []*kgo.Record {
	c.t.Helper()
	return c.read(topic, partitions, kgo.ReadCommitted())
}

// Uncommitted is like Committed, with the records of aborted and open transactions too.
func (c *Client) Uncommitted(topic string, partitions int) []*kgo.Record {
	c.t.Helper()
	return c.read(topic, partitions, kgo.ReadUncommitted())
}

// LastKey is the key of the records that Committed writes, and leaves out.
const LastKey = "kafkatest-last"

func (c *Client) read(topic string, partitions int, level kgo.IsolationLevel) (records []*kgo.Record) {
	c.t.Helper()
	last := make([]*kgo.Record, partitions)
	for p := range last {
		last[p] = &kgo.Record{Topic: topic, Partition: int32(p), Key: []byte(LastKey), Value: []byte(LastKey)}
	}
	c.Send(last...)
	consumer := c.With(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(level), kgo.FetchMaxWait(50*time.Millisecond))
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for left := partitions; left > 0; {
		fetches := consumer.PollFetches(ctx)
		c.must("reading "+topic, fetches.Err())
		for r := range fetches.RecordsAll() {
			if r.Offset == last[r.Partition].Offset {
				left--
			} else if string(r.Key) != LastKey {
				records = append(records, r)
			}
		}
	}
	return records
}
