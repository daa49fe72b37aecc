package kafkawire

import (
	"encoding/binary"
	"errors"
)

var errBadReply = errors.New("the reply does not follow Kafka's protocol: check that the address is a broker's")

// A writer builds a request. The flexible versions of a request have varint lengths and tagged fields.
type writer struct {
	buf      []byte
	flexible bool
}

func (w *writer) int8(v int8)   { w.buf = append(w.buf, byte(v)) }
func (w *writer) int16(v int16) { w.buf = binary.BigEndian.AppendUint16(w.buf, uint16(v)) }
func (w *writer) int32(v int32) { w.buf = binary.BigEndian.AppendUint32(w.buf, uint32(v)) }
func (w *writer) int64(v int64) { w.buf = binary.BigEndian.AppendUint64(w.buf, uint64(v)) }
func (w *writer) id(v TopicID)  { w.buf = append(w.buf, v[:]...) }

func (w *writer) count(n int) {
	if w.flexible {
		w.buf = binary.AppendUvarint(w.buf, uint64(n)+1)
	} else {
		w.int32(int32(n))
	}
}

func (w *writer) string(s string) {
	if w.flexible {
		w.count(len(s))
	} else {
		w.int16(int16(len(s)))
	}
	w.buf = append(w.buf, s...)
}

func (w *writer) bytes(b []byte) {
	w.count(len(b))
	w.buf = append(w.buf, b...)
}

func (w *writer) tags() {
	if w.flexible {
		w.int8(0)
	}
}

// runsOf cuts items wherever the topic changes.
func runsOf[T any](items []T, topic func(T) string) (runs [][]T) {
	for len(items) > 0 {
		n := 1
		for n < len(items) && topic(items[n]) == topic(items[0]) {
			n++
		}
		runs, items = append(runs, items[:n]), items[n:]
	}
	return runs
}

// writeTopics writes items as an array of topics, each with an array of partitions. A topic's items are adjacent.
func writeTopics[T any](w *writer, items []T, topic func(T) string, write func(T)) {
	runs := runsOf(items, topic)
	w.count(len(runs))
	for _, run := range runs {
		w.string(topic(run[0]))
		w.count(len(run))
		for _, item := range run {
			write(item)
		}
		w.tags()
	}
}

// A reader takes a reply apart. Once it has run out of bytes it gives zeros, and err is set.
type reader struct {
	buf      []byte
	flexible bool
	err      error
}

func (r *reader) fail() { r.buf, r.err = nil, errBadReply }

func (r *reader) take(n int) []byte {
	if n > len(r.buf) {
		r.fail()
		return nil
	}
	taken := r.buf[:n:n]
	r.buf = r.buf[n:]
	return taken
}

// fixed gives n bytes, which are zeros once the reply has run out.
func (r *reader) fixed(n int) []byte {
	if taken := r.take(n); taken != nil {
		return taken
	}
	return make([]byte, n)
}

func (r *reader) int16() int16 { return int16(binary.BigEndian.Uint16(r.fixed(2))) }
func (r *reader) int32() int32 { return int32(binary.BigEndian.Uint32(r.fixed(4))) }
func (r *reader) int64() int64 { return int64(binary.BigEndian.Uint64(r.fixed(8))) }
func (r *reader) id() TopicID  { return TopicID(r.fixed(16)) }

func (r *reader) uvarint() int64 {
	v, n := binary.Uvarint(r.buf)
	if n <= 0 || v > 1<<32 {
		r.fail()
		return 0
	}
	r.buf = r.buf[n:]
	return int64(v)
}

// bounded gives 0 for null, and refuses a length that the rest of the reply cannot hold.
func (r *reader) bounded(n int64) int {
	if n > int64(len(r.buf)) {
		r.fail()
		return 0
	}
	return int(max(n, 0))
}

func (r *reader) count() int {
	if r.flexible {
		return r.bounded(r.uvarint() - 1)
	}
	return r.bounded(int64(r.int32()))
}

// each calls read for each element of an array of structs.
func (r *reader) each(read func()) {
	for n := r.count(); n > 0 && r.err == nil; n-- {
		read()
		r.tags()
	}
}

func (r *reader) bytes() []byte { return r.take(r.count()) }

func (r *reader) string() string {
	if r.flexible {
		return string(r.bytes())
	}
	return string(r.take(r.bounded(int64(r.int16()))))
}

func (r *reader) tags() {
	if !r.flexible {
		return
	}
	for n := r.uvarint(); n > 0 && r.err == nil; n-- {
		r.uvarint()
		r.take(r.bounded(r.uvarint()))
	}
}
