package drpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// scripted answers one captured call with the given bytes, and hangs up.
func scripted(t *testing.T, answer []byte) *Client {
	t.Helper()
	ln, done := listen(t), make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		conn, err := ln.Accept()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = conn.Close() }()
		got := make([]byte, len(capturedCall)/2)
		_, err = io.ReadFull(conn, got)
		if diff := cmp.Diff(unhex(capturedCall), got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
		_, _ = conn.Write(answer)
	}()
	return newTestClient(t, ln.Addr().String())
}

func TestClientReadsReplies(t *testing.T) {
	for name, tc := range map[string]struct {
		answer       []byte
		result, text string
	}{
		"captured result":  {answer: unhex(capturedResult), result: "[[6]]"},
		"captured failure": {answer: unhex(capturedFailure), text: "drpc: FAILED_REQUEST: boom"},
		"empty result":     {answer: framed(replyHeader + "0b0000 00000000 00")},
		"old header":       {answer: framed("00000007 65786563757465 02 00000001 0b0000 00000001 78 00"), result: "x"},
		"unknown fields":   {answer: framed(replyHeader + everyType + "0b0000 00000001 78 00"), result: "x"},
		"unauthorized":     {answer: framed(replyHeader + "0c0002 0b0001 00000001 78 00 00"), text: "UNAUTHORIZED: x"},
		"no error type":    {answer: framed(replyHeader + "0c0001 0b0001 00000001 78" + everyType + "00 00"), text: "INTERNAL_ERROR: x"},
		"new error type":   {answer: framed(replyHeader + "0c0001 0b0001 00000001 78 080002 00000004 00 00"), text: "INTERNAL_ERROR: x"},
		"exception":        {answer: framed(exceptionHeader + "0b0001 00000001 78 080002 00000006 00"), text: "INTERNAL_ERROR: x"},
		"no result":        {answer: framed(replyHeader + "00"), text: "neither a result nor an error"},
		"another call's":   {answer: encodeReply(2, reply{result: "x"}), text: "not the reply to call 1"},
		"too large":        {answer: unhex("7fffffff"), text: "frame too large"},
		"cut short":        {answer: unhex(capturedResult)[:9], text: "unexpected EOF"},
		"nothing":          {text: "no reply"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := scripted(t, tc.answer).Execute(t.Context(), "words", "cat the dog")
			if got != tc.result || (tc.text == "" && err != nil) {
				t.Errorf("got %q, %v; want %q", got, err, tc.result)
			}
			if tc.text != "" {
				wantText(t, err, tc.text)
			}
		})
	}
}

// countingListener counts the connections that it has accepted.
type countingListener struct {
	net.Listener
	accepted atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted.Add(1)
	}
	return conn, err
}

func wantEcho(t *testing.T, client *Client, args string) {
	t.Helper()
	if got, err := client.Execute(t.Context(), "echo", args); got != args || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, args)
	}
}

func TestClientReusesItsConnection(t *testing.T) {
	ln := &countingListener{Listener: listen(t)}
	serveOn(t, &Server{Handler: HandlerFunc(func(_ context.Context, function, args string) (string, error) {
		if function != "echo" {
			return "", ErrUnknownFunction
		}
		return args, nil
	})}, ln)
	client := newTestClient(t, ln.Addr().String())
	for _, args := range []string{"", "naïve 猫", "\x00\xff"} {
		wantEcho(t, client, args)
		_, err := client.Execute(t.Context(), "other", args)
		wantError(t, err, FailedRequest, "unknown")
	}
	if n := ln.accepted.Load(); n != 1 {
		t.Errorf("opened %d connections, want 1", n)
	}
}

func TestConcurrentCalls(t *testing.T) {
	// No call is answered until all the client's connections carry one.
	var arrived atomic.Int32
	full := make(chan struct{})
	ln := &countingListener{Listener: listen(t)}
	serveOn(t, &Server{MaxCalls: maxClientConns, Handler: HandlerFunc(func(_ context.Context, _, args string) (string, error) {
		if arrived.Add(1) == maxClientConns {
			close(full)
		}
		<-full
		return args, nil
	})}, ln)
	client := newTestClient(t, ln.Addr().String())
	var callers sync.WaitGroup
	for caller := range 2 * maxClientConns {
		callers.Go(func() {
			for i := range 10 {
				wantEcho(t, client, fmt.Sprint(caller, i, strings.Repeat("x", 10*caller)))
			}
		})
	}
	callers.Wait()
	if n := ln.accepted.Load(); n != maxClientConns {
		t.Errorf("opened %d connections, want %d", n, maxClientConns)
	}
}

// sharedListener outlives each server, so that a restart keeps its port.
type sharedListener struct{ *net.TCPListener }

func (l sharedListener) Close() error { return l.SetDeadline(time.Unix(1, 0)) }

func TestClientReconnectsAfterARestart(t *testing.T) {
	ln := sharedListener{listen(t).(*net.TCPListener)}
	client := newTestClient(t, ln.Addr().String())
	for range 3 {
		if err := ln.SetDeadline(time.Time{}); err != nil {
			t.Fatal(err)
		}
		stop := serveOn(t, &Server{Handler: HandlerFunc(echo)}, ln)
		wantEcho(t, client, "a")
		if err := stop(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestClientIsToldOfAFullServer(t *testing.T) {
	ln := listen(t)
	second := newTestClient(t, ln.Addr().String())
	serveOn(t, &Server{MaxConns: 1, Handler: HandlerFunc(func(ctx context.Context, _, _ string) (string, error) {
		return second.Execute(ctx, "echo", "a")
	})}, ln)
	_, err := newTestClient(t, ln.Addr().String()).Execute(t.Context(), "echo", "a")
	wantError(t, err, InternalError, "limit of 1 connections")
}

func TestCancellingACallReachesTheHandler(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	client := newTestClient(t, serveTCP(t, &Server{Handler: HandlerFunc(func(ctx context.Context, function, args string) (string, error) {
		if function == "wait" {
			cancel()
			<-ctx.Done()
			ended <- ctx.Err()
		}
		return args, nil
	})}))
	if _, err := client.Execute(ctx, "wait", "stale"); !errors.Is(err, context.Canceled) {
		t.Errorf("the caller got %v", err)
	}
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the handler got %v", err)
	}
	wantEcho(t, client, "fresh")
}

func TestDeadlineEndsTheWaitForAConnection(t *testing.T) {
	client := newTestClient(t, listen(t).Addr().String())
	for range maxClientConns {
		client.turns <- struct{}{}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := client.Execute(ctx, "f", ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestCloseLetsACallFinish(t *testing.T) {
	ln := listen(t)
	client := NewClient(ln.Addr().String())
	serveOn(t, &Server{Handler: HandlerFunc(func(_ context.Context, _, args string) (string, error) {
		return args, client.Close()
	})}, ln)
	wantEcho(t, client, "a")
	if _, err := client.Execute(t.Context(), "f", ""); !errors.Is(err, net.ErrClosed) || len(client.idle) > 0 {
		t.Errorf("got %v, with %d connections kept", err, len(client.idle))
	}
}
