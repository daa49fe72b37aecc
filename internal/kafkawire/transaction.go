package kafkawire

import (
	"errors"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// describeTransactions came with Kafka 3.0. Every broker that has it speaks the versions that are written here, all of
// them from before Kafka 4 began to raise the epoch with each transaction.
const describeTransactions protocol.ApiKey = 65

// notAttempted is OPERATION_NOT_ATTEMPTED, which kafka-go knows by another name.
const notAttempted kafka.Error = 55

// A Producer is one holder of a transactional id.
type Producer struct {
	Name  string // the transactional id
	ID    int64
	Epoch int16
}

// NewProducer is one that has yet to be initialised.
func NewProducer(name string) Producer { return Producer{name, -1, -1} }

func (w *writer) producer(p Producer) {
	w.string(p.Name)
	w.int64(p.ID)
	w.int16(p.Epoch)
}

// InitProducer gives the producer that follows p, with no transaction open. A new p fences whichever came before.
// Any other is refused if it was fenced, but even then Kafka aborts its successor's open transaction.
func (c *Conn) InitProducer(p Producer, timeout time.Duration) (next Producer, err error) {
	w := c.begin(protocol.InitProducerId, 4, true)
	w.string(p.Name)
	w.int32(int32(timeout.Milliseconds()))
	w.int64(p.ID)
	w.int16(p.Epoch)
	err = c.ask(w, func(r *reader) error {
		code := r.int16()
		next = Producer{p.Name, r.int64(), r.int16()}
		return codeError(code)
	})
	return next, err
}

// A Transaction is the latest of a transactional id, as its coordinator sees it.
type Transaction struct {
	Producer
	// State is Kafka's name for it, such as "Ongoing" or "CompleteAbort".
	State string
}

// Transaction describes a transactional id, and changes nothing.
func (c *Conn) Transaction(name string) (t Transaction, err error) {
	w := c.begin(describeTransactions, 0, true)
	w.count(1)
	w.string(name)
	err = c.ask(w, func(r *reader) error {
		if r.count() != 1 {
			r.fail()
		}
		code := r.int16()
		t.Name, t.State = r.string(), r.string()
		r.take(4 + 8) // timeout, start
		t.ID, t.Epoch = r.int64(), r.int16()
		return codeError(code)
	})
	return t, err
}

// AddPartitions opens a transaction on some partitions, among which those of one topic are adjacent.
func (c *Conn) AddPartitions(p Producer, partitions []Partition) error {
	w := c.begin(protocol.AddPartitionsToTxn, 2, false)
	w.producer(p)
	writeTopics(&w, partitions, func(p Partition) string { return p.Topic }, func(p Partition) { w.int32(p.Index) })
	return c.ask(w, func(r *reader) (err error) {
		answers := 0
		r.each(func() {
			topic := r.string()
			r.each(func() {
				answers++
				r.int32() // partition
				// When one partition is refused, the others are "not attempted".
				if code := kafka.Error(r.int16()); code != 0 && (err == nil || errors.Is(err, notAttempted)) {
					err = &TopicError{Topic: topic, Code: code}
				}
			})
		})
		if err == nil && answers != len(partitions) {
			r.fail()
		}
		return err
	})
}

// EndTransaction commits or aborts the open transaction.
func (c *Conn) EndTransaction(p Producer, commit bool) error {
	w := c.begin(protocol.EndTxn, 2, false)
	w.producer(p)
	if commit {
		w.int8(1)
	} else {
		w.int8(0)
	}
	return c.ask(w, func(r *reader) error { return codeError(r.int16()) })
}
