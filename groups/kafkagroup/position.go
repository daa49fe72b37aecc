package kafkagroup

import (
	"encoding/json"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// A position has the parts of the Kafka spout's that matter here.
type position struct {
	Offset  int64  `json:"offset"`
	TopicID string `json:"topic_id,omitempty"`
}

// decodePosition gives the start for one that is missing or malformed. The spout refuses the second.
func decodePosition(stored json.RawMessage) (at position) {
	if json.Unmarshal(stored, &at) != nil {
		return position{}
	}
	return at
}

func (p position) encode() json.RawMessage {
	stored, _ := json.Marshal(p) // A number and a string cannot fail.
	return stored
}

// in reports whether the position is not from an earlier topic of the same name.
func (p position) in(partition kafkawire.Partition) bool {
	return p.TopicID == "" || p.TopicID == partition.TopicID.String()
}
