package drpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestServerSendsCapturedFrames(t *testing.T) {
	for want, failure := range map[string]error{capturedResult: nil, capturedFailure: errors.New("boom")} {
		conn := dial(t, serveTCP(t, &Server{Handler: HandlerFunc(func(ctx context.Context, function, args string) (string, error) {
			if function != "words" || args != "cat the dog" || ctx.Err() != nil {
				t.Errorf("got %q, %q, %v", function, args, ctx.Err())
			}
			return "[[6]]", failure
		})}))
		// Two calls in one write, from a caller that then closes its sending half.
		send(t, conn, unhex(capturedCall+capturedCall))
		if err := conn.CloseWrite(); err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(conn)
		if diff := cmp.Diff(unhex(want+want), got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
}

func TestHandlerErrors(t *testing.T) {
	cases := map[string]struct {
		run  func() error
		want Error
	}{
		"plain":    {func() error { return errors.New("boom") }, Error{FailedRequest, "boom"}},
		"unknown":  {func() error { return fmt.Errorf("%w %q", ErrUnknownFunction, "x") }, Error{FailedRequest, `unknown DRPC function "x"`}},
		"chosen":   {func() error { return fmt.Errorf("w: %w", &Error{Unauthorized, "no"}) }, Error{Unauthorized, "no"}},
		"deadline": {func() error { return context.DeadlineExceeded }, Error{ServerTimeout, "context deadline exceeded"}},
		"stopped":  {func() error { return context.Canceled }, Error{ServerShutdown, "context canceled"}},
		"panic":    {func() error { panic("private") }, Error{InternalError, `function "panic" panicked; see the server's log`}},
		"exit":     {func() error { runtime.Goexit(); return nil }, Error{InternalError, `function "exit" panicked; see the server's log`}},
		"nil":      {func() error { return (*Error)(nil) }, Error{InternalError, `function "nil" panicked; see the server's log`}},
	}
	var log logBuffer
	client := newTestClient(t, serveTCP(t, &Server{Logger: log.logger(), Handler: HandlerFunc(func(_ context.Context, function, _ string) (string, error) {
		return "", cases[function].run()
	})}))
	for name, tc := range cases {
		_, err := client.Execute(t.Context(), name, "")
		got, _ := errors.AsType[*Error](err)
		if diff := cmp.Diff(&tc.want, got); diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
	if got := log.String(); !strings.Contains(got, "panic=private") || !strings.Contains(got, "server_test.go") {
		t.Errorf("the log lacks the panic or its stack:\n%s", got)
	}
}

func TestUnknownMethodKeepsTheConnection(t *testing.T) {
	conn := dial(t, serveTCP(t, &Server{Handler: HandlerFunc(echo)}))
	send(t, conn, framed("80010001 00000001 78 00000009"+everyType+"00"))
	got, err := readFrame(conn)
	if err != nil || !bytes.HasPrefix(got, unhex("80010003 00000001 78 00000009 0b0001")) || !bytes.HasSuffix(got, unhex("080002 00000001 00")) {
		t.Fatalf("got %x, %v; want UNKNOWN_METHOD for call 9 of x", got, err)
	}
	send(t, conn, unhex(capturedCall))
	wantResult(t, conn, "cat the dog")
}

func TestBadFrameIsRefusedWithAReason(t *testing.T) {
	addr := serveTCP(t, &Server{Handler: HandlerFunc(echo), FrameTimeout: time.Hour})
	for text, input := range map[string][]byte{
		"2147483647 bytes":  unhex("7fffffff"),
		"1048577 bytes":     encodeCall(1, call{function: "", args: strings.Repeat("a", maxCall+1)}),
		"framed transport":  unhex(capturedCall)[lengthSize:],
		"malformed message": unhex("00000000"),
	} {
		conn := dial(t, addr)
		send(t, conn, input)
		_, err := receive(conn)
		wantError(t, err, FailedRequest, text)
		wantClosed(t, conn)
	}
}

func TestRefusalOfALargeFrameRepeatsItsSequenceID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, _ := servePipes(t, &Server{Handler: HandlerFunc(echo)})
		conn := ln.dial()
		send(t, conn, unhex("7fffffff"+callHeader))
		if got, err := readFrame(conn); !bytes.HasPrefix(got, unhex(exceptionHeader)) {
			t.Errorf("got %x, %v", got, err)
		}
	})
}

func TestLargestCallAndResult(t *testing.T) {
	if c, r := encodeCall(1, call{args: strings.Repeat("a", maxCall)}), encodeReply(1, reply{result: strings.Repeat("a", MaxResult)}); len(c) != 4+1<<20 || len(r) != 4+1<<20 {
		t.Fatalf("the largest frames are %d and %d bytes", len(c), len(r))
	}
	client := newTestClient(t, serveTCP(t, &Server{Handler: HandlerFunc(func(_ context.Context, function, args string) (string, error) {
		return function + args + strings.Repeat("b", MaxResult-maxCall+len(function)), nil
	})}))
	args := strings.Repeat("a", maxCall)
	if got, err := client.Execute(t.Context(), "", args); got != args+"bbbbbbb" || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	_, err := client.Execute(t.Context(), "f", args[1:])
	wantError(t, err, FailedRequest, "the result is 1048550 bytes")
	_, err = client.Execute(t.Context(), "f", args)
	wantText(t, err, "are 1048543 bytes, and the limit is 1048542")
}

func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got != want {
		t.Errorf("took %v on the fake clock, want %v", got, want)
	}
}

func TestIdleTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, _ := servePipes(t, &Server{Handler: HandlerFunc(echo)})
		conn, start := ln.dial(), time.Now()
		<-time.After(9 * time.Minute)
		send(t, conn, unhex(capturedCall))
		wantResult(t, conn, "cat the dog")
		wantClosed(t, conn)
		wantElapsed(t, start, 19*time.Minute)
	})
}

func TestTrickleDoesNotExtendFrameTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, _ := servePipes(t, &Server{Handler: HandlerFunc(echo)})
		conn, start := ln.dial(), time.Now()
		for _, b := range unhex(capturedCall)[:9] {
			send(t, conn, []byte{b})
			<-time.After(time.Second)
		}
		wantClosed(t, conn)
		wantElapsed(t, start, 10*time.Second)
	})
}

func TestCallerThatDoesNotReadIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, _ := servePipes(t, &Server{Handler: HandlerFunc(echo), FrameTimeout: time.Second})
		conn := ln.dial()
		send(t, conn, unhex(capturedCall))
		<-time.After(time.Second + 1)
		wantClosed(t, conn)
	})
}

func TestCallTimeoutKeepsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, _ := servePipes(t, &Server{Handler: HandlerFunc(func(ctx context.Context, _, _ string) (string, error) {
			<-ctx.Done()
			return "", errors.New("store: i/o timeout")
		})})
		conn := ln.dial()
		for range 2 {
			start := time.Now()
			send(t, conn, unhex(capturedCall))
			_, err := receive(conn)
			wantError(t, err, ServerTimeout, "within 30s: store: i/o timeout")
			wantElapsed(t, start, 30*time.Second)
		}
	})
}

func TestHandlerThatIgnoresItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		ln, stop := servePipes(t, &Server{MaxCalls: 1, Handler: HandlerFunc(func(context.Context, string, string) (string, error) {
			<-release
			return "late", nil
		})})
		conn, start := ln.dial(), time.Now()
		send(t, conn, unhex(capturedCall))
		_, err := receive(conn)
		wantError(t, err, ServerTimeout, "30s")
		wantClosed(t, conn)
		wantElapsed(t, start, 31*time.Second)

		conn = ln.dial()
		send(t, conn, unhex(capturedCall))
		_, err = receive(conn)
		wantError(t, err, ServerTimeout, "waiting behind the 1 calls of Server.MaxCalls")

		start = time.Now()
		wantText(t, stop(), "1 of the handler's calls still running")
		wantElapsed(t, start, 8*time.Second)
	})
}

func TestShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, stop := servePipes(t, &Server{Handler: HandlerFunc(func(ctx context.Context, function, args string) (string, error) {
			if function == "endless" {
				return waitForEnd(ctx, function, args)
			}
			<-time.After(2 * time.Second)
			return "done", ctx.Err()
		})})
		idle, partial, short, endless, deaf := ln.dial(), ln.dial(), ln.dial(), ln.dial(), ln.dial()
		send(t, partial, unhex(capturedCall)[:9])
		send(t, short, unhex(capturedCall))
		send(t, deaf, unhex(capturedCall))
		send(t, endless, encodeCall(1, call{function: "endless"}))
		synctest.Wait()

		start, stopped := time.Now(), make(chan error)
		go func() { stopped <- stop() }()
		<-ln.closed
		wantClosed(t, idle)
		wantClosed(t, partial)
		wantElapsed(t, start, 0)

		wantResult(t, short, "done")
		wantClosed(t, short)
		wantElapsed(t, start, 2*time.Second)

		_, err := receive(endless)
		wantError(t, err, ServerShutdown, "stopped")
		wantElapsed(t, start, 5*time.Second)

		if err := <-stopped; err != nil {
			t.Error(err)
		}
		wantElapsed(t, start, 6*time.Second)
		wantClosed(t, deaf)
	})
}

func TestAcceptErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ln, stop := servePipes(t, &Server{Handler: HandlerFunc(echo)})
		ln.errs <- &net.OpError{Op: "accept", Err: syscall.EMFILE}
		conn := ln.dial()
		send(t, conn, unhex(capturedCall))
		wantResult(t, conn, "cat the dog")

		broken := errors.New("broken")
		ln.errs <- broken
		wantClosed(t, conn)
		if err := stop(); !errors.Is(err, broken) {
			t.Errorf("got %v, want the listener's error", err)
		}
	})
}

func TestBadSettings(t *testing.T) {
	for text, s := range map[string]*Server{
		"Handler is nil":     {},
		"no certificate":     {Handler: HandlerFunc(echo), TLS: new(tls.Config)},
		"MaxConns is -1":     {Handler: HandlerFunc(echo), MaxConns: -1},
		"CallTimeout is -1s": {Handler: HandlerFunc(echo), CallTimeout: -time.Second},
	} {
		ln, stop := servePipes(t, s)
		<-ln.closed
		wantText(t, stop(), text)
	}
}

// lateContext is past its deadline, and has not noticed yet.
type lateContext struct{ context.Context }

func (lateContext) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

func TestSocketTimeoutAheadOfTheContext(t *testing.T) {
	ctx := lateContext{t.Context()}
	wantError(t, new(Server).failure(ctx, syscall.ETIMEDOUT), ServerTimeout, "timed out")
	if _, err := newTestClient(t, listen(t).Addr().String()).Execute(ctx, "f", ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the client got %v", err)
	}
}
