package kafkastate

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/ops"
)

const (
	// describeEvery is how soon added partitions and changed settings are noticed.
	describeEvery = 30 * time.Second
	// fullBatch is as large as a batch of several records gets, whatever the topic allows: consumers fetch whole ones.
	fullBatch = 1 << 20
)

// An outlet holds one topic's share of the batch at work, ready to be sent.
type outlet struct {
	cfg   *Config
	topic string

	expires    time.Time
	partitions []kafkawire.Partition
	indexes    []int // 0 to the number of partitions
	rules      rules

	builders []kafkawire.Builder // by partition
	staged   bool
	spare    int // the partition for records that have no key
}

// rules are the topic's settings by which a broker would refuse a record, and with it the whole batch.
type rules struct {
	maxBytes      int
	compacted     bool
	before, after int64 // how far a timestamp may be from now, in milliseconds
}

// stale is false while records are staged, so that a batch sends each key to one partition.
func (o *outlet) stale() bool { return !o.staged && time.Now().After(o.expires) }

func (o *outlet) describe(c *kafkawire.Client) error {
	partitions, err := c.Partitions(o.topic)
	if errors.Is(err, kafkawire.ErrNoTopic) {
		return fmt.Errorf("topic %q does not exist: create it, since a job never does", o.topic)
	} else if err != nil {
		return err
	}
	settings, err := c.Settings(o.topic)
	if err != nil {
		return err
	}
	number := func(name string, otherwise int64) int64 {
		if n, err := strconv.ParseInt(settings[name], 10, 64); err == nil {
			return n
		}
		return otherwise
	}
	o.rules = rules{
		maxBytes:  int(min(number("max.message.bytes", int64(o.cfg.MaxRecordBytes)), number("segment.bytes", math.MaxInt32))),
		compacted: strings.Contains(settings["cleanup.policy"], "compact"),
		before:    math.MaxInt64, after: math.MaxInt64,
	}
	if settings["message.timestamp.type"] == "CreateTime" {
		either := number("message.timestamp.difference.max.ms", math.MaxInt64) // until Kafka 4
		o.rules.before = min(either, number("message.timestamp.before.max.ms", either))
		o.rules.after = min(either, number("message.timestamp.after.max.ms", either))
	}
	if len(partitions) != len(o.partitions) {
		o.builders, o.indexes, o.spare = make([]kafkawire.Builder, len(partitions)), nil, 0
		for i := range partitions {
			o.indexes = append(o.indexes, i)
		}
	}
	o.partitions, o.expires = partitions, time.Now().Add(describeEvery)
	o.moveSpare()
	return nil
}

// add stages a record, or rejects it.
func (o *outlet) add(r *kafkawire.Record, now int64) error {
	if err := o.rules.check(r, now); err != nil {
		return ops.Reject(fmt.Errorf("topic %q cannot take the record: %w", o.topic, err))
	}
	at := o.spare
	if r.Key != nil {
		at = kafka.Murmur2Balancer{Consistent: true}.Balance(kafka.Message{Key: r.Key}, o.indexes...)
	}
	b := &o.builders[at]
	if !b.Fits(r, min(o.rules.maxBytes, fullBatch)) {
		if err := b.Cut(o.cfg.Compression); err != nil {
			return err
		}
		if r.Key == nil {
			o.moveSpare()
		}
	}
	b.Add(r)
	o.staged = true
	return nil
}

func (r rules) check(record *kafkawire.Record, now int64) error {
	switch size, at := record.Size(), record.Timestamp; {
	case size > r.maxBytes:
		return fmt.Errorf("it takes %d bytes, and the limit is %d: raise the topic's max.message.bytes", size, r.maxBytes)
	case record.Key == nil && r.compacted:
		return errors.New("it has no key, and the topic is compacted")
	case at < 0:
		return fmt.Errorf("its timestamp, %v, is before 1970", time.UnixMilli(at).UTC())
	case now-at > r.before:
		return fmt.Errorf("its timestamp, %v, is older than message.timestamp.before.max.ms=%d allows", time.UnixMilli(at).UTC(), r.before)
	case at-now > r.after:
		return fmt.Errorf("its timestamp, %v, is further ahead than message.timestamp.after.max.ms=%d allows", time.UnixMilli(at).UTC(), r.after)
	}
	return nil
}

// moveSpare passes over partitions that have no leader.
func (o *outlet) moveSpare() {
	for range o.partitions {
		if o.spare = (o.spare + 1) % len(o.partitions); o.partitions[o.spare].Leader != "" {
			return
		}
	}
}

// parcels closes the staged batches. It describes a topic that has had no records yet, so that a wrong name shows
// when the job starts, not with its first alert.
func (o *outlet) parcels(c *kafkawire.Client) (parcels []parcel, err error) {
	if o.partitions == nil {
		return nil, o.describe(c)
	}
	return appendParcels(nil, o.partitions, o.builders, o.cfg.Compression)
}

func appendParcels(parcels []parcel, partitions []kafkawire.Partition, builders []kafkawire.Builder, codec kafka.Compression) ([]parcel, error) {
	for i := range builders {
		if b := &builders[i]; !b.Empty() {
			if err := b.Cut(codec); err != nil {
				return nil, err
			}
			parcels = append(parcels, parcel{partitions[i], b.Batches()})
		}
	}
	return parcels, nil
}

func (o *outlet) discard() {
	if !o.staged {
		return
	}
	for i := range o.builders {
		o.builders[i].Reset()
	}
	o.staged = false
	o.moveSpare()
}
