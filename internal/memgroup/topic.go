package memgroup

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

type partition struct {
	first    int // the offset of messages[0]
	messages [][]byte
	acks     []ack
	bytes    int // ever published
}

type ack struct {
	offset int
	due    time.Time
}

func (p *partition) end() int { return p.first + len(p.messages) }

func (p *partition) trim() {
	for ; len(p.acks) > 0 && !p.acks[0].due.After(time.Now()); p.acks = p.acks[1:] {
		n := min(max(p.acks[0].offset-p.first, 0), len(p.messages))
		p.first, p.messages = p.first+n, p.messages[n:]
	}
}

// Traffic is what a topic has carried, and the number of messages that it still holds.
type Traffic struct{ Partitions, Messages, Bytes, Held int }

// Topics describes each by its full name: the group's, a dot and its own.
func (c *Cluster) Topics() map[string]Traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	topics := map[string]Traffic{}
	for name, partitions := range c.topics {
		t := Traffic{Partitions: len(partitions)}
		for _, p := range partitions {
			p.trim()
			t.Messages, t.Bytes, t.Held = t.Messages+p.end(), t.Bytes+p.bytes, t.Held+len(p.messages)
		}
		topics[name] = t
	}
	return topics
}

type topic struct {
	copy *Copy
	name string
}

func (t topic) key(partition int) string { return fmt.Sprint(t.name, "/", partition) }

func (t topic) partition(index int) (*partition, error) {
	partitions := t.copy.cluster.topics[t.name]
	if index < 0 || index >= len(partitions) {
		return nil, fmt.Errorf("topic %q has no partition %d: it has %d", t.name, index, len(partitions))
	}
	partitions[index].trim()
	return partitions[index], nil
}

type position struct {
	Offset int `json:"offset"`
}

func encode(offset int) json.RawMessage { return fmt.Appendf(nil, `{"offset":%d}`, offset) }

func (t topic) Create(ctx context.Context, partitions int) ([]spouts.Positions, error) {
	if partitions < 1 {
		return nil, fmt.Errorf("topic %q cannot have %d partitions", t.name, partitions)
	}
	starts, c := make([]spouts.Positions, partitions), t.copy.cluster
	err := t.copy.call(ctx, Call{Create, t.name}, func() error {
		for len(c.topics[t.name]) < partitions {
			set(&c.topics, t.name, append(c.topics[t.name], new(partition)))
		}
		for i := range starts {
			starts[i] = spouts.Positions{t.key(i): encode(c.topics[t.name][i].end())}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return starts, nil
}

func (t topic) Send(ctx context.Context, opened states.Session, index int, message []byte) error {
	s, err := t.copy.own(opened)
	if err != nil {
		return err
	}
	if len(message) > groups.MaxMessage {
		return fmt.Errorf("a message for topic %q has %d bytes, and the limit is %d", t.name, len(message), groups.MaxMessage)
	}
	var p *partition
	err = t.copy.call(ctx, Call{Send, t.name}, func() (err error) {
		p, err = t.partition(index)
		return err
	})
	if err != nil {
		s.sound = false
		return err
	}
	message = append([]byte{}, message...)
	s.staged = append(s.staged, func() { p.messages, p.bytes = append(p.messages, message), p.bytes+len(message) })
	return nil
}

func (t topic) Receive(partition int, drain bool) spouts.Spout { return receiver{t, partition, drain} }
