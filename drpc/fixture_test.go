package drpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Frames captured between the client and the server of Storm 2.8.8.
const (
	capturedCall    = "00000032800100010000000765786563757465000000010b000100000005776f7264730b00020000000b6361742074686520646f6700"
	capturedResult  = "00000020800100020000000765786563757465000000010b0000000000055b5b365d5d00"
	capturedFailure = "0000002a800100020000000765786563757465000000010c00010b000100000004626f6f6d080002000000030000"
)

// Pieces of messages, in hex. The headers carry sequence id 1.
const (
	callHeader      = "80010001 00000007 65786563757465 00000001 "
	replyHeader     = "80010002 00000007 65786563757465 00000001 "
	exceptionHeader = "80010003 00000007 65786563757465 00000001 "
	functionF       = " 0b0001 00000001 66 "
	argsA           = " 0b0002 00000001 61 "
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func framed(s string) []byte {
	message := unhex(s)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
}

func echo(_ context.Context, _, args string) (string, error) { return args, nil }

func waitForEnd(ctx context.Context, _, _ string) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

// serveOn runs s until the test ends or stop is called.
func serveOn(t *testing.T, s *Server, ln net.Listener) (stop func() error) {
	t.Helper()
	return serveBy(t, (*Server).Serve, s, ln)
}

func serveBy(t *testing.T, serve func(*Server, context.Context, net.Listener) error, s *Server, ln net.Listener) (stop func() error) {
	t.Helper()
	if s.Logger == nil {
		s.Logger = slog.New(slog.DiscardHandler)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- serve(s, ctx, ln) }()
	var err error
	seen := false
	stop = func() error {
		if !seen {
			cancel()
			err, seen = <-done, true
		}
		return err
	}
	t.Cleanup(func() {
		if !seen && stop() != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return stop
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	ln, err := Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ln.Close() })
	return ln
}

func serveTCP(t *testing.T, s *Server) (addr string) {
	t.Helper()
	ln := listen(t)
	serveOn(t, s, ln)
	return ln.Addr().String()
}

func dial(t *testing.T, addr string) *net.TCPConn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.(*net.TCPConn)
}

func newTestClient(t *testing.T, addr string) *Client {
	t.Helper()
	client := NewClient(addr)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// pipeListener serves connections in memory, where synctest's clock applies.
type pipeListener struct {
	conns  chan net.Conn
	errs   chan error
	closed chan struct{}
}

func servePipes(t *testing.T, s *Server) (ln *pipeListener, stop func() error) {
	t.Helper()
	ln = newPipeListener()
	return ln, serveOn(t, s, ln)
}

func newPipeListener() *pipeListener {
	return &pipeListener{make(chan net.Conn), make(chan error), make(chan struct{})}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case err := <-l.errs:
		return nil, err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { close(l.closed); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

func (l *pipeListener) dial() net.Conn {
	near, far := net.Pipe()
	l.conns <- far
	return near
}

func send(t *testing.T, conn net.Conn, frame []byte) {
	t.Helper()
	if _, err := conn.Write(frame); err != nil {
		t.Fatal(err)
	}
}

// receive returns the result of call 1, or whatever came in its place.
func receive(conn net.Conn) (string, error) {
	message, err := readFrame(conn)
	if err != nil {
		return "", err
	}
	r, err := decodeReply(message, 1)
	if r.failure != nil {
		return "", r.failure
	}
	return r.result, err
}

func wantResult(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, err := receive(conn); got != want || err != nil {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func wantError(t *testing.T, err error, typ ErrorType, text string) {
	t.Helper()
	if got, ok := errors.AsType[*Error](err); !ok || got.Type != typ || !strings.Contains(got.Message, text) {
		t.Fatalf("got error %v; want %v with %q", err, typ, text)
	}
}

func wantText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v; want one with %q", err, text)
	}
}

func wantClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if rest, err := io.ReadAll(conn); len(rest) > 0 || err != nil {
		t.Fatalf("got %x, %v; want the end of the connection", rest, err)
	}
}

// logBuffer may be read while a server writes to it.
type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }
