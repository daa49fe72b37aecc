package kafkawire

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// The parts of an LZ4 frame's header.
const (
	lz4Magic       = 0x184d2204
	lz4Version     = 0x40
	lz4Independent = 0x20
	lz4BlockSums   = 0x10
	lz4ContentSize = 0x08
	lz4ContentSum  = 0x04
	// lz4Unknown is the version, a reserved bit and a dictionary, which Kafka has none of.
	lz4Unknown = 0xc3
	lz4Stored  = 1 << 31
	lz4Window  = 64 << 10
)

var errLZ4 = errors.New("its lz4 frame is malformed")

// unframe decompresses LZ4 frames block by block, straight from the batch into d.plain. The library's reader copies
// each block twice, through two buffers of the frame's block size, which is 4 MiB from Go's producers. The frame's
// checksums are skipped, since the batch's covers the same bytes.
func (d *Decoder) unframe(packed []byte) error {
	r, limit := reader{buf: packed}, len(d.plain)+d.Limit
	for len(r.buf) > 0 {
		head := r.take(7)
		if head == nil || binary.LittleEndian.Uint32(head) != lz4Magic || head[4]&lz4Unknown != lz4Version || head[5]&0xcf != 0x40 {
			return errLZ4
		}
		flags, blockBytes, start := head[4], 1<<(8+2*int(head[5]>>4)), len(d.plain)
		skip := func(flag byte, n int) {
			if flags&flag != 0 {
				r.take(n)
			}
		}
		skip(lz4ContentSize, 8)
		for {
			word := r.take(4)
			if word == nil {
				return errLZ4
			}
			size := binary.LittleEndian.Uint32(word)
			if size == 0 {
				break
			}
			block := r.take(int(size &^ lz4Stored))
			if skip(lz4BlockSums, 4); r.err != nil || len(block) > blockBytes {
				return errLZ4
			}
			if flags&lz4Independent != 0 {
				start = len(d.plain)
			}
			if size&lz4Stored != 0 {
				d.plain = append(d.plain, block...)
			} else if err := d.unblock(block, start, blockBytes); err != nil {
				return err
			}
			if len(d.plain) > limit {
				return ErrTooLarge
			}
		}
		if skip(lz4ContentSum, 4); r.err != nil {
			return errLZ4
		}
	}
	return nil
}

// unblock appends a block that may refer back as far as start. A block does not say how large it will be, and one that
// lacks room fails as a damaged one does, so the room doubles until it is all that the frame allows.
func (d *Decoder) unblock(block []byte, start, blockBytes int) error {
	used := len(d.plain)
	for room := min(4*len(block)+1, blockBytes); ; room = min(2*room, blockBytes) {
		d.plain = slices.Grow(d.plain, room)
		room = min(cap(d.plain)-used, blockBytes)
		n, err := lz4.UncompressBlockWithDict(block, d.plain[used:used+room], d.plain[max(start, used-lz4Window):])
		switch {
		case err == nil:
			d.plain = d.plain[:used+n]
			return nil
		case room == blockBytes:
			return errLZ4
		}
	}
}
