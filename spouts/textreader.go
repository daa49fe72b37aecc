package spouts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// blockBytes is large enough to hide the cost of a piece, and small enough to stay in a core's cache.
	blockBytes   = 256 << 10
	maxLineBytes = 64 << 20
)

// A textReader turns an input into UTF-8 and cuts it into blocks. It drives the decoder itself, because
// transform.Reader hands over 4 KiB at a time, and its caller cannot tell whether asking for more would block.
type textReader struct {
	name    string
	input   io.Reader
	decoder transform.Transformer
	raw     []byte // read, and not yet decoded
	buffer  []byte
	text    []byte // the end of buffer: decoded, and not yet taken
	room    int64  // how much more may be decoded before the input counts as ended
	lines   int64  // taken so far
	err     error  // what follows text
}

// reset starts on another input, with the same buffers.
func (r *textReader) reset(name string, input io.Reader) {
	*r = textReader{
		name: name, input: input, decoder: unicode.BOMOverride(transform.Nop), room: math.MaxInt64,
		raw: slices.Grow(r.raw[:0], blockBytes), buffer: r.buffer,
	}
}

// fill adds what one read brings to text, or sets err.
func (r *textReader) fill() {
	n, err := r.input.Read(r.raw[len(r.raw):cap(r.raw)])
	r.raw = r.raw[:len(r.raw)+n]
	atEnd := err == io.EOF // A wrapped EOF is a failure.

	if len(r.text) != len(r.buffer) {
		r.buffer = append(r.buffer[:0], r.text...)
	}
	// UTF-16 grows by half at most, and a stray last byte into three.
	r.buffer = slices.Grow(r.buffer, len(r.raw)*3/2+4)
	decoded, used, decodeErr := r.decoder.Transform(r.buffer[len(r.buffer):cap(r.buffer)], r.raw, atEnd)
	r.raw = append(r.raw[:0], r.raw[used:]...)
	decoded = int(min(int64(decoded), r.room))
	r.room -= int64(decoded)
	r.buffer = r.buffer[:len(r.buffer)+decoded]
	r.text = r.buffer

	switch {
	case decodeErr != nil && !errors.Is(decodeErr, transform.ErrShortSrc):
		r.err = failure("decode "+r.name, decodeErr)
	case atEnd || r.room == 0:
		r.err = io.EOF
	case err != nil:
		r.err = failure("read "+r.name, err)
	}
}

// peek returns the text that has not been taken: n bytes or more, unless err comes first.
func (r *textReader) peek(n int) []byte {
	for len(r.text) < n && r.err == nil {
		r.fill()
	}
	return r.text
}

// next waits for one whole line, and takes all that have arrived. The block is good until the reader is used again.
// Once next has failed, it always does.
func (r *textReader) next() (block, error) {
	end := bytes.IndexByte(r.text, '\n')
	for end < 0 && r.err == nil && len(r.text) <= maxLineBytes+len("\r") {
		searched := len(r.text)
		r.fill()
		if end = bytes.IndexByte(r.text[searched:], '\n'); end >= 0 {
			end += searched
		}
	}
	first := r.text
	if end >= 0 {
		first = first[:end]
	}
	// The lines after the first came in one read, so they are short.
	if len(bytes.TrimSuffix(first, []byte("\r"))) > maxLineBytes {
		return block{}, fmt.Errorf("%s:%d: the line is longer than %d MiB: check that this is text, with a newline after each record",
			r.name, r.lines+1, maxLineBytes>>20)
	}
	taken := block{name: r.name}
	switch {
	case end >= 0:
		taken.text = r.text[:bytes.LastIndexByte(r.text, '\n')+1]
		taken.lines = bytes.Count(taken.text, []byte("\n"))
	case len(r.text) > 0 && errors.Is(r.err, io.EOF):
		taken.text, taken.lines = r.text, 1
	default:
		return block{}, r.err
	}
	r.text = r.text[len(taken.text):]
	r.lines += int64(taken.lines)
	return taken, nil
}
