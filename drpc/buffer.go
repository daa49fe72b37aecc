package drpc

import (
	"errors"
	"io"
)

// smallMessage is the size up to which a call or a reply does not count towards MaxBuffered, so that large ones cannot
// crowd it out.
const smallMessage = 16 << 10

var errBuffersFull = errors.New("the server holds its limit of large calls and replies; try again later, or raise Server.MaxBuffered")

// A buffer accounts for the bytes of one call, or of one reply.
type buffer struct {
	seat
	from  io.Reader
	bytes int
}

// newBuffer calls abort if the bytes are needed for another caller. from is nil for a reply.
func (s *Server) newBuffer(from io.Reader, abort func()) *buffer {
	return &buffer{seat: seat{room: &s.buffers, evict: abort}, from: from}
}

func (b *buffer) add(n int) bool {
	counted := max(b.bytes, smallMessage)
	b.bytes += n
	return b.bytes <= counted || b.take(b.bytes-counted)
}

func (b *buffer) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	if !b.add(n) {
		return 0, errBuffersFull
	}
	return n, err
}
