package drpc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A protocol lets one test hold Thrift and HTTP to the same promise.
type protocol struct {
	serve   func(*Server, context.Context, net.Listener) error
	encode  func(function, args string) []byte
	receive func(net.Conn) (string, error)
}

func eachProtocol(t *testing.T, test func(*testing.T, protocol)) {
	for name, p := range map[string]protocol{
		"thrift": {(*Server).Serve, func(f, args string) []byte { return encodeCall(1, call{function: f, args: args}) }, receive},
		"http":   {(*Server).ServeHTTPOn, post, receiveHTTP},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, p) }) })
	}
}

func post(function, args string) []byte {
	return fmt.Appendf(nil, "POST /drpc/%s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", function, len(args), args)
}

func receiveHTTP(conn net.Conn) (string, error) {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return string(body), err
	}
	var failure httpFailure
	if err := json.Unmarshal(body, &failure); err != nil {
		return "", fmt.Errorf("%s: %w", response.Status, err)
	}
	types := map[int]ErrorType{400: FailedRequest, 413: FailedRequest, 401: Unauthorized, 503: ServerShutdown, 504: ServerTimeout}
	return "", &Error{types[response.StatusCode], failure.Message}
}

func (p protocol) start(t *testing.T, s *Server) (ln *pipeListener, stop func() error) {
	ln = newPipeListener()
	return ln, serveBy(t, p.serve, s, ln)
}

// put writes on a goroutine, since a pipe has no buffer, and returns once the server has taken what it will.
func put(conn net.Conn, data []byte) net.Conn {
	go func() { _, _ = conn.Write(data) }()
	synctest.Wait()
	return conn
}

func (p protocol) wantResult(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, err := p.receive(conn); got != want || err != nil {
		t.Fatalf("got %.40q, %v; want %.40q", got, err, want)
	}
	synctest.Wait()
}

func (p protocol) wantError(t *testing.T, conn net.Conn, typ ErrorType, text string) {
	t.Helper()
	_, err := p.receive(conn)
	wantError(t, err, typ, text)
	synctest.Wait()
}

// slowEcho takes as long as its function's name says.
func slowEcho(ctx context.Context, function, args string) (string, error) {
	d, _ := time.ParseDuration(function)
	select {
	case <-time.After(d):
		return args, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func TestSlowCallersDoNotLockOutALiveOne(t *testing.T) {
	for name, share := range map[string]float64{"silent": 0, "half a call": 0.5, "never reads": 1} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, p protocol) {
				var log logBuffer
				ln, _ := p.start(t, &Server{Handler: HandlerFunc(echo), MaxConns: 4, MaxCalls: 1, Logger: log.logger()})
				start, request := time.Now(), p.encode("f", "a")
				var slow []net.Conn
				for range 20 {
					slow = append(slow, put(ln.dial(), request[:int(share*float64(len(request)))]))
				}
				p.wantResult(t, put(ln.dial(), request), "a")
				for _, conn := range slow[:17] {
					wantClosed(t, conn)
				}
				wantElapsed(t, start, 0)
				if n := strings.Count(log.String(), "MaxConns"); n != 1 {
					t.Errorf("logged %d warnings, want 1", n)
				}
			})
		})
	}
}

func TestAFloodSparesAClientThatHasCalled(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, _ := p.start(t, &Server{Handler: HandlerFunc(echo), MaxConns: 8})
		regular := ln.dial()
		for range 2 {
			p.wantResult(t, put(regular, p.encode("f", "a")), "a")
			for range 50 {
				ln.dial()
			}
		}
	})
}

func TestNewcomersDoNotEvictEachOtherWhileOldClientsIdle(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, _ := p.start(t, &Server{Handler: HandlerFunc(echo), MaxConns: 8})
		for range 8 {
			p.wantResult(t, put(ln.dial(), p.encode("f", "a")), "a")
		}
		for _, conn := range []net.Conn{ln.dial(), ln.dial(), ln.dial()} {
			p.wantResult(t, put(conn, p.encode("f", "b")), "b")
		}
	})
}

func TestAServerFullOfCallsRefusesWithAReason(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, _ := p.start(t, &Server{Handler: HandlerFunc(slowEcho), MaxConns: 1})
		busy, first := put(ln.dial(), p.encode("1s", "a")), ln.dial()
		for range maxTurnedAway - 1 {
			ln.dial()
		}
		p.wantError(t, put(ln.dial(), p.encode("0s", "b")), InternalError, "limit of 1 connections")
		wantClosed(t, first)
		p.wantResult(t, busy, "a")
	})
}

func TestCallsPastTheCapWaitInLine(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, _ := p.start(t, &Server{Handler: HandlerFunc(slowEcho), MaxCalls: 2, CallTimeout: 25 * time.Second})
		start := time.Now()
		var conns []net.Conn
		for range 5 {
			conns = append(conns, put(ln.dial(), p.encode("10s", "a")))
		}
		for i, conn := range conns[:4] {
			p.wantResult(t, conn, "a")
			wantElapsed(t, start, time.Duration(1+i/2)*10*time.Second)
		}
		p.wantError(t, conns[4], ServerTimeout, "within 25s")
		wantElapsed(t, start, 25*time.Second)
	})
}

