package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

const batchRecords = 500

// A producer deals records to a topic's partitions in turn. It encodes them itself, at a fraction of a kafka.Writer's
// cost, and waits for no reply: only the topic's size tells whether all have arrived.
type producer struct {
	workload
	broker  *kafka.Client
	batches []batch // by partition
	dealt   int
	err     error
}

func (p *producer) add(ctx context.Context, value []byte) {
	p.batches[p.dealt%len(p.batches)].add(value)
	if p.dealt++; p.dealt%(batchRecords*len(p.batches)) == 0 {
		p.flush(ctx)
	}
}

func (p *producer) flush(ctx context.Context) {
	topic := rawproduce.RequestTopic{Topic: p.topic()}
	for i := range p.batches {
		if p.batches[i].count == 0 {
			continue
		}
		data, err := p.batches[i].seal(p.codec)
		p.err = errors.Join(p.err, err)
		topic.Partitions = append(topic.Partitions, rawproduce.RequestPartition{
			Partition: int32(i), RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(data)},
		})
	}
	if p.err == nil && topic.Partitions != nil {
		_, p.err = p.broker.Transport.RoundTrip(ctx, p.broker.Addr, &rawproduce.Request{Topics: []rawproduce.RequestTopic{topic}})
	}
}

// A batch is records with no key and one timestamp, in Kafka's format 2.
type batch struct {
	count                 int
	head, records, sealed []byte
}

func (b *batch) add(value []byte) {
	b.head = binary.AppendVarint(append(b.head[:0], 0, 0), int64(b.count)) // attributes, time, offset
	b.head = binary.AppendVarint(append(b.head, 1), int64(len(value)))     // no key
	b.records = binary.AppendVarint(b.records, int64(len(b.head)+len(value)+1))
	b.records = append(append(append(b.records, b.head...), value...), 0) // no headers
	b.count++
}

// seal gives the batch after its length, and empties it.
func (b *batch) seal(codec kafka.Compression) (_ []byte, err error) {
	const batchAt, lengthAt, epochAt, crcAt, attributesAt = 4, 12, 16, 21, 25
	be, now := binary.BigEndian, uint64(time.Now().UnixMilli())
	data := append(b.sealed[:0], make([]byte, epochAt)...) //nolint:gocritic // It is stored below.
	data = append(data, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0, 0, byte(codec))
	data = be.AppendUint64(be.AppendUint64(be.AppendUint32(data, uint32(b.count-1)), now), now)
	data = append(data, bytes.Repeat([]byte{0xff}, 14)...) // no producer id, epoch or sequence
	out := bytes.NewBuffer(be.AppendUint32(data, uint32(b.count)))
	if codec == 0 {
		out.Write(b.records)
	} else {
		packer := codec.Codec().NewWriter(out)
		_, err = packer.Write(b.records)
		err = errors.Join(err, packer.Close())
	}
	data = out.Bytes()
	be.PutUint32(data, uint32(len(data)-batchAt))
	be.PutUint32(data[lengthAt:], uint32(len(data)-epochAt))
	be.PutUint32(data[crcAt:], crc32.Checksum(data[attributesAt:], crc32.MakeTable(crc32.Castagnoli)))
	b.count, b.records, b.sealed = 0, b.records[:0], data
	return data, err
}
