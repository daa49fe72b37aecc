package compat

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The fixtures hold checksums of this input, and what was counted from it. It must never change.
const (
	partitions = 2
	// A part of the input has this many events, which span two minutes.
	partSize = 24
	// A fixture has committed two parts and written some of a third. The fourth comes later.
	committedParts, allParts = 2, 4
)

// An event is a record. A user has five in a row, and then none for most of a minute.
type event struct {
	ID    string
	User  string
	Cents int64
	At    time.Time
	n     int
}

func eventNumber(n int) event {
	users := []string{"ann", `b:o\b`, "zoë"}
	return event{fmt.Sprint("e", n), users[n/5%3], int64(n*n%97 + 1), time.Unix(1_600_000_020+5*int64(n), 0).UTC(), n}
}

// eventsOf gives a part's events. The first is a copy of one in the part before.
func eventsOf(part int) (events []event) {
	if part > 0 {
		events = append(events, eventNumber(part*partSize-1))
	}
	for n := range partSize {
		events = append(events, eventNumber(part*partSize+n))
	}
	return events
}

func badRecord(part int) string { return fmt.Sprintf("{\xff%d", part) }

func recordsOf(part int, topic string) (records []*kgo.Record) {
	add := func(partition int, value []byte) {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: value, Timestamp: time.Unix(1_700_000_000, 0)})
	}
	add(0, []byte(badRecord(part)))
	for _, e := range eventsOf(part) {
		add(e.n%partitions, fmt.Appendf(nil, `{"id":%q,"user":%q,"cents":%d,"price":0.%02[3]d,"at":%q}`, e.ID, e.User, e.Cents, e.At.Format(time.RFC3339)))
	}
	return records
}