func TestLargeCallsShareABudget(t *testing.T) {
	large := strings.Repeat("a", 100<<10)
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, _ := p.start(t, &Server{Handler: HandlerFunc(slowEcho), MaxBuffered: 200 << 10})
		start, request := time.Now(), p.encode("0s", large)
		stalled, deaf := put(ln.dial(), request[:len(request)-1]), put(ln.dial(), request)
		first, second := put(ln.dial(), p.encode("1s", large)), put(ln.dial(), p.encode("2s", large))
		for _, conn := range []net.Conn{stalled, deaf} {
			if got, err := p.receive(conn); err == nil {
				t.Errorf("a slow caller kept its bytes, and got %d", len(got))
			}
		}
		p.wantError(t, put(ln.dial(), request), InternalError, "MaxBuffered")
		p.wantResult(t, put(ln.dial(), p.encode("0s", "small")), "small")
		wantElapsed(t, start, 0)
		p.wantResult(t, first, large)
		p.wantResult(t, second, large)
		for range 3 {
			p.wantResult(t, put(first, request), large)
		}
	})
}

func TestAResultPastALimitIsRefused(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, _ := p.start(t, &Server{MaxBuffered: 1 << 10, Handler: HandlerFunc(func(_ context.Context, _, args string) (string, error) {
			return strings.Repeat("a", MaxResult+len(args)), nil
		})})
		conn := ln.dial()
		p.wantError(t, put(conn, p.encode("f", "a")), FailedRequest, "the result is 1048550 bytes")
		p.wantError(t, put(conn, p.encode("f", "")), InternalError, "MaxBuffered")
	})
}

func TestAuthorize(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		var calls atomic.Int32
		ln, _ := p.start(t, &Server{
			MaxCalls: 1,
			Handler: HandlerFunc(func(ctx context.Context, function, args string) (string, error) {
				calls.Add(1)
				return slowEcho(ctx, function, args)
			}),
			Authorize: func(_ context.Context, r Request) error {
				switch r.Args {
				case "friend":
					return nil
				case "panic":
					panic("boom")
				case "later":
					return &Error{InternalError, "the directory is down"}
				}
				return fmt.Errorf("%s may not call %s", r.Addr, r.Function)
			},
		})
		start, friend, conn := time.Now(), put(ln.dial(), p.encode("1s", "friend")), ln.dial()
		p.wantError(t, put(conn, p.encode("f", "foe")), Unauthorized, "pipe may not call f")
		p.wantError(t, put(conn, p.encode("f", "panic")), InternalError, "panicked")
		p.wantError(t, put(conn, p.encode("f", "later")), InternalError, "directory")
		wantElapsed(t, start, 0)
		if p.wantResult(t, friend, "friend"); calls.Load() != 1 {
			t.Errorf("the handler got %d calls, want 1", calls.Load())
		}
	})
}

func TestDrain(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, stop := p.start(t, &Server{Handler: HandlerFunc(slowEcho)})
		silent, idle := ln.dial(), ln.dial()
		p.wantResult(t, put(idle, p.encode("0s", "a")), "a")
		short, endless := put(ln.dial(), p.encode("2s", "done")), put(ln.dial(), p.encode("1h", ""))
		put(ln.dial(), p.encode("0s", "never read"))

		start, stopped := time.Now(), make(chan error)
		go func() { stopped <- stop() }()
		wantClosed(t, silent)
		wantClosed(t, idle)
		wantElapsed(t, start, 0)
		p.wantResult(t, short, "done")
		wantClosed(t, short)
		wantElapsed(t, start, 2*time.Second)
		p.wantError(t, endless, ServerShutdown, "stopped")
		wantElapsed(t, start, 5*time.Second)
		if err := <-stopped; err != nil || time.Since(start) > 7*time.Second {
			t.Errorf("stopped after %v with %v", time.Since(start), err)
		}
	})
}

func TestSlowCallersRunOutOfTime(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, _ := p.start(t, &Server{Handler: HandlerFunc(slowEcho)})
		request := p.encode("0s", "abc")
		head, tail, deaf, idle := put(ln.dial(), request[:3]), put(ln.dial(), request[:len(request)-1]), put(ln.dial(), request), ln.dial()
		start := time.Now()
		p.wantResult(t, put(idle, p.encode("20s", "a")), "a") // A call may outlast FrameTimeout.
		for _, conn := range []net.Conn{head, tail, deaf} {
			if rest, err := io.ReadAll(conn); err != nil || len(rest) > 0 && !strings.HasPrefix(string(rest), "HTTP/1.1 400") {
				t.Errorf("got %q, %v; want a refusal or the end of the connection", rest, err)
			}
		}
		wantElapsed(t, start, 20*time.Second)
		wantClosed(t, idle)
		wantElapsed(t, start, 20*time.Second+10*time.Minute)
	})
}

func TestAListenerThatFailsEndsTheService(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		ln, stop := p.start(t, &Server{Handler: HandlerFunc(echo)})
		conn, broken := ln.dial(), errors.New("broken")
		ln.errs <- broken
		wantClosed(t, conn)
		if err := stop(); !errors.Is(err, broken) {
			t.Errorf("got %v, want the listener's error", err)
		}
	})
}
