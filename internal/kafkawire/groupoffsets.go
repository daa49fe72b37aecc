package kafkawire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// consumerGroupDescribe is how Kafka 4 describes the groups of its new protocol, which DescribeGroups calls dead.
const consumerGroupDescribe protocol.ApiKey = 69

// A GroupOffset is the next offset that a consumer group would read in a partition.
type GroupOffset struct {
	Topic  string
	Index  int32
	Offset int64
}

// GroupInUse reports whether a consumer group has members. One that does not exist has none.
func (c *Conn) GroupInUse(group string) (bool, error) {
	var state string
	w := c.begin(protocol.DescribeGroups, 2, false)
	w.count(1)
	w.string(group)
	err := c.ask(w, func(r *reader) error {
		r.count()
		code := r.int16()
		r.string() // group
		state = r.string()
		return codeError(code)
	})
	if _, ok := c.versions[consumerGroupDescribe]; ok && err == nil && state == "Dead" {
		w = c.begin(consumerGroupDescribe, 0, true)
		w.count(1)
		w.string(group)
		w.int8(0) // list the allowed operations
		err = c.ask(w, func(r *reader) error {
			r.count()
			code := r.int16()
			r.string() // message
			r.string() // group
			if described := r.string(); code == 0 {
				state = described
			}
			return codeError(code)
		})
		// The second is a broker that has the new protocol switched off.
		if errors.Is(err, kafka.GroupIdNotFound) || errors.Is(err, kafka.UnsupportedVersion) {
			err = nil
		}
	}
	return state != "Empty" && state != "Dead", err
}

// GroupOffsets gives all the offsets that a consumer group has committed.
func (c *Conn) GroupOffsets(group string) (offsets []GroupOffset, err error) {
	version := min(c.versions[protocol.OffsetFetch], 7)
	w := c.begin(protocol.OffsetFetch, version, version >= 6)
	w.string(group)
	w.count(-1) // every topic
	if version >= 7 {
		w.int8(1) // refuse while a transaction is about to change one
	}
	err = c.ask(w, func(r *reader) error {
		var code int16
		r.each(func() {
			topic := r.string()
			r.each(func() {
				answer := GroupOffset{topic, r.int32(), r.int64()}
				r.int32()  // leader epoch
				r.string() // metadata
				if code = cmp.Or(r.int16(), code); answer.Offset >= 0 {
					offsets = append(offsets, answer)
				}
			})
		})
		return codeError(cmp.Or(r.int16(), code))
	})
	if errors.Is(err, kafka.GroupIdNotFound) {
		return nil, nil
	}
	return offsets, err
}

// StoreGroupOffsets commits offsets for a consumer group without joining it, which Kafka allows while it has no members.
func (c *Conn) StoreGroupOffsets(group string, offsets []GroupOffset) error {
	offsets = slices.SortedStableFunc(slices.Values(offsets), func(a, b GroupOffset) int { return cmp.Compare(a.Topic, b.Topic) })
	w := c.begin(protocol.OffsetCommit, 6, false)
	w.string(group)
	w.int32(-1)  // generation
	w.string("") // member
	writeTopics(&w, offsets, func(offset GroupOffset) string { return offset.Topic }, func(offset GroupOffset) {
		w.int32(offset.Index)
		w.int64(offset.Offset)
		w.int32(-1)  // leader epoch
		w.string("") // metadata
	})
	return c.ask(w, func(r *reader) (err error) {
		r.each(func() {
			topic := r.string()
			r.each(func() {
				if index, refusal := r.int32(), codeError(r.int16()); refusal != nil {
					err = fmt.Errorf("topic %q partition %d: %w", topic, index, refusal)
				}
			})
		})
		return err
	})
}
