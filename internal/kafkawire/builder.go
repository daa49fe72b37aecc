package kafkawire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/segmentio/kafka-go"
)

// A Record is one to be written. A nil key or value is null.
type Record struct {
	Key, Value []byte
	Headers    []kafka.Header
	// Timestamp is in Unix milliseconds.
	Timestamp int64
}

// Size is that of a batch that holds only this record, uncompressed. A topic's limit applies to it.
func (r *Record) Size() int { return headerSize + framed(r.bodySize(0, 0)) }

func (r *Record) bodySize(elapsed int64, index int) int {
	n := 1 + varintSize(elapsed) + varintSize(int64(index)) + framed(len(r.Key)) + framed(len(r.Value)) + varintSize(int64(len(r.Headers)))
	for _, h := range r.Headers {
		n += framed(len(h.Key)) + framed(len(h.Value))
	}
	return n
}

// framed is the size of n bytes with their length. Null takes as much as empty does.
func framed(n int) int { return varintSize(int64(n)) + n }

func varintSize(v int64) int { return (bits.Len64(uint64(v<<1^v>>63)|1) + 6) / 7 }

// A Builder packs one partition's records into batches. Its zero value is empty.
type Builder struct {
	buf          []byte // the batches, end to end
	ends         []int  // of those that are closed
	start, count int    // of the open one
	base, latest int64  // its first and its highest timestamp
	packed       bytes.Buffer
}

// Reset empties the builder. It keeps its memory, unless the last use needed little of it.
func (b *Builder) Reset() {
	if cap(b.buf) > max(4*len(b.buf), 16<<10) {
		*b = Builder{}
	}
	b.buf, b.ends, b.start, b.count = b.buf[:0], b.ends[:0], 0, 0
}

// Empty reports whether the builder has no records.
func (b *Builder) Empty() bool { return len(b.buf) == 0 }

// Fits reports whether the open batch would stay within limit bytes with the record. An empty one takes any record.
func (b *Builder) Fits(r *Record, limit int) bool {
	return b.count == 0 || len(b.buf)-b.start+framed(r.bodySize(r.Timestamp-b.base, b.count)) <= limit
}

// Add copies a record into the open batch.
func (b *Builder) Add(r *Record) {
	if b.count == 0 {
		b.buf, b.base, b.latest = append(b.buf, make([]byte, headerSize)...), r.Timestamp, r.Timestamp
	}
	buf := binary.AppendVarint(b.buf, int64(r.bodySize(r.Timestamp-b.base, b.count)))
	buf = binary.AppendVarint(append(buf, 0), r.Timestamp-b.base)
	buf = binary.AppendVarint(buf, int64(b.count))
	buf = appendField(appendField(buf, r.Key), r.Value)
	buf = binary.AppendVarint(buf, int64(len(r.Headers)))
	for _, h := range r.Headers {
		buf = appendField(append(binary.AppendVarint(buf, int64(len(h.Key))), h.Key...), h.Value)
	}
	b.buf, b.count, b.latest = buf, b.count+1, max(b.latest, r.Timestamp)
}

func appendField(dst, value []byte) []byte {
	if value == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

// Cut closes the open batch, if there is one. It is compressed only if that shrinks it, so it never outgrows a limit.
func (b *Builder) Cut(codec kafka.Compression) error {
	if b.count == 0 {
		return nil
	}
	attributes := uint16(transactionalBit)
	if plain := b.buf[b.start+headerSize:]; codec != 0 {
		b.packed.Reset()
		w := codec.Codec().NewWriter(&b.packed)
		if _, err := w.Write(plain); err != nil {
			return err
		}
		if err := w.Close(); err != nil {
			return err
		}
		if b.packed.Len() < len(plain) {
			b.buf, attributes = append(b.buf[:b.start+headerSize], b.packed.Bytes()...), attributes|uint16(codec)
		}
	}
	batch := b.buf[b.start:]
	binary.BigEndian.PutUint32(batch[atLength:], uint32(len(batch)-atEpoch))
	binary.BigEndian.PutUint32(batch[atEpoch:], ^uint32(0))
	batch[atMagic] = 2
	binary.BigEndian.PutUint16(batch[atAttributes:], attributes)
	binary.BigEndian.PutUint32(batch[atLastDelta:], uint32(b.count-1))
	binary.BigEndian.PutUint64(batch[atBaseTimestamp:], uint64(b.base))
	binary.BigEndian.PutUint64(batch[atMaxTimestamp:], uint64(b.latest))
	binary.BigEndian.PutUint32(batch[atCount:], uint32(b.count))
	b.ends, b.start, b.count = append(b.ends, len(b.buf)), len(b.buf), 0
	return nil
}

// Batches gives the closed batches, each yet to be sealed. They are valid until the builder changes.
func (b *Builder) Batches() []Batch {
	batches, start := make([]Batch, len(b.ends)), 0
	for i, end := range b.ends {
		batches[i], start = b.buf[start:end], end
	}
	return batches
}

// Seal gives a batch its producer, its first sequence number and its checksum. It returns the next batch's number.
func (b Batch) Seal(p Producer, sequence int32) int32 {
	binary.BigEndian.PutUint64(b[atProducer:], uint64(p.ID))
	binary.BigEndian.PutUint16(b[atProducerEpoch:], uint16(p.Epoch))
	binary.BigEndian.PutUint32(b[atSequence:], uint32(sequence))
	binary.BigEndian.PutUint32(b[atCRC:], crc32.Checksum(b[atAttributes:], crc32.MakeTable(crc32.Castagnoli)))
	return int32((int64(sequence) + int64(b.Count())) % (1 << 31)) // Kafka's numbers wrap to 0.
}
