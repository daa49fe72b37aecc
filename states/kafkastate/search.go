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

// A search looks for a lane's last committed record. It reads uncommitted and follows the markers itself: a reader of
// committed records would have to wait for every other job's open transaction, a dead job's too.
type search struct {
	conn    *kafkawire.Conn
	read    kafkawire.Read
	lane    string
	end     int64 // the high watermark
	buffer  []byte
	decoder kafkawire.Decoder

	undecided map[int64]*logRecord // by producer
	found     *logRecord
}

// latestRecord searches back from the end in windows that grow, so its cost follows what has been written since the
// record, not before. It gives nil if the lane has none.
func latestRecord(conn *kafkawire.Conn, log kafkawire.Partition, lane string) (*logRecord, error) {
	first, err := conn.Offsets(kafkawire.Earliest, log)
	if err != nil {
		return nil, err
	}
	end, err := conn.Offsets(kafkawire.HighWatermark, log)
	if err != nil {
		return nil, err
	}
	s := search{conn: conn, read: kafkawire.Read{Partition: log}, lane: lane, end: end[0], decoder: kafkawire.Decoder{Limit: maxBatchBytes}}
	if s.end == first[0] {
		// Otherwise a user who may not read would learn of it only at the job's first restart.
		s.read.Offset = s.end
		return nil, s.fetch()
	}
	for to, size := s.end, int64(firstWindow); to > first[0] && s.found == nil; size *= 4 {
		from := max(to-size, first[0])
		if err := s.scan(from, to); err != nil {
			return nil, err
		}
		to = from
	}
	return s.found, nil
}

// scan reads a window, and beyond it for as long as one of its records awaits a marker.
func (s *search) scan(from, to int64) error {
	s.undecided, s.read.Offset = map[int64]*logRecord{}, from
	more := func() bool { return s.read.Offset < to || len(s.undecided) > 0 && s.read.Offset < s.end }
	for more() {
		if err := s.fetch(); err != nil {
			return err
		}
		before := s.read.Offset
		err := s.read.Scan(func(b kafkawire.Batch, hasRecords bool) (bool, error) {
			s.read.Offset = max(s.read.Offset, b.End())
			err := s.visit(b, hasRecords)
			return more(), err
		})
		if err != nil {
			return err
		}
		if s.read.Answered && s.read.Offset == before {
			return kafka.OffsetNotAvailable
		}
	}
	return nil
}

func (s *search) fetch() error {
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

func (s *search) visit(b kafkawire.Batch, hasRecords bool) error {
	producer, transactional := b.Transaction()
	if commits, ok := b.Marker(); ok {
		if commits {
			s.accept(s.undecided[producer])
		}
		delete(s.undecided, producer)
	}
	if !hasRecords {
		return nil
	}
	defer s.decoder.Reset()
	records, err := s.decoder.Open(b)
	if err != nil {
		return err
	}
	for records.Next() {
		if string(records.Key) != s.lane {
			continue
		}
		r := &logRecord{records.Offset, bytes.Clone(records.Value), records.AppendHeaders(nil, func(key []byte) string { return string(key) })}
		for i, h := range r.headers {
			r.headers[i].Value = bytes.Clone(h.Value)
		}
		if transactional {
			s.undecided[producer] = r
		} else {
			s.accept(r)
		}
	}
	return records.Err()
}

func (s *search) accept(r *logRecord) {
	if r != nil && (s.found == nil || r.offset > s.found.offset) {
		s.found = r
	}
}
