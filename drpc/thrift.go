package drpc

import (
	"encoding/binary"
	"fmt"
	"iter"
)

// The types of value in Thrift's binary protocol.
const (
	typeStop   = 0
	typeBool   = 2
	typeByte   = 3
	typeDouble = 4
	typeI16    = 6
	typeI32    = 8
	typeI64    = 10
	typeString = 11
	typeStruct = 12
	typeMap    = 13
	typeSet    = 14
	typeList   = 15
	typeUUID   = 16
)

// The kinds of message.
const (
	kindCall      = 1
	kindReply     = 2
	kindException = 3
)

const (
	// version1 is the upper half of a strict header's first word.
	version1 = 0x8001
	// maxDepth bounds the nesting of a skipped value, and with it the stack.
	maxDepth = 64
	// maxMethod bounds a method's name, which every reply has to repeat.
	maxMethod = 256
)

// header starts every message. A reply repeats its call's method and seq.
type header struct {
	kind   byte
	method string
	seq    uint32
}

// field says what the next value of a struct is.
type field struct {
	typ byte
	id  uint16
}

// encoder builds one frame.
type encoder struct{ buf []byte }

// newEncoder starts a frame with room for strings of the given total size.
func newEncoder(h header, size int) *encoder {
	const structure = 64
	e := &encoder{buf: make([]byte, lengthSize, structure+size)}
	e.u32(version1<<16 | uint32(h.kind))
	e.text(h.method)
	e.u32(h.seq)
	return e
}

func (e *encoder) u8(v byte)    { e.buf = append(e.buf, v) }
func (e *encoder) i64(v int64)  { e.buf = binary.BigEndian.AppendUint64(e.buf, uint64(v)) }
func (e *encoder) u32(v uint32) { e.buf = binary.BigEndian.AppendUint32(e.buf, v) }

func (e *encoder) text(s string) {
	e.u32(uint32(len(s)))
	e.buf = append(e.buf, s...)
}

func (e *encoder) field(f field) {
	e.buf = binary.BigEndian.AppendUint16(append(e.buf, f.typ), f.id)
}

func (e *encoder) stop() { e.buf = append(e.buf, typeStop) }

// frame ends the outermost struct and fills in the length.
func (e *encoder) frame() []byte {
	e.stop()
	binary.BigEndian.PutUint32(e.buf, uint32(len(e.buf)-lengthSize))
	return e.buf
}

// decoder reads one message. After its first error every read gives zero, so
// callers check once, at the end.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

func (d *decoder) take(n uint32) []byte {
	if uint64(n) > uint64(len(d.rest)) {
		d.fail("a value of %d bytes starts %d bytes before the end of its frame", n, len(d.rest))
	}
	if d.err != nil {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

// uint reads a big-endian integer of up to four bytes.
func (d *decoder) uint(size uint32) (v uint32) {
	for _, b := range d.take(size) {
		v = v<<8 | uint32(b)
	}
	return v
}

func (d *decoder) u8() byte     { return byte(d.uint(1)) }
func (d *decoder) u16() uint16  { return uint16(d.uint(2)) }
func (d *decoder) u32() uint32  { return d.uint(4) }
func (d *decoder) i64() int64   { return int64(d.u32())<<32 | int64(d.u32()) }
func (d *decoder) text() string { return string(d.take(d.u32())) }

// header reads either form of header. The strict one starts with a version,
// whose top bit is set, and the old one with the length of the method's name.
func (d *decoder) header() (h header) {
	first := d.u32()
	switch {
	case first>>31 == 0:
		h.method = d.method(first)
		h.kind = d.u8()
	case first>>16 == version1:
		h.kind = byte(first)
		h.method = d.method(d.u32())
	default:
		d.fail("unknown protocol version %#x", first>>16)
	}
	h.seq = d.u32()
	return h
}

func (d *decoder) method(size uint32) string {
	if size > maxMethod {
		d.fail("a method name of %d bytes, and the limit is %d", size, maxMethod)
	}
	return string(d.take(size))
}

// fields yields a struct's fields. The loop's body must read or skip each value.
func (d *decoder) fields() iter.Seq[field] {
	return func(yield func(field) bool) {
		for {
			typ := d.u8()
			if typ == typeStop || !yield(field{typ, d.u16()}) {
				return
			}
		}
	}
}

// skip passes over a value that a newer peer may have added.
func (d *decoder) skip(typ byte) { d.skipNested(typ, 1) }

func (d *decoder) skipNested(typ byte, depth int) {
	if depth > maxDepth {
		d.fail("values nested more than %d deep", maxDepth)
		return
	}
	switch typ {
	case typeBool, typeByte:
		d.take(1)
	case typeI16:
		d.take(2)
	case typeI32:
		d.take(4)
	case typeI64, typeDouble:
		d.take(8)
	case typeUUID:
		d.take(16)
	case typeString:
		d.take(d.u32())
	case typeStruct:
		for f := range d.fields() {
			d.skipNested(f.typ, depth+1)
		}
	case typeMap:
		d.skipElements(d.take(2), depth+1)
	case typeSet, typeList:
		d.skipElements(d.take(1), depth+1)
	default:
		d.fail("unknown value type %d", typ)
	}
}

// skipElements passes over a container whose elements hold one value of each
// of types. Every value takes a byte or fails, so a false count ends with the frame.
func (d *decoder) skipElements(types []byte, depth int) {
	for n := d.u32(); n > 0 && d.err == nil; n-- {
		for _, typ := range types {
			d.skipNested(typ, depth)
		}
	}
}

// finish reports whether the message was sound and filled its frame.
func (d *decoder) finish() error {
	if len(d.rest) > 0 {
		d.fail("%d bytes follow the message in its frame", len(d.rest))
	}
	if d.err != nil {
		return fmt.Errorf("malformed message: %w; use Thrift's binary protocol, one message to a frame", d.err)
	}
	return nil
}
