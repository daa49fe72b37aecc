package kafkawire

import (
	"encoding/binary"

	"github.com/segmentio/kafka-go"
)

// Records walks the records of one batch. The slices point into the batch or into its [Decoder], and are nil for null.
type Records struct {
	Offset int64
	// Timestamp is in Unix milliseconds, or -1 if the record has none.
	Timestamp  int64
	Key, Value []byte

	batch            Batch
	rest, headers    []byte
	left             int
	first, end, base int64
	appendTime       bool
	damaged          bool
}

func (b Batch) records(data []byte) Records {
	r := Records{batch: b, rest: data, left: b.Count(), Offset: b.First() - 1, first: b.First(), end: b.End(), base: b.int64(atBaseTimestamp)}
	if b.flags()&appendTimeBit != 0 {
		r.appendTime, r.Timestamp = true, b.int64(atMaxTimestamp)
	}
	return r
}

// Next moves to the next record. When it returns false, see Err.
//
// It reads, without a call, a sound record whose numbers take two bytes at most, as nearly all do.
func (r *Records) Next() bool {
	rest := r.rest
	if r.left == 0 || len(rest) < 16 {
		return r.nextOfAnyShape()
	}
	size, at := short(rest, 0)
	end := at + size>>1
	elapsed, at := short(rest, at+1) // after a byte of unused attributes
	delta, at := short(rest, at)
	keySize, keyAt := short(rest, at)
	keyEnd := keyAt + keySize>>1
	if keyEnd+2 > end || end > len(rest) {
		return r.nextOfAnyShape()
	}
	valueSize, valueAt := short(rest, keyEnd)
	valueEnd := valueAt + valueSize>>1
	offset := r.first + int64(delta>>1)
	// An odd number is negative. Among those, only a null key and an earlier time are common.
	if (size|elapsed|delta|keySize|valueSize)>>14|(size|delta|valueSize)&1 != 0 || keySize&1 != 0 && keySize != 1 ||
		valueEnd > end || offset <= r.Offset || offset >= r.end {
		return r.nextOfAnyShape()
	}
	if r.Key = nil; keySize != 1 {
		r.Key = rest[keyAt:keyEnd:keyEnd]
	}
	r.Offset, r.Value, r.headers, r.rest = offset, rest[valueAt:valueEnd:valueEnd], rest[valueEnd:end:end], rest[end:]
	if !r.appendTime {
		r.Timestamp = r.base + int64(elapsed>>1^-(elapsed&1))
	}
	r.left--
	return true
}

// short reads a varint of one or two bytes, and leaves its sign in the lowest bit. For a longer one it sets bit 14.
func short(data []byte, at int) (zigzag, end int) {
	if zigzag = int(data[at]); zigzag < 0x80 {
		return zigzag, at + 1
	}
	return zigzag&0x7f | int(data[at+1])<<7, at + 2
}

func (r *Records) nextOfAnyShape() bool {
	if r.left == 0 {
		r.damaged = r.damaged || len(r.rest) > 0
		return false
	}
	record, at := field(r.rest, 0)
	if at < 0 {
		return r.fail()
	}
	r.rest = r.rest[at:]
	elapsed, at := varint(record, 1) // after a byte of unused attributes
	delta, at := varint(record, at)
	r.Key, at = field(record, at)
	r.Value, at = field(record, at)
	offset := r.first + delta
	if at < 0 || offset <= r.Offset || offset >= r.end {
		return r.fail()
	}
	r.Offset, r.headers = offset, record[at:]
	if !r.appendTime {
		r.Timestamp = r.base + elapsed
	}
	r.left--
	return true
}

// AppendHeaders appends the record's headers. Each key is made by text from bytes that belong to the batch.
func (r *Records) AppendHeaders(dst []kafka.Header, text func([]byte) string) []kafka.Header {
	n, at := varint(r.headers, 0)
	for ; n > 0 && at >= 0; n-- {
		var key, value []byte
		key, at = field(r.headers, at)
		value, at = field(r.headers, at)
		dst = append(dst, kafka.Header{Key: text(key), Value: value})
	}
	if at != len(r.headers) {
		r.fail()
	}
	return dst
}

func (r *Records) fail() bool {
	r.left, r.damaged = 0, true
	return false
}

// Err says whether the records that were walked were malformed.
func (r *Records) Err() error {
	if r.damaged {
		return r.batch.corrupt("a record is malformed")
	}
	return nil
}

// varint reads a number and says where it ends. It gives -1 for that if it cannot, or was given -1.
func varint(data []byte, at int) (value int64, end int) {
	if uint(at) >= uint(len(data)) {
		return 0, -1
	}
	if b := data[at]; b < 0x80 {
		return int64(b>>1) ^ -int64(b&1), at + 1
	} else if at+1 < len(data) && data[at+1] < 0x80 {
		return (int64(b&0x7f)>>1 | int64(data[at+1])<<6) ^ -int64(b&1), at + 2
	}
	value, n := binary.Varint(data[at:])
	if n <= 0 {
		return 0, -1
	}
	return value, at + n
}

// field reads a length and that many bytes, in the manner of varint.
func field(data []byte, at int) (value []byte, end int) {
	size, at := varint(data, at)
	if size == -1 {
		return nil, at
	}
	if at < 0 || uint64(size) > uint64(len(data)-at) {
		return nil, -1
	}
	end = at + int(size)
	return data[at:end:end], end
}
