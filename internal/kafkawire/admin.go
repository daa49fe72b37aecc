package kafkawire

import (
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// CreateTopic makes a topic of one partition, with the cluster's default number of replicas.
func (c *Conn) CreateTopic(name string, settings map[string]string) error {
	w := c.begin(protocol.CreateTopics, 4, false)
	w.count(1)
	w.string(name)
	w.int32(1)  // partitions
	w.int16(-1) // replicas
	w.count(0)  // their places
	w.count(len(settings))
	for key, value := range settings {
		w.string(key)
		w.string(value)
	}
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
