package kafkawire

import (
	"cmp"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// CreateTopic makes a topic with so many replicas, or with the cluster's default number if that is 0.
func (c *Conn) CreateTopic(name string, partitions, replicas int, settings map[string]string) error {
	w := c.begin(protocol.CreateTopics, 4, false)
	w.count(1)
	w.string(name)
	w.int32(int32(partitions))
	w.int16(int16(cmp.Or(replicas, -1)))
	w.count(0) // their places
	w.count(len(settings))
	for key, value := range settings {
		w.string(key)
		w.string(value)
	}
	return c.alter(w)
}

// GrowTopic raises a topic's number of partitions.
func (c *Conn) GrowTopic(name string, partitions int) error {
	w := c.begin(protocol.CreatePartitions, 1, false)
	w.count(1)
	w.string(name)
	w.int32(int32(partitions))
	w.count(-1) // their places
	return c.alter(w)
}

// alter finishes a request that makes or grows a topic.
func (c *Conn) alter(w writer) error {
	w.int32(int32(patience.Milliseconds() / 2))
	w.int8(0) // only validate
	return c.ask(w, func(r *reader) (err error) {
		r.each(func() {
			if answer := (TopicError{r.string(), kafka.Error(r.int16()), r.string()}); answer.Code != 0 {
				err = &answer
			}
		})
		return err
	})
}

// TopicSettings gives the settings that are in force for a topic, defaults included.
func (c *Conn) TopicSettings(name string) (map[string]string, error) {
	w := c.begin(protocol.DescribeConfigs, 1, false)
	w.count(1)
	w.int8(2) // a topic
	w.string(name)
	w.int32(-1) // every setting
	w.int8(0)   // with synonyms
	settings := map[string]string{}
	return settings, c.ask(w, func(r *reader) (err error) {
		r.each(func() {
			if answer := (TopicError{name, kafka.Error(r.int16()), r.string()}); answer.Code != 0 {
				err = &answer
			}
			r.take(1)  // the resource's type
			r.string() // and name
			r.each(func() {
				key := r.string()
				settings[key] = r.string()
				r.take(3) // read-only, source, sensitive; then the synonyms
				r.each(func() { _, _, _ = r.string(), r.string(), r.take(1) })
			})
		})
		return err
	})
}

// A Front is the offset at which a partition is to start.
type Front struct {
	Partition
	Offset int64
}

// DeleteRecords moves the fronts of some partitions that the broker leads, among which those of one topic are adjacent.
func (c *Conn) DeleteRecords(fronts []Front) error {
	w := c.begin(protocol.DeleteRecords, 1, false)
	writeTopics(&w, fronts, func(f Front) string { return f.Topic }, func(f Front) {
		w.int32(f.Index)
		w.int64(f.Offset)
	})
	w.int32(int32(patience.Milliseconds() / 2))
	return c.ask(w, func(r *reader) (err error) {
		r.each(func() {
			topic := r.string()
			r.each(func() {
				r.take(4 + 8) // partition, front
				if code := kafka.Error(r.int16()); code != 0 {
					err = &TopicError{Topic: topic, Code: code}
				}
			})
		})
		return err
	})
}
