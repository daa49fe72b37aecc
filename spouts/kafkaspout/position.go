package kafkaspout

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

type partition struct {
	topic string
	index int32
}

func partitionOf(p kafkawire.Partition) partition { return partition{p.Topic, p.Index} }

// name is the partition's key among the positions. No topic has a slash in its name.
func (p partition) name() string { return p.topic + "/" + strconv.Itoa(int(p.index)) }

func (p partition) String() string { return fmt.Sprintf("topic %q partition %d", p.topic, p.index) }

func parsePartition(name string) (partition, error) {
	topic, number, _ := strings.Cut(name, "/")
	index, _ := strconv.ParseUint(number, 10, 31)
	p := partition{topic, int32(index)}
	if p.name() != name {
		return p, fmt.Errorf("a position is stored for %q, which is not topic/partition: the stream had another spout, so give it a new name", name)
	}
	return p, nil
}

// A position is how far a partition has been read, with what it takes to tell that the log is still the same one.
// Only the offset is required.
type position struct {
	// Offset is the next to read.
	Offset  int64  `json:"offset"`
	TopicID string `json:"topic_id,omitempty"`
	// Partitions is how many the topic had when the stream first saw it. Any other is owed from offset 0.
	Partitions int `json:"partitions,omitempty"`
	// Epoch and CRC are the fingerprint of the record batch that holds the offset before. There is no CRC once
	// compaction has rewritten the batch, because each replica does that in its own time.
	Epoch *int32  `json:"epoch,omitempty"`
	CRC   *uint32 `json:"crc,omitempty"`
	// Records is a transactional spout's running count of records, by which a replay knows that it is whole.
	Records int64 `json:"records,omitempty"`
}

func parsePosition(p partition, stored json.RawMessage) (position, error) {
	at := position{Offset: -1}
	err := json.Unmarshal(stored, &at)
	if err == nil && at.Offset < 0 {
		err = errors.New("it needs an offset of 0 or more")
	}
	if err != nil {
		return at, fmt.Errorf(`%v: the stored position %s is not like {"offset":117}: %w`, p, stored, err)
	}
	return at, nil
}

func (p position) encode() json.RawMessage {
	stored, _ := json.Marshal(p) // Numbers and a string cannot fail.
	return stored
}

// moved is the position at an offset whose predecessor lies in b.
func (p position) moved(offset int64, b kafkawire.Batch) position {
	p.Offset, p.Epoch, p.CRC = offset, new(b.Epoch()), nil
	if b.Pristine() {
		p.CRC = new(b.CRC())
	}
	return p
}

// jumped is the position at an offset about whose predecessor nothing is known.
func (p position) jumped(offset int64) position {
	p.Offset, p.Epoch, p.CRC = offset, nil, nil
	return p
}

func (p position) fingerprinted() bool { return p.Epoch != nil && p.Offset > 0 }

// contradicts reports whether b stands where the position's batch stood, and is another. Compaction may have thinned
// or removed that batch, but never changes its epoch.
func (p position) contradicts(b kafkawire.Batch) bool {
	if !p.fingerprinted() || p.Offset <= b.First() || p.Offset > b.End() {
		return false
	}
	return *p.Epoch != b.Epoch() || p.CRC != nil && b.Pristine() && *p.CRC != b.CRC()
}

// otherTopic reports whether the position belongs to another topic than the one with this id.
func (p position) otherTopic(id string) bool { return p.TopicID != "" && id != "" && p.TopicID != id }
