package kafkawire

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go/protocol"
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
	byTopic := slices.SortedStableFunc(slices.Values(partitions), func(a, b Partition) int { return cmp.Compare(a.Topic, b.Topic) })
	w := c.begin(protocol.ListOffsets, min(c.versions[protocol.ListOffsets], 5), false)
	w.int32(-1) // replica
	w.int8(isolation)
	writeTopics(&w, byTopic, func(p Partition) string { return p.Topic }, func(p Partition) {
		w.int32(p.Index)
		w.int32(p.Epoch)
		w.int64(int64(at))
	})
	type answer struct {
		code   int16
		offset int64
	}
	answers := map[partitionKey]answer{}
	err := c.ask(w, func(r *reader) error {
		r.each(func() {
			topic := r.string()
			r.each(func() {
				index, code := r.int32(), r.int16()
				r.int64() // timestamp
				answers[partitionKey{name: topic, index: index}] = answer{code, r.int64()}
				r.int32() // leader epoch
			})
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, len(partitions))
	for i, p := range partitions {
		answer, ok := answers[partitionKey{name: p.Topic, index: p.Index}]
		if err := codeError(answer.code); err != nil {
			return nil, fmt.Errorf("broker %s: topic %q partition %d: %w", c.addr, p.Topic, p.Index, err)
		}
		// Only a time can be without an offset.
		if !ok || answer.offset < 0 && at < 0 {
			return nil, c.explain(errBadReply)
		}
		offsets[i] = answer.offset
	}
	return offsets, nil
}
