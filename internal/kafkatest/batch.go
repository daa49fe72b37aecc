package kafkatest

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Batch describes a record batch as a broker stores it.
type Batch struct {
	First      int64
	Epoch      int32
	Attributes int16
	Producer   int64
	Timestamp  int64
	Records    []kmsg.Record
	// Span is the number of offsets. If it is 0, the records get consecutive ones.
	Span int32
	// Compress, if not nil, must fit the codec in Attributes.
	Compress func([]byte) []byte
}

// Values makes a record of each value.
func Values(values ...string) []kmsg.Record {
	records := make([]kmsg.Record, len(values))
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	return records
}

// Bytes encodes the batch.
func (b Batch) Bytes() []byte {
	var records []byte
	for i, record := range b.Records {
		if b.Span == 0 {
			record.OffsetDelta = int32(i)
		}
		body := record.AppendTo(nil)[1:] // without its length, which is still 0
		records = append(binary.AppendVarint(records, int64(len(body))), body...)
	}
	if b.Compress != nil {
		records = b.Compress(records)
	}
	return Seal((&kmsg.RecordBatch{
		FirstOffset: b.First, PartitionLeaderEpoch: b.Epoch, Magic: 2, Attributes: b.Attributes,
		LastOffsetDelta: max(b.Span, int32(len(b.Records))) - 1, FirstTimestamp: b.Timestamp, MaxTimestamp: b.Timestamp,
		ProducerID: b.Producer, NumRecords: int32(len(b.Records)), Records: records,
	}).AppendTo(nil))
}

// Seal sets the length and the checksum of a batch to fit its bytes.
func Seal(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}
