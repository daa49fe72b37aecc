package drpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"
)

const (
	// grace is how long the server waits for what should be immediate: for a
	// handler to notice that its context has ended, or a caller to take a last reply.
	grace = time.Second
	// maxTurnedAway bounds the connections past MaxConns that are being told so.
	maxTurnedAway = 64
	// acceptPause is the wait after the process ran out of descriptors or the like.
	acceptPause = 100 * time.Millisecond
)

var errStopped = errors.New("the server has stopped")

// A service is a server at work on one listener.
type service struct {
	*Server
	admitted, turnedAway room
	running              sync.WaitGroup
	warned               time.Time
	// abandon closes the connections that are left after the drain.
	abandon func()
}

// serve runs protocol, which takes connections until ctx ends and runs their handlers under calls, and then drains.
func (s *Server) serve(ctx context.Context, ln net.Listener, protocol func(v *service, ctx, calls context.Context, ln net.Listener) error) error {
	closeListener := sync.OnceFunc(func() { _ = ln.Close() })
	defer closeListener()
	if err := s.Validate(); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	calls, cancelCalls := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancelCalls(nil)

	v := &service{Server: s, admitted: room{limit: s.set.maxConns}, turnedAway: room{limit: maxTurnedAway}, abandon: func() {}}
	v.running.Go(func() {
		<-ctx.Done()
		closeListener()
	})
	err := protocol(v, ctx, calls, ln)
	stop()
	if errors.Is(err, errStopped) {
		err = nil
	}
	return errors.Join(err, v.drain(cancelCalls))
}

// accept returns the next connection with its seat. One that is not admitted is only to be told so.
func (v *service) accept(ctx context.Context, ln net.Listener) (_ net.Conn, _ *seat, admitted bool, _ error) {
	for ctx.Err() == nil {
		conn, err := ln.Accept()
		var passing interface{ Temporary() bool }
		switch {
		case err == nil:
			if v.set.tls != nil {
				conn = tls.Server(conn, v.set.tls)
			}
			s, admitted := v.seat(ctx, conn)
			return conn, s, admitted, nil
		case errors.As(err, &passing) && passing.Temporary():
			v.warn(ctx, "drpc: cannot accept connections; retrying", slog.Any("error", err))
			select {
			case <-ctx.Done():
			case <-time.After(acceptPause):
			}
		case ctx.Err() == nil:
			return nil, nil, false, fmt.Errorf("drpc: the listener on %v failed: %w", ln.Addr(), err)
		}
	}
	return nil, nil, false, errStopped
}

func (v *service) seat(ctx context.Context, conn net.Conn) (s *seat, admitted bool) {
	if v.admitted.isFull() {
		v.warn(ctx, "drpc: closing idle connections or refusing new ones; raise Server.MaxConns", slog.Int("limit", v.set.maxConns))
	}
	s = &seat{room: &v.admitted, evict: func() { hangUp(conn) }}
	if s.take(1) {
		return s, true
	}
	s.room = &v.turnedAway
	s.take(1) // Nobody works in this room, so there is always a seat to take.
	return s, false
}

// warn keeps a flood of connections from becoming a flood of log lines.
func (v *service) warn(ctx context.Context, message string, attr slog.Attr) {
	if time.Since(v.warned) >= time.Minute {
		v.warned = time.Now()
		v.set.logger.LogAttrs(ctx, slog.LevelWarn, message, attr)
	}
}

func (v *service) full() string {
	return fmt.Sprintf("the server has its limit of %d connections, all in a call; try again later, or raise Server.MaxConns", v.set.maxConns)
}

func (v *service) drain(cancelCalls context.CancelCauseFunc) error {
	done := make(chan struct{})
	go func() {
		v.running.Wait()
		close(done)
	}()
	endsWithin := func(d time.Duration) bool {
		select {
		case <-done:
			return true
		case <-time.After(d):
			return false
		}
	}
	if endsWithin(v.set.drainTimeout) {
		return nil
	}
	cancelCalls(errorf(ServerShutdown, "the server stopped before the call ended; call again when it is back"))
	if endsWithin(2 * grace) { // one for the handler, and one for its reply
		return nil
	}
	if v.abandon(); endsWithin(grace) {
		return nil
	}
	return fmt.Errorf("drpc: stopped with %d of the handler's calls still running; make it return when its context ends", v.calls.Load())
}

// socket is the connection beneath any TLS.
func socket(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

// hangUp never blocks, as closing TLS in good order may.
func hangUp(conn net.Conn) { _ = socket(conn).Close() }

// longAgo is a deadline that ends a read or a write at once.
func longAgo() time.Time { return time.Unix(1, 0) }
