package kafkawire

import (
	"errors"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// zstdBlock is the largest block of a zstd frame, and some slack.
const zstdBlock = 129 << 10

// newZstd skips the frame's checksum, since the batch's covers the same bytes.
func newZstd(bound zstd.DOption) (*zstd.Decoder, error) {
	return zstd.NewReader(nil, bound, zstd.WithDecoderConcurrency(1), zstd.IgnoreChecksum(true))
}

func (d *Decoder) unzstd(packed []byte) (err error) {
	if d.zstd == nil {
		if d.zstd, err = newZstd(zstd.WithDecoderMaxMemory(uint64(d.Limit))); err != nil {
			return err
		}
	}
	// The library grows by just what it needs, and leaves its fastest loop unless it has a whole block to spare.
	d.plain = slices.Grow(d.plain, min(4*len(packed), d.Limit)+zstdBlock)
	switch plain, err := d.zstd.DecodeAll(packed, d.plain); {
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return d.unzstdWide(packed)
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return ErrTooLarge
	case err != nil:
		return err
	default:
		d.plain = plain
		return nil
	}
}

// unzstdWide reads a frame whose window is larger than the limit, which says nothing of its size: Java's client names
// the window of its level, up to 128 MiB. The library's only other bound is the room that it is given, so that doubles.
func (d *Decoder) unzstdWide(packed []byte) (err error) {
	if d.wide == nil {
		if d.wide, err = newZstd(zstd.WithDecodeAllCapLimit(true)); err != nil {
			return err
		}
	}
	for room := cap(d.plain) - len(d.plain); ; room = min(2*room, d.Limit) {
		d.plain = slices.Grow(d.plain, room)
		switch plain, err := d.wide.DecodeAll(packed, d.plain); {
		case err == nil:
			d.plain = plain
			return nil
		case !errors.Is(err, zstd.ErrDecoderSizeExceeded):
			return err
		case room >= d.Limit:
			return ErrTooLarge
		}
	}
}
