package kafkawire

import (
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// replicationWait is how long a leader may wait for its followers.
const replicationWait = 30 * time.Second

// A Write is a sealed batch and where it goes.
type Write struct {
	Partition
	Batch Batch
}

// Produce appends batches within a transaction, and waits for all replicas that are in step. There is at most one for
// each partition, and those of one topic are adjacent.
func (c *Conn) Produce(p Producer, writes []Write) error {
	w := c.begin(protocol.Produce, 8, false)
	w.string(p.Name)
	w.int16(-1) // acks
	w.int32(int32(replicationWait.Milliseconds()))
	writeTopics(&w, writes, func(write Write) string { return write.Topic }, func(write Write) {
		w.int32(write.Index)
		w.bytes(write.Batch)
	})
	r, err := c.exchange(w, replicationWait, newReply)
	if err != nil {
		return c.explain(err)
	}
	answers := 0
	r.each(func() {
		topic := r.string()
		r.each(func() {
			answers++
			r.int32() // partition
			code, detail := kafka.Error(r.int16()), ""
			r.take(3 * 8) // offset, time, first offset
			r.each(func() { _, detail = r.int32(), r.string() })
			if summary := r.string(); detail == "" {
				detail = summary
			}
			if code != 0 && err == nil {
				err = &TopicError{topic, code, detail}
			}
		})
	})
	c.throttle = time.Duration(max(r.int32(), 0)) * time.Millisecond
	if r.err != nil || answers != len(writes) {
		return c.explain(errBadReply)
	}
	return err
}
