package kafkawire

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

// patience is how long a broker may stay silent, beyond any wait that it was asked for.
const patience = 10 * time.Second

// A Conn is a connection to one broker, for one request at a time. After a method has failed, close it.
type Conn struct {
	addr, clientID   string
	socket           net.Conn
	cancel           func()
	versions, oldest map[protocol.ApiKey]int16 // the highest and the lowest that the broker speaks
	serial           int32
	throttle         time.Duration // how long the broker said that it will ignore us
	request          []byte
}

// Close ends the connection.
func (c *Conn) Close() {
	c.cancel()
	if c.socket != nil {
		c.socket.Close()
	}
}

func (c *Conn) allow(wait time.Duration) error {
	return c.socket.SetDeadline(time.Now().Add(wait + c.throttle + patience))
}

// speaks refuses a request that the broker would answer by hanging up, which looks like an outage.
func (c *Conn) speaks(api protocol.ApiKey, version int16) error {
	switch highest, known := c.versions[api]; {
	case known && version > highest:
		return fmt.Errorf("it speaks %v only up to version %d, and %d is needed: use Kafka 3.0 or later", api, highest, version)
	case version < c.oldest[api]:
		return fmt.Errorf("it no longer speaks version %d of %v: upgrade go-trident", version, api)
	}
	return nil
}

// begin starts a request with its header.
func (c *Conn) begin(api protocol.ApiKey, version int16, flexible bool) writer {
	c.serial++
	w := writer{buf: c.request[:0]}
	w.int32(0)
	w.int16(int16(api))
	w.int16(version)
	w.int32(c.serial)
	w.string(c.clientID)
	w.flexible = flexible
	w.tags()
	return w
}

// exchange sends a request, and reads the reply's body into the memory that buffer gives.
func (c *Conn) exchange(w writer, wait time.Duration, buffer func(size int) ([]byte, error)) (reader, error) {
	sent := reader{buf: w.buf[4:]}
	if err := c.speaks(protocol.ApiKey(sent.int16()), sent.int16()); err != nil {
		return reader{}, err
	}
	w.tags()
	c.request = w.buf
	binary.BigEndian.PutUint32(w.buf, uint32(len(w.buf)-4))
	if err := c.allow(wait); err != nil {
		return reader{}, err
	}
	if _, err := c.socket.Write(w.buf); err != nil {
		return reader{}, err
	}
	var head [8]byte
	if _, err := io.ReadFull(c.socket, head[:]); err != nil {
		return reader{}, err
	}
	r := reader{buf: head[:]}
	size := r.int32()
	if size < 4 || r.int32() != c.serial {
		return reader{}, errBadReply
	}
	body, err := buffer(int(size) - 4)
	if err != nil {
		return reader{}, err
	}
	// The deadline moves with each read, so that a slow link is not taken for a dead one.
	for rest := body; len(rest) > 0; {
		if err := c.allow(0); err != nil {
			return reader{}, err
		}
		n, err := c.socket.Read(rest)
		if rest = rest[n:]; err != nil && len(rest) > 0 {
			return reader{}, err
		}
	}
	r = reader{buf: body, flexible: w.flexible}
	r.tags()
	return r, nil
}

// ask sends a request whose reply starts with a throttle time, and has read take the rest apart.
func (c *Conn) ask(w writer, read func(*reader) error) error { return c.await(w, 0, read) }

// await is ask for a request that the broker may hold for a while.
func (c *Conn) await(w writer, wait time.Duration, read func(*reader) error) error {
	r, err := c.exchange(w, wait, newReply)
	if err != nil {
		return c.explain(err)
	}
	c.throttle = time.Duration(max(r.int32(), 0)) * time.Millisecond
	if err := read(&r); r.err == nil {
		return err
	}
	return c.explain(r.err)
}

// maxReplyBytes bounds a reply that carries no records.
const maxReplyBytes = 64 << 20

func newReply(size int) ([]byte, error) {
	if size > maxReplyBytes {
		return nil, errBadReply
	}
	return make([]byte, size), nil
}

// explain names the broker and, where it can be told, the likely cause.
func (c *Conn) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("broker %s: %w", c.addr, diagnose(err))
}
