package drpc

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
)

// maxClientConns keeps a burst of calls from one client well within a server's
// default MaxConns.
const maxClientConns = 128

// errNoReply marks a connection that ended before any byte of the reply.
var errNoReply = errors.New("the connection ended with no reply")

// A Client calls one DRPC server, and is safe for concurrent use. It opens up
// to 128 connections, as calls need them, and keeps them for later calls.
type Client struct {
	clientSettings
	addr  string
	turns chan struct{} // holds one token for each call in progress

	mu     sync.Mutex
	idle   []*clientConn
	closed bool
}

// A ClientOption changes how a [Client] connects.
type ClientOption func(*clientSettings)

type clientSettings struct{ tls *tls.Config }

// WithTLS is for a server that has [Server.TLS]. A nil config trusts the
// system's roots. The default is plain TCP.
func WithTLS(config *tls.Config) ClientOption {
	return func(s *clientSettings) { s.tls = cmp.Or(config, new(tls.Config)) }
}

// NewClient returns a client of the server at addr, without connecting yet. An
// empty addr is [DefaultAddr], and one with no port gets 3772.
func NewClient(addr string, options ...ClientOption) *Client {
	c := &Client{addr: completeAddr(addr, defaultPort), turns: make(chan struct{}, maxClientConns)}
	for _, option := range options {
		if option != nil {
			option(&c.clientSettings)
		}
	}
	return c
}

// Execute calls function with args and returns its result. A failure that the
// server reports is an [*Error]. If ctx ends first, the error wraps ctx.Err().
//
// When a kept connection turns out to be dead, Execute sends the call once more
// on a new one. So a call can run twice if its connection breaks meanwhile.
func (c *Client) Execute(ctx context.Context, function, args string) (string, error) {
	request, limit := call{function, args, citationOf(ctx) != nil}, maxCall
	if request.cite {
		limit -= citeSize
	}
	if size := len(function) + len(args); size > limit {
		return "", fmt.Errorf("drpc: the function's name and arguments are %d bytes, and the limit is %d; split the call", size, limit)
	}
	r, err := c.send(ctx, request)
	if refused, ok := errors.AsType[*Error](err); ok {
		return "", refused
	}
	if err != nil {
		return "", fmt.Errorf("drpc: calling %q at %s: %w", function, c.addr, err)
	}
	if r.failure != nil {
		return "", r.failure
	}
	Cite(ctx, r.commits...)
	return r.result, nil
}

// Close closes the kept connections. Calls in progress finish, and later ones
// fail with an error that wraps [net.ErrClosed].
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, conn := range c.idle {
		errs = append(errs, socket(conn.Conn).Close())
	}
	c.idle, c.closed = nil, true
	return errors.Join(errs...)
}

func (c *Client) send(ctx context.Context, request call) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	kept, err := c.takeIdle()
	if err != nil {
		return reply{}, err
	}
	if kept != nil {
		if r, err := c.sendOn(ctx, kept, request); !errors.Is(err, errNoReply) {
			return r, err
		}
	}
	conn, err := c.dial(ctx)
	if err != nil {
		if expired(ctx) {
			err = fmt.Errorf("connecting: %w", context.DeadlineExceeded)
		}
		return reply{}, fmt.Errorf("%w; check the address, and that the server is running", err)
	}
	r, err := c.sendOn(ctx, &clientConn{Conn: conn, in: bufio.NewReader(conn)}, request)
	if c.tls == nil && errors.Is(err, errNoReply) {
		err = fmt.Errorf("%w; if the server has TLS, give the client WithTLS", err)
	}
	return r, err
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	if c.tls == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", c.addr)
	}
	conn, err := (&tls.Dialer{Config: c.tls}).DialContext(ctx, "tcp", c.addr)
	if err != nil {
		return nil, fmt.Errorf("with TLS: %w", err)
	}
	return conn, nil
}

// sendOn makes one call on conn, and then keeps or closes conn.
func (c *Client) sendOn(ctx context.Context, conn *clientConn, request call) (reply, error) {
	stop := context.AfterFunc(ctx, conn.reset)
	r, err := conn.roundTrip(request)
	if !stop() {
		return reply{}, ctx.Err()
	}
	if err != nil || !c.keep(conn) {
		hangUp(conn.Conn)
	}
	return r, err
}

// takeIdle returns the connection that was used last, or nil if none is kept.
func (c *Client) takeIdle() (conn *clientConn, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fmt.Errorf("the client was closed: %w", net.ErrClosed)
	}
	if n := len(c.idle); n > 0 {
		conn, c.idle = c.idle[n-1], c.idle[:n-1]
	}
	return conn, nil
}

func (c *Client) keep(conn *clientConn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.idle = append(c.idle, conn)
	}
	return !c.closed
}

// clientConn is the client's side of one connection.
type clientConn struct {
	net.Conn
	in  *bufio.Reader
	seq uint32
}

func (c *clientConn) roundTrip(request call) (reply, error) {
	c.seq++
	_, err := c.Write(encodeCall(c.seq, request))
	if err == nil {
		_, err = c.in.Peek(1)
	}
	if err != nil {
		return reply{}, fmt.Errorf("%w: %w", errNoReply, err)
	}
	message, err := readFrame(c.in)
	if err != nil {
		return reply{}, fmt.Errorf("reading the reply: %w", err)
	}
	return decodeReply(message, c.seq)
}

// reset closes abruptly, which tells the server to stop work on the call.
func (c *clientConn) reset() {
	if tcp, ok := socket(c.Conn).(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	hangUp(c.Conn)
}
