package kafkagroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
)

// maxBatch leaves room for the framing of the largest message.
const maxBatch = groups.MaxMessage + 1<<10

func topicSettings() map[string]string {
	return map[string]string{
		"cleanup.policy":                 "delete",
		"retention.ms":                   "-1", // Only a reader knows what may go.
		"retention.bytes":                "-1",
		"segment.bytes":                  "67108864", // Trimming frees whole segments.
		"max.message.bytes":              strconv.Itoa(maxBatch),
		"compression.type":               "producer",
		"message.timestamp.type":         "LogAppendTime",
		"unclean.leader.election.enable": "false",
	}
}

func (t *topic) Create(ctx context.Context, partitions int) (starts []spouts.Positions, _ error) {
	if partitions < 1 || partitions > maxLanes {
		return nil, fmt.Errorf("topic %q cannot have %d partitions: the range is 1 to %d", t.name, partitions, maxLanes)
	}
	err := t.visit(ctx, func(c *kafkawire.Client) error {
		return c.Insist(kafka.Error.Temporary, func() error {
			found, err := t.ensure(c, partitions)
			if err == nil {
				err = t.checkKnown(c, partitions)
			}
			if err == nil {
				err = t.checkSettings(c)
			}
			if err == nil {
				starts, err = t.ends(c, found)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return starts, nil
}

// notYet says that a broker has yet to hear of a change.
func (t *topic) notYet() error {
	return &kafkawire.TopicError{Topic: t.name, Code: kafka.LeaderNotAvailable}
}

// ensure gives the first n partitions, or else asks for them. Other copies may be doing the same.
func (t *topic) ensure(c *kafkawire.Client, n int) ([]kafkawire.Partition, error) {
	found, err := c.Partitions(t.name)
	if len(found) >= n {
		return found[:n], nil
	} else if err != nil && !errors.Is(err, kafkawire.ErrNoTopic) {
		return nil, err
	}
	conn, err := c.Controller(t.name)
	if err != nil {
		return nil, err
	}
	if found == nil {
		err = conn.CreateTopic(t.name, n, t.group.cfg.Replicas, topicSettings())
	} else if err = conn.GrowTopic(t.name, n); errors.Is(err, kafka.InvalidPartitionNumber) {
		err = nil
	}
	if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return nil, err
	}
	return nil, t.notYet()
}

// checkKnown asks every broker, because a reader would take a topic that one lacks for a deleted one. A broker that is
// down catches up before it serves again.
func (t *topic) checkKnown(c *kafkawire.Client, n int) error {
	for _, addr := range c.Brokers() {
		conn, err := c.Broker(addr)
		if err != nil {
			continue
		}
		m, err := conn.Metadata([]string{t.name})
		if err != nil {
			return err
		}
		if len(m.Topics) != 1 || len(m.Topics[0].Partitions) < n {
			return t.notYet()
		}
	}
	return nil
}

// checkSettings refuses a topic that was made or changed by hand so that it would lose or refuse messages.
func (t *topic) checkSettings(c *kafkawire.Client) error {
	settings, err := c.Settings(t.name)
	if err != nil {
		return err
	}
	want := topicSettings()
	var mistakes []error
	for _, name := range []string{"cleanup.policy", "retention.ms", "retention.bytes", "max.message.bytes"} {
		got, known := settings[name]
		if n, _ := strconv.Atoi(got); known && got != want[name] && (name != "max.message.bytes" || n < maxBatch) {
			mistakes = append(mistakes, fmt.Errorf("the group's topic %q has %s=%s, and could lose or refuse messages: set it to %s", t.name, name, got, want[name]))
		}
	}
	return errors.Join(mistakes...)
}

// ends gives each partition's high watermark.
func (t *topic) ends(c *kafkawire.Client, partitions []kafkawire.Partition) ([]spouts.Positions, error) {
	ends := make([]spouts.Positions, len(partitions))
	for first, p := range partitions {
		if ends[first] != nil {
			continue
		}
		conn, err := c.Leader(p)
		if err != nil {
			return nil, err
		}
		led := slices.DeleteFunc(slices.Clone(partitions), func(other kafkawire.Partition) bool { return other.Leader != p.Leader })
		offsets, err := conn.Offsets(kafkawire.HighWatermark, led...)
		if err != nil {
			return nil, err
		}
		for i, p := range led {
			ends[p.Index] = spouts.Positions{t.key(int(p.Index)): position{offsets[i], p.TopicID.String()}.encode()}
		}
	}
	return ends, nil
}
