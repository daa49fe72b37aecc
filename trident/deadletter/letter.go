package deadletter

import (
	"bytes"
	"unicode/utf8"
)

// A Letter is a record that was bad or late.
type Letter struct {
	// Number counts a state's letters from 1, in the order of their batches.
	Number int64
	// Stream is the name of the stream that the record came from.
	Stream string
	// Place is where it lay in its source, such as "orders.json:12", or "dead letter 7" if it had been fed back.
	Place string
	// Record has the very bytes of [trident.DeadRecord]. It is nil for a tombstone.
	Record []byte
	// Error names the operator and the cause.
	Error string
	// Late says that the record was late, and not bad.
	Late bool
}

// newestKey is no letter's number. Its entry has only the number of the newest, so that a reader needs no scan to tell
// the end from a letter that has expired.
const newestKey int64 = 0

// An entry is a letter as it is stored. A record that JSON can hold stays text, for those who read it with redis-cli.
type entry struct {
	Number int64   `json:"number"`
	Stream string  `json:"stream,omitempty"`
	Place  string  `json:"place,omitempty"`
	Text   *string `json:"record,omitempty"`
	Bytes  []byte  `json:"record_base64,omitempty"`
	Error  string  `json:"error,omitempty"`
	Late   bool    `json:"late,omitempty"`
}

func (e *entry) setRecord(record []byte) {
	if utf8.Valid(record) {
		e.Text = new(string(record))
	} else {
		e.Bytes = bytes.Clone(record)
	}
}

func (e entry) letter() Letter {
	l := Letter{Number: e.Number, Stream: e.Stream, Place: e.Place, Record: e.Bytes, Error: e.Error, Late: e.Late}
	if e.Text != nil {
		l.Record = []byte(*e.Text)
	}
	return l
}
