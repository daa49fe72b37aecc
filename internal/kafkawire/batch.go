package kafkawire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
)

// ErrCorrupt says that a record batch is damaged.
var ErrCorrupt = errors.New("corrupt record batch")

// Where the fields of a batch's header start.
const (
	atLength        = 8
	atEpoch         = 12
	atMagic         = 16
	atCRC           = 17
	atAttributes    = 21
	atLastDelta     = 23
	atBaseTimestamp = 27
	atMaxTimestamp  = 35
	atProducer      = 43
	atProducerEpoch = 51
	atSequence      = 53
	atCount         = 57
	headerSize      = 61
)

// The bits of a batch's attributes.
const (
	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

// A Batch is the bytes of one record batch, with a sound header. Its checksum has yet to be checked.
type Batch []byte

// cutBatch takes the first batch off data. It gives nil if data holds only the start of one.
func cutBatch(data []byte) (Batch, error) {
	if len(data) <= atMagic {
		return nil, nil
	}
	b := Batch(data)
	if magic := b[atMagic]; magic < 2 {
		return nil, fmt.Errorf("offset %d is in message format %d, from before Kafka 0.11: start after it, or copy it to a new topic", b.First(), magic)
	}
	size := atEpoch + int64(b.int32(atLength))
	if b[atMagic] > 2 || size < headerSize {
		return nil, b.corrupt("its format or length is impossible")
	}
	if size > int64(len(b)) {
		return nil, nil
	}
	span := int64(b.int32(atLastDelta)) + 1
	if b.First() < 0 || span < 1 || b.First() > math.MaxInt64-span || b.Count() < 0 || int64(b.Count()) > span {
		return nil, b.corrupt("its offsets and its count of records disagree")
	}
	return b[:size:size], nil
}

func (b Batch) int32(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b Batch) flags() byte        { return b[atAttributes+1] }

// First is the batch's first offset. Compaction may have removed the record there.
func (b Batch) First() int64 { return b.int64(0) }

// End is the offset after the batch's last. Compaction does not change it.
func (b Batch) End() int64 { return b.First() + int64(b.int32(atLastDelta)) + 1 }

// Count is the number of records.
func (b Batch) Count() int { return int(b.int32(atCount)) }

// Epoch is that of the leader that appended the batch. Compaction does not change it.
func (b Batch) Epoch() int32 { return b.int32(atEpoch) }

// CRC is the checksum that the batch claims.
func (b Batch) CRC() uint32 { return uint32(b.int32(atCRC)) }

// Compressed reports whether the records are compressed.
func (b Batch) Compressed() bool { return b.flags()&codecBits != 0 }

// Transaction gives the producer of a batch that is part of a transaction, or is the marker that ends one.
func (b Batch) Transaction() (producer int64, ok bool) {
	return b.int64(atProducer), b.flags()&transactionalBit != 0
}

func (b Batch) dense() bool { return int64(b.Count()) == b.End()-b.First() }

// Pristine reports that the batch is as it was appended. Compaction rewrites a batch only to drop records from it,
// or to note when its tombstones may go.
func (b Batch) Pristine() bool { return b.dense() && b.flags()&deleteHorizonBit == 0 }

// Check compares the batch with its checksum.
func (b Batch) Check() error {
	if crc32.Checksum(b[atAttributes:], crc32.MakeTable(crc32.Castagnoli)) != b.CRC() {
		return b.corrupt("its checksum is wrong")
	}
	return nil
}

func (b Batch) corrupt(why string) error {
	return fmt.Errorf("%w at offset %d: %s; if this repeats, the broker's log is damaged: move the leader to another replica",
		ErrCorrupt, b.First(), why)
}
