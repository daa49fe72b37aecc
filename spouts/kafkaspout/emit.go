package kafkaspout

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// work is a piece's records: those of the batches from offset first up to end.
type work struct {
	partition
	batches    []kafkawire.Batch
	first, end int64
}

// A chunk gathers records until there are enough to flush.
type chunk struct {
	partition
	decoder kafkawire.Decoder
	out     *spouts.Emitter
	columns [parts]*tuple.Column
	place   func(row int) string

	rows           int
	offsets, times [spouts.ChunkRows]int64
	keys, values   [spouts.ChunkRows][]byte
	headers        []kafka.Header
	headerEnds     [spouts.ChunkRows]int
}

func (s *spout) emit(ctx context.Context, w work, out *spouts.Emitter) error {
	c := s.chunks.Get().(*chunk)
	defer s.chunks.Put(c)
	defer c.forget()
	c.partition, c.out = w.partition, out
	if c.place == nil {
		c.place = func(row int) string { return fmt.Sprintf("%v offset %d", c.partition, c.offsets[row]) }
	}
	for i, field := range s.fields {
		c.columns[field.part] = out.Columns[i]
	}
	for _, b := range w.batches {
		if c.decoder.Held() >= pieceBytes {
			if err := c.flush(ctx); err != nil {
				return err
			}
			c.decoder.Reset()
		}
		if err := c.walk(ctx, b, w.first, w.end); err != nil {
			return err
		}
	}
	return c.flush(ctx)
}

// forget drops what would keep a buffer alive from the pool of chunks.
func (c *chunk) forget() {
	c.decoder.Reset()
	clear(c.keys[:])
	clear(c.values[:])
	clear(c.headers[:cap(c.headers)])
	c.out, c.columns, c.rows, c.headers = nil, [parts]*tuple.Column{}, 0, c.headers[:0]
}

func (c *chunk) walk(ctx context.Context, b kafkawire.Batch, first, end int64) error {
	records, err := c.decoder.Open(b)
	if err != nil {
		return advise(fmt.Errorf("%v: %w", c.partition, err))
	}
	keys, headers := c.columns[keyPart] != nil, c.columns[headersPart] != nil
	for records.Next() && records.Offset < end {
		if records.Offset < first {
			continue
		}
		row := c.rows
		c.offsets[row], c.times[row], c.values[row] = records.Offset, records.Timestamp, records.Value
		if keys {
			c.keys[row] = records.Key
		}
		if headers {
			if c.headers = records.AppendHeaders(c.headers, borrow); records.Err() != nil {
				break
			}
			c.headerEnds[row] = len(c.headers)
		}
		if c.rows++; c.rows == spouts.ChunkRows {
			if err := c.flush(ctx); err != nil {
				return err
			}
		}
	}
	if err := records.Err(); err != nil {
		return fmt.Errorf("%v: %w", c.partition, err)
	}
	return nil
}

func (c *chunk) flush(ctx context.Context) error {
	n := c.rows
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	for p, column := range c.columns {
		if column == nil {
			continue
		}
		switch part(p) {
		case valuePart:
			putBytes(column, c.values[:n])
		case keyPart:
			putBytes(column, c.keys[:n])
		case headersPart:
			putHeaders(column, c.headers, c.headerEnds[:n])
		case timestampPart:
			putTimes(column, c.times[:n])
		case topicPart:
			repeat(column, c.topic, n)
		case partitionPart:
			repeat(column, int(c.index), n)
		case offsetPart:
			copy(tuple.Extend[int64](column, n), c.offsets[:n])
		}
	}
	c.rows, c.headers = 0, c.headers[:0]
	return c.out.Flush(n, c.place)
}

func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func putBytes(column *tuple.Column, values [][]byte) {
	if column.Type().Kind() == reflect.String {
		rows := tuple.Extend[string](column, len(values))
		for row, value := range values {
			rows[row] = borrow(value)
		}
	} else {
		copy(tuple.Extend[[]byte](column, len(values)), values)
	}
	for row, value := range values {
		if value == nil {
			column.SetNull(row)
		}
	}
}

// putHeaders copies all of a chunk's headers with two allocations.
func putHeaders(column *tuple.Column, borrowed []kafka.Header, ends []int) {
	size := 0
	for _, h := range borrowed {
		size += len(h.Key) + len(h.Value)
	}
	owned, arena := make([]kafka.Header, len(borrowed)), make([]byte, 0, size)
	for i, h := range borrowed {
		start := len(arena)
		arena = append(append(arena, h.Key...), h.Value...)
		if owned[i].Key = borrow(arena[start : start+len(h.Key)]); h.Value != nil {
			owned[i].Value = slices.Clip(arena[start+len(h.Key):])
		}
	}
	rows, start := tuple.Extend[[]kafka.Header](column, len(ends)), 0
	for row, end := range ends {
		if rows[row] = nil; end > start {
			rows[row] = owned[start:end:end]
		}
		start = end
	}
}

func putTimes(column *tuple.Column, millis []int64) {
	rows := tuple.Extend[time.Time](column, len(millis))
	for row, ms := range millis {
		if rows[row] = time.UnixMilli(ms).UTC(); ms == -1 {
			column.SetNull(row)
		}
	}
}

func repeat[T any](column *tuple.Column, value T, n int) {
	rows := tuple.Extend[T](column, n)
	for row := range rows {
		rows[row] = value
	}
}
