package kafkastate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

const (
	firstWindow   = 16 // offsets
	fetchBytes    = 1 << 20
	maxBatchBytes = 64 << 20
)

// A search reads the log topic. It reads uncommitted and follows the markers itself: a reader of committed records
// would have to wait for every other job's open transaction, a dead job's too.
type search struct {
	conn    *kafkawire.Conn
	read    kafkawire.Read
	buffer  []byte
	decoder kafkawire.Decoder
}

func newSearch(conn *kafkawire.Conn, log kafkawire.Partition) *search {
	return &search{conn: conn, read: kafkawire.Read{Partition: log}, decoder: kafkawire.Decoder{Limit: maxBatchBytes}}
}

// scan reads a window. It passes over the lanes that are known to have a later record.
func (s *search) scan(from, to int64, later map[string]*logRecord) (*stretch, error) {
	found := newStretch(from, to)
	for at := from; at < to; {
		if err := s.fetch(at); err != nil {
			return nil, err
		}
		before := at
		err := s.read.Scan(func(b kafkawire.Batch, hasRecords bool) (bool, error) {
			if b.End() <= at {
				return true, nil
			}
			if at = b.End(); at > to {
				return false, nil
			}
			producer, _ := b.Transaction()
			if commits, ok := b.Marker(); ok {
				found.mark(producer, commits)
			}
			if !hasRecords {
				return true, nil
			}
			return true, s.note(found, b, later)
		})
		if err != nil {
			return nil, err
		}
		if s.read.Answered && at == before {
			return nil, kafka.OffsetNotAvailable
		}
	}
	return found, nil
}

func (s *search) fetch(offset int64) error {
	s.read.Offset = offset
	err := s.conn.Fetch(kafkawire.Fetch{
		Reads: []*kafkawire.Read{&s.read}, MaxBytes: fetchBytes, MaxPartitionBytes: fetchBytes, Uncommitted: true, Buffer: s.grow,
	})
	return cmp.Or(err, s.read.Err)
}

func (s *search) grow(size int) ([]byte, error) {
	if size > maxBatchBytes {
		return nil, kafkawire.ErrTooLarge
	}
	s.buffer = slices.Grow(s.buffer[:0], size)[:size]
	return s.buffer, nil
}

func (s *search) note(found *stretch, b kafkawire.Batch, later map[string]*logRecord) error {
	defer s.decoder.Reset()
	records, err := s.decoder.Open(b)
	if err != nil {
		return err
	}
	for records.Next() {
		if later[string(records.Key)] != nil {
			continue
		}
		headers := records.AppendHeaders(nil, func(key []byte) string { return string(key) })
		for i, h := range headers {
			headers[i].Value = bytes.Clone(h.Value)
		}
		r := &logRecord{string(records.Key), records.Offset, bytes.Clone(records.Value), headers}
		if producer, transactional := b.Transaction(); transactional {
			found.undecided[producer] = append(found.undecided[producer], r)
		} else {
			found.accept(r)
		}
	}
	return records.Err()
}
