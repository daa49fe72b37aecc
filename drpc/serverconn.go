package drpc

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// serverConn is the server's side of one connection. Errors from setting a
// deadline are dropped: they mean a closed connection, which the next read or
// write reports.
type serverConn struct {
	server *service
	conn   net.Conn
	seat   *seat
	in     *bufio.Reader
	caller Request
}

func (v *service) serveThrift(ctx, calls context.Context, ln net.Listener) error {
	for {
		conn, seat, admitted, err := v.accept(ctx, ln)
		if err != nil {
			return err
		}
		v.running.Go(func() {
			c := &serverConn{server: v, conn: conn, seat: seat, in: bufio.NewReader(conn)}
			defer c.close()
			defer seat.leave()
			if !admitted {
				c.refuseAndHangUp(ctx, header{method: method}, &refusal{codeInternalError, v.full()})
			} else if c.greet(ctx) {
				for ctx.Err() == nil && c.serveOne(ctx, calls) {
				}
			}
		})
	}
}

func (c *serverConn) close() { hangUp(c.conn) }

// greet learns who is calling, and reports false if the TLS handshake fails.
func (c *serverConn) greet(ctx context.Context) bool {
	c.caller.Addr = c.conn.RemoteAddr().String()
	secure, ok := c.conn.(*tls.Conn)
	if !ok {
		return true
	}
	_ = c.conn.SetDeadline(time.Now().Add(c.server.set.frameTimeout))
	if err := secure.HandshakeContext(ctx); err != nil {
		c.server.set.logger.DebugContext(ctx, "drpc: refused a caller", "caller", c.caller.Addr, "reason", err)
		return false
	}
	c.caller.TLS = new(secure.ConnectionState())
	return true
}

// serveOne answers the next message, unless ctx ends first, and reports whether the connection can take another. A call
// in progress goes on until calls ends.
func (c *serverConn) serveOne(ctx, calls context.Context) bool {
	in := c.server.newBuffer(c.in, c.close)
	defer in.leave()
	message, err := c.read(ctx, in)
	switch {
	case errors.Is(err, errFrameTooLarge):
		c.refuseAndHangUp(ctx, c.bufferedHeader(), &refusal{codeProtocolError, err.Error()})
	case errors.Is(err, errBuffersFull):
		in.leave()
		c.refuseAndHangUp(ctx, header{method: method}, &refusal{codeInternalError, err.Error()})
	}
	if err != nil {
		return false
	}
	h, request, refused := decodeCall(message)
	switch {
	case refused == nil:
		return c.answer(calls, h.seq, request, in)
	case refused.code == codeUnknownMethod:
		// The caller speaks sound Thrift, so its next message may be served.
		return c.write(calls, encodeRefusal(h, refused)) == nil
	}
	c.refuseAndHangUp(ctx, h, refused)
	return false
}

func (c *serverConn) read(ctx context.Context, in io.Reader) ([]byte, error) {
	stop := context.AfterFunc(ctx, c.close)
	defer stop()
	_ = c.conn.SetDeadline(time.Now().Add(c.server.set.idleTimeout))
	if _, err := c.in.Peek(1); err != nil {
		return nil, err
	}
	_ = c.conn.SetDeadline(time.Now().Add(c.server.set.frameTimeout))
	message, err := readFrame(in)
	if !stop() {
		// The connection is being closed: start no call that cannot be answered.
		return nil, ctx.Err()
	}
	return message, err
}

func (c *serverConn) write(calls context.Context, frame []byte) error {
	_ = c.conn.SetWriteDeadline(time.Now().Add(c.server.set.frameTimeout))
	defer context.AfterFunc(calls, func() { _ = c.conn.SetWriteDeadline(time.Now().Add(grace)) })()
	_, err := c.conn.Write(frame)
	return err
}

// answer runs one call, and reports whether the connection can take another.
func (c *serverConn) answer(calls context.Context, seq uint32, asked call, in *buffer) bool {
	if !in.work() || !c.seat.work() {
		return false
	}
	ctx, cancel := context.WithCancel(calls)
	defer cancel()
	stopWatching := c.watch(cancel)
	defer stopWatching()
	request := c.caller
	request.Function, request.Args = asked.function, asked.args
	r, returned := c.server.execute(ctx, &c.server.running, request)
	in.leave()
	if !asked.cite {
		r.commits = nil
	}
	frame, out := encodeReply(seq, r), c.server.newBuffer(nil, c.close)
	defer out.leave()
	if !out.add(len(frame)) {
		frame = encodeReply(seq, reply{failure: &Error{InternalError, errBuffersFull.Error()}})
	}
	c.seat.wait()
	return c.write(calls, frame) == nil && returned
}

// watch calls broken if the connection breaks before stop is called. A plain
// end of input is no break: the caller may have closed only its sending half.
func (c *serverConn) watch(broken func()) (stop func()) {
	_ = c.conn.SetReadDeadline(time.Time{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := c.in.Peek(1)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) {
			broken()
		}
	}()
	return func() {
		_ = c.conn.SetReadDeadline(longAgo())
		<-done
	}
}

// bufferedHeader finds whom to answer for a refused frame, without waiting for
// more of it than has arrived.
func (c *serverConn) bufferedHeader() header {
	arrived, _ := c.in.Peek(c.in.Buffered())
	d := decoder{rest: arrived}
	if h := d.header(); d.err == nil {
		return h
	}
	return header{method: method}
}

// refuseAndHangUp sends a last message. It then discards input for a moment,
// because closing with input unread resets the connection, and a caller that is
// still writing would see the reset and not the reason.
func (c *serverConn) refuseAndHangUp(ctx context.Context, to header, r *refusal) {
	c.server.set.logger.DebugContext(ctx, "drpc: refused a caller", "caller", c.conn.RemoteAddr(), "reason", r.text)
	defer context.AfterFunc(ctx, c.close)()
	_ = c.conn.SetDeadline(time.Now().Add(grace))
	if _, err := c.conn.Write(encodeRefusal(to, r)); err != nil {
		return
	}
	if conn, ok := c.conn.(interface{ CloseWrite() error }); ok {
		_ = conn.CloseWrite()
	}
	_, _ = io.Copy(io.Discard, c.in)
}
