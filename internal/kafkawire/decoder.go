package kafkawire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go/compress"
)

// keptBytes is the most memory that a decoder holds on to between uses.
const keptBytes = 4 << 20

// A Decoder opens batches, for one goroutine at a time. It calls the codecs itself because kafka-go's wrappers
// allocate whatever size a snappy or zstd header claims.
type Decoder struct {
	// Limit is the most bytes that a batch's records may take once decompressed.
	Limit int

	plain  []byte
	packed bytes.Reader
	gzip   gzip.Reader
	// zstd refuses a window that is past the limit, and wide is for those.
	zstd, wide *zstd.Decoder
}

// Held is the number of decompressed bytes that the decoder holds.
func (d *Decoder) Held() int { return len(d.plain) }

// Reset lets the decoder overwrite the records that it has given so far.
func (d *Decoder) Reset() {
	d.packed.Reset(nil)
	if d.plain = d.plain[:0]; cap(d.plain) > keptBytes {
		d.plain = nil
	}
}

// Open checks a batch's checksum and decompresses it.
func (d *Decoder) Open(b Batch) (Records, error) {
	if err := b.Check(); err != nil {
		return Records{}, err
	}
	data := []byte(b[headerSize:])
	var err error
	if start := len(d.plain); b.Compressed() {
		err = d.decompress(compress.Compression(b.flags()&codecBits), data)
		data = d.plain[start:]
	}
	if len(data) > d.Limit || errors.Is(err, ErrTooLarge) {
		return Records{}, fmt.Errorf("%w at offset %d: it needs more than %d bytes", ErrTooLarge, b.First(), d.Limit)
	}
	if err != nil {
		return Records{}, b.corrupt(err.Error())
	}
	return b.records(data), nil
}

// Take counts a batch's records at the offsets from first up to end, but no more than limit. It also gives the
// offset at which it stopped. It opens the batch, and resets the decoder, only where the header cannot tell.
func (d *Decoder) Take(b Batch, first, end int64, limit int) (n int, stop int64, err error) {
	first, end = max(first, b.First()), min(end, b.End())
	if b.dense() {
		n = int(min(end-first, int64(limit)))
		return n, first + int64(n), nil
	}
	if first == b.First() && end == b.End() && b.Count() <= limit {
		return b.Count(), end, nil
	}
	defer d.Reset()
	records, err := d.Open(b)
	if err != nil {
		return 0, 0, err
	}
	for records.Next() && records.Offset < end {
		if records.Offset < first {
			continue
		}
		if n == limit {
			return n, records.Offset, nil
		}
		n++
	}
	return n, end, records.Err()
}

// decompress appends to d.plain.
func (d *Decoder) decompress(codec compress.Compression, packed []byte) error {
	d.packed.Reset(packed)
	switch codec {
	case compress.Gzip:
		if err := d.gzip.Reset(&d.packed); err != nil {
			return err
		}
		return d.drain(&d.gzip)
	case compress.Snappy:
		return d.unsnap(packed)
	case compress.Lz4:
		return d.unframe(packed)
	case compress.Zstd:
		return d.unzstd(packed)
	}
	return fmt.Errorf("its codec, number %d, is unknown", codec)
}

func (d *Decoder) drain(stream io.Reader) error {
	for start := len(d.plain); len(d.plain)-start <= d.Limit; {
		if len(d.plain) == cap(d.plain) {
			d.plain = slices.Grow(d.plain, min(len(d.plain), d.Limit-(len(d.plain)-start))+64<<10)
		}
		n, err := stream.Read(d.plain[len(d.plain):cap(d.plain)])
		d.plain = d.plain[:len(d.plain)+n]
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ErrTooLarge
}

// unsnap reads both Java's framing and the bare block that other clients write.
func (d *Decoder) unsnap(packed []byte) error {
	for room := 4*len(packed) + 1; ; room *= 2 {
		d.plain = slices.Grow(d.plain, min(room, d.Limit))
		free := d.plain[len(d.plain):]
		plain, err := xerial.DecodeCapped(free, packed)
		if !errors.Is(err, xerial.ErrDstTooSmall) {
			d.plain = d.plain[:len(d.plain)+len(plain)]
			return err
		}
		if room = cap(free); room >= d.Limit {
			return ErrTooLarge
		}
	}
}
