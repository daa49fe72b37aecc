package kafkastate

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/states"
)

// recordFormat is the value of each record on the log topic.
const recordFormat = "go-trident log 1"

// entries are a lane's keys and values. They are the headers of one record whose key is the lane, so that the latest
// record is all that a take-over needs.
type entries map[string][]byte

func (e entries) apply(puts []states.Put) {
	for _, put := range puts {
		if put.Value == nil {
			delete(e, put.Key.String())
		} else {
			e[put.Key.String()] = bytes.Clone(put.Value)
		}
	}
}

func (e entries) record(lane string) *kafkawire.Record {
	r := &kafkawire.Record{Key: []byte(lane), Value: []byte(recordFormat), Timestamp: time.Now().UnixMilli()}
	for _, key := range slices.Sorted(maps.Keys(e)) {
		r.Headers = append(r.Headers, kafka.Header{Key: key, Value: e[key]})
	}
	return r
}

// A logRecord is a copy of one of a lane's records.
type logRecord struct {
	lane    string
	offset  int64
	value   []byte
	headers []kafka.Header
}

// entries are none if there is no record, or if it is a tombstone.
func (r *logRecord) entries() (entries, error) {
	e := entries{}
	if r == nil || r.value == nil {
		return e, nil
	}
	if string(r.value) != recordFormat {
		return nil, fmt.Errorf("%w: offset %d holds %.40q where %q is expected: upgrade go-trident, or keep other producers off the topic",
			states.ErrIncompatible, r.offset, r.value, recordFormat)
	}
	for _, h := range r.headers {
		e[h.Key] = h.Value
	}
	return e, nil
}
