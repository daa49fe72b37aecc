package drpc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// serverConn is the server's side of one connection. Errors from setting a
// deadline are dropped: they mean a closed connection, which the next read or
// write reports.
type serverConn struct {
	server   *Server
	conn     net.Conn
	in       *bufio.Reader
	handlers sync.WaitGroup
}

func newServerConn(server *Server, conn net.Conn) *serverConn {
	return &serverConn{server: server, conn: conn, in: bufio.NewReader(conn)}
}

func (c *serverConn) close() { _ = c.conn.Close() }

// serve answers calls until ctx ends. A call in progress goes on until calls ends.
func (c *serverConn) serve(ctx, calls context.Context) {
	for ctx.Err() == nil {
		message, err := c.read(ctx)
		if errors.Is(err, errFrameTooLarge) {
			c.refuseAndHangUp(ctx, c.bufferedHeader(), &refusal{codeProtocolError, err.Error()})
		}
		if err != nil {
			return
		}
		h, request, refused := decodeCall(message)
		switch {
		case refused == nil:
			if !c.answer(calls, h.seq, request) {
				return
			}
		case refused.code == codeUnknownMethod:
			// The caller speaks sound Thrift, so its next message may be served.
			if c.write(calls, encodeRefusal(h, refused)) != nil {
				return
			}
		default:
			c.refuseAndHangUp(ctx, h, refused)
			return
		}
	}
}

func (c *serverConn) read(ctx context.Context) ([]byte, error) {
	stop := context.AfterFunc(ctx, c.close)
	defer stop()
	_ = c.conn.SetDeadline(time.Now().Add(c.server.IdleTimeout))
	if _, err := c.in.Peek(1); err != nil {
		return nil, err
	}
	_ = c.conn.SetDeadline(time.Now().Add(c.server.FrameTimeout))
	message, err := readFrame(c.in)
	if !stop() {
		// The connection is being closed: start no call that cannot be answered.
		return nil, ctx.Err()
	}
	return message, err
}

func (c *serverConn) write(calls context.Context, frame []byte) error {
	_ = c.conn.SetWriteDeadline(time.Now().Add(c.server.FrameTimeout))
	defer context.AfterFunc(calls, func() { _ = c.conn.SetWriteDeadline(time.Now().Add(grace)) })()
	_, err := c.conn.Write(frame)
	return err
}

// answer runs one call, and reports whether the connection can take another.
func (c *serverConn) answer(calls context.Context, seq uint32, request call) bool {
	ctx, cancel := context.WithCancel(calls)
	defer cancel()
	stopWatching := c.watch(cancel)
	defer stopWatching()
	r, returned := c.server.execute(ctx, &c.handlers, request)
	return c.write(calls, encodeReply(seq, r)) == nil && returned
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
		_ = c.conn.SetReadDeadline(time.Unix(1, 0))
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
	c.server.Logger.DebugContext(ctx, "drpc: refused a caller", "caller", c.conn.RemoteAddr(), "reason", r.text)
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
