package drpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	// maxFrame bounds the bytes that follow a frame's length, as Storm does.
	maxFrame = 1 << 20
	// lengthSize is the size of the length that starts a frame.
	lengthSize = 4
)

var errFrameTooLarge = errors.New("frame too large")

// readFrame returns the next frame's message. It returns io.EOF only if r ends
// between frames, and reads nothing past a length that it refuses.
func readFrame(r io.Reader) ([]byte, error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(length[:]))
	if size > maxFrame {
		return nil, fmt.Errorf("%w: %d bytes announced, and the limit is %d; send less, and use Thrift's framed transport",
			errFrameTooLarge, size, maxFrame)
	}
	// The length is only a claim, so the buffer grows as the bytes arrive.
	message, err := io.ReadAll(io.LimitReader(r, size))
	if err != nil {
		return nil, err
	}
	if int64(len(message)) < size {
		return nil, io.ErrUnexpectedEOF
	}
	return message, nil
}
