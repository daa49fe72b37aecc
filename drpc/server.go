package drpc

import (
	"cmp"
	"context"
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
	// maxTurnedAway bounds the connections past MaxConns that are being told
	// so. Any more are closed without a word.
	maxTurnedAway = 64
	// acceptPause is the wait after the process ran out of descriptors or the like.
	acceptPause = 100 * time.Millisecond
)

// A Server answers DRPC calls. Only Handler is required: a zero field takes its
// default. Each connection carries one call at a time.
type Server struct {
	// Handler answers the calls.
	Handler Handler
	// Logger is told of panics and refusals. The default is [slog.Default].
	Logger *slog.Logger
	// CallTimeout bounds one call. The default is 30 seconds.
	CallTimeout time.Duration
	// IdleTimeout closes a connection that starts no call. The default is 10
	// minutes, which is long because a plain Thrift client does not reconnect.
	IdleTimeout time.Duration
	// FrameTimeout bounds the reading of a call from its first byte, and the
	// writing of a reply. The default is 10 seconds.
	FrameTimeout time.Duration
	// DrainTimeout is how long calls in progress may go on once the server
	// stops. The default is 5 seconds.
	DrainTimeout time.Duration
	// MaxConns bounds the connections of one Serve, and so its calls and its
	// memory. Further ones are refused. The default is 1024.
	MaxConns int
}

// Serve answers calls on ln until ctx ends or ln fails, and closes ln. Handlers
// see the values of ctx, but not its end: calls in progress get DrainTimeout to
// finish, and are then cancelled and answered with [ServerShutdown].
//
// Serve returns nil once ctx has ended and all its goroutines are gone. If a
// handler ignores its cancellation, Serve gives up on it after three more
// seconds and says so in an error.
func (s *Server) Serve(ctx context.Context, ln net.Listener) error {
	closeListener := sync.OnceFunc(func() { _ = ln.Close() })
	defer closeListener()
	settings, err := s.withDefaults()
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	calls, cancelCalls := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancelCalls(nil)

	v := &service{
		Server:     settings,
		admitted:   make(chan struct{}, settings.MaxConns),
		turnedAway: make(chan struct{}, maxTurnedAway),
	}
	v.running.Go(func() {
		<-ctx.Done()
		closeListener()
	})
	err = v.accept(ctx, calls, ln)
	stop()
	return errors.Join(err, v.drain(cancelCalls))
}

func (s *Server) withDefaults() (Server, error) {
	if s.Handler == nil {
		return Server{}, errors.New("drpc: Server.Handler is nil; set it to what answers the calls")
	}
	var errs []error
	settings := Server{
		Handler:      s.Handler,
		Logger:       cmp.Or(s.Logger, slog.Default()),
		CallTimeout:  limit(&errs, "CallTimeout", s.CallTimeout, 30*time.Second),
		IdleTimeout:  limit(&errs, "IdleTimeout", s.IdleTimeout, 10*time.Minute),
		FrameTimeout: limit(&errs, "FrameTimeout", s.FrameTimeout, 10*time.Second),
		DrainTimeout: limit(&errs, "DrainTimeout", s.DrainTimeout, 5*time.Second),
		MaxConns:     limit(&errs, "MaxConns", s.MaxConns, 1024),
	}
	return settings, errors.Join(errs...)
}

func limit[T int | time.Duration](errs *[]error, name string, value, standard T) T {
	if value < 0 {
		*errs = append(*errs, fmt.Errorf("drpc: Server.%s is %v; make it positive, or zero for the default of %v", name, value, standard))
	}
	return cmp.Or(value, standard)
}

// service is the state of one Serve. A connection keeps its place in admitted
// until its handler has returned, so MaxConns also bounds handlers that hang.
type service struct {
	Server
	admitted   chan struct{}
	turnedAway chan struct{}
	running    sync.WaitGroup
}

// accept takes connections until ctx ends. Their handlers run under calls.
func (v *service) accept(ctx, calls context.Context, ln net.Listener) error {
	var warned time.Time
	// A flood of connections must not become a flood of log lines.
	warn := func(message string, attr slog.Attr) {
		if time.Since(warned) >= time.Minute {
			warned = time.Now()
			v.Logger.LogAttrs(ctx, slog.LevelWarn, message, attr)
		}
	}
	for ctx.Err() == nil {
		conn, err := ln.Accept()
		var passing interface{ Temporary() bool }
		switch {
		case err == nil:
			if !v.start(v.admitted, conn, func(c *serverConn) { c.serve(ctx, calls) }) {
				warn("drpc: refusing connections; raise Server.MaxConns", slog.Int("limit", v.MaxConns))
				v.turnAway(ctx, conn)
			}
		case errors.As(err, &passing) && passing.Temporary():
			warn("drpc: cannot accept connections; retrying", slog.Any("error", err))
			select {
			case <-ctx.Done():
			case <-time.After(acceptPause):
			}
		case ctx.Err() == nil:
			return fmt.Errorf("drpc: the listener on %v failed: %w", ln.Addr(), err)
		}
	}
	return nil
}

// start runs work on conn and then closes it, if places has room.
func (v *service) start(places chan struct{}, conn net.Conn, work func(*serverConn)) bool {
	select {
	case places <- struct{}{}:
	default:
		return false
	}
	v.running.Go(func() {
		c := newServerConn(&v.Server, conn)
		work(c)
		c.close()
		c.handlers.Wait()
		<-places
	})
	return true
}

func (v *service) turnAway(ctx context.Context, conn net.Conn) {
	told := v.start(v.turnedAway, conn, func(c *serverConn) {
		c.refuseAndHangUp(ctx, header{method: method}, &refusal{codeInternalError,
			fmt.Sprintf("the server has its limit of %d connections; try again later, or raise Server.MaxConns", v.MaxConns)})
	})
	if !told {
		_ = conn.Close()
	}
}

func (v *service) drain(cancelCalls context.CancelCauseFunc) error {
	done := make(chan struct{})
	go func() {
		v.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-time.After(v.DrainTimeout):
	}
	cancelCalls(errorf(ServerShutdown, "the server stopped before the call ended; call again when it is back"))
	select {
	case <-done:
		return nil
	case <-time.After(3 * grace): // one for the handler, one for its reply, one to spare
		return fmt.Errorf("drpc: stopped with %d of the handler's calls still running; make it return when its context ends", len(v.admitted))
	}
}
