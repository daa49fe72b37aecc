package drpc

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// maxHeader bounds a request's path and headers. net/http allows 4 KiB on top of what it is told.
const maxHeader = 32<<10 - 4<<10

// ServeHTTPOn is [Server.Serve] for the routes of [Server.ServeHTTP], with the same TLS, limits and drain. It speaks
// HTTP/1.1, where a connection carries one call at a time.
func (s *Server) ServeHTTPOn(ctx context.Context, ln net.Listener) error {
	return s.serve(ctx, ln, (*service).serveHTTP)
}

// An httpConn is what the service knows of a connection that net/http serves.
type httpConn struct {
	seat     *seat
	admitted bool
	// answering is set from the end of a request's header to the end of its reply.
	answering atomic.Bool
	unwatch   func() bool
}

type httpConnKey struct{}

type httpListener struct {
	net.Listener
	accept func() (net.Conn, error)
}

func (l httpListener) Accept() (net.Conn, error) { return l.accept() }

// Close leaves the listener to the service, which has closed it by then.
func (httpListener) Close() error { return nil }

func (v *service) serveHTTP(ctx, calls context.Context, ln net.Listener) error {
	var conns sync.Map
	find := func(conn net.Conn) *httpConn {
		c, _ := conns.Load(conn)
		return c.(*httpConn)
	}
	server := &http.Server{
		Handler:        http.HandlerFunc(v.answerOwnHTTP),
		ReadTimeout:    v.set.frameTimeout,
		IdleTimeout:    v.set.idleTimeout,
		MaxHeaderBytes: maxHeader,
		Protocols:      new(http.Protocols),
		ErrorLog:       slog.NewLogLogger(v.set.logger.Handler(), slog.LevelDebug),
		BaseContext:    func(net.Listener) context.Context { return calls },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, httpConnKey{}, find(conn))
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch c := find(conn); state {
			case http.StateIdle:
				if c.answering.Store(false); ctx.Err() != nil {
					hangUp(conn)
				}
			case http.StateClosed:
				conns.Delete(conn)
				c.unwatch()
				c.seat.leave()
				v.running.Done()
			}
		},
	}
	server.Protocols.SetHTTP1(true)
	err := server.Serve(httpListener{ln, func() (net.Conn, error) {
		conn, seat, admitted, err := v.accept(ctx, ln)
		if err != nil {
			return nil, err
		}
		c := &httpConn{seat: seat, admitted: admitted}
		c.unwatch = context.AfterFunc(ctx, func() {
			if !c.answering.Load() {
				hangUp(conn)
			}
		})
		conns.Store(conn, c)
		v.running.Add(1)
		return conn, nil
	}})
	v.abandon = func() { conns.Range(func(conn, _ any) bool { hangUp(conn.(net.Conn)); return true }) }
	return err
}

func (v *service) answerOwnHTTP(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(httpConnKey{}).(*httpConn)
	c.answering.Store(true)
	if !c.admitted {
		w.Header().Set("Connection", "close")
		writeFailure(w, httpFailureOf(&Error{InternalError, v.full()}))
		return
	}
	v.answerHTTP(w, r, &v.running, c.seat)
}
