package drpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// A Server answers DRPC calls over Thrift and HTTP. Only Handler is required: a zero
// field takes its default. Its fields must not change after its first use.
type Server struct {
	// Handler answers the calls.
	Handler Handler
	// TLS, if set, is required of every connection to Serve and ServeHTTPOn.
	TLS *tls.Config
	// Authorize, if set, sees each call before it gets in line, many at a time. An
	// error refuses the call as [Unauthorized], unless it holds an [*Error].
	Authorize func(context.Context, Request) error
	// Logger is told of panics and refusals. The default is [slog.Default].
	Logger *slog.Logger
	// CallTimeout bounds one call, with its wait in line. The default is 30 seconds.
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
	// MaxConns bounds the connections of one listener. A further one takes the
	// place of the one that has kept the server waiting longest, and is refused
	// only if all are in a call. The default is 1024.
	MaxConns int
	// MaxCalls bounds the calls that Handler works on at once. Up to MaxConns more
	// wait in line, within their CallTimeout. The default is 64.
	MaxCalls int
	// MaxBuffered bounds the bytes of all calls and replies together, beyond the
	// first 16 KiB of each. Past it the slowest caller is cut off. The default is 64 MiB.
	MaxBuffered int

	once    sync.Once
	set     settings
	turns   *semaphore.Weighted
	calls   atomic.Int64 // at work or in line
	buffers room
}

type settings struct {
	tls                                                  *tls.Config
	logger                                               *slog.Logger
	callTimeout, idleTimeout, frameTimeout, drainTimeout time.Duration
	maxConns, maxCalls                                   int
	err                                                  error
}

// Serve answers Thrift calls on ln until ctx ends or ln fails, and closes ln.
// Handlers see the values of ctx, but not its end: calls in progress get
// DrainTimeout to finish, and are then cancelled and answered with [ServerShutdown].
//
// Serve returns nil once ctx has ended and all its goroutines are gone. If a
// handler ignores its cancellation, Serve gives up on it after three more
// seconds and says so in an error.
func (s *Server) Serve(ctx context.Context, ln net.Listener) error {
	return s.serve(ctx, ln, (*service).serveThrift)
}

// Validate reports the mistakes in the server's fields, which would otherwise show
// when it serves. It counts as the server's first use.
func (s *Server) Validate() error {
	s.once.Do(func() {
		var errs []error
		if s.Handler == nil {
			errs = append(errs, errors.New("drpc: Server.Handler is nil; set it to what answers the calls"))
		}
		if c := s.TLS; c != nil && len(c.Certificates) == 0 && c.GetCertificate == nil && c.GetConfigForClient == nil {
			errs = append(errs, errors.New("drpc: Server.TLS has no certificate; set its Certificates or GetCertificate"))
		}
		s.set = settings{
			logger:       cmp.Or(s.Logger, slog.Default()),
			callTimeout:  limit(&errs, "CallTimeout", s.CallTimeout, 30*time.Second),
			idleTimeout:  limit(&errs, "IdleTimeout", s.IdleTimeout, 10*time.Minute),
			frameTimeout: limit(&errs, "FrameTimeout", s.FrameTimeout, 10*time.Second),
			drainTimeout: limit(&errs, "DrainTimeout", s.DrainTimeout, 5*time.Second),
			maxConns:     limit(&errs, "MaxConns", s.MaxConns, 1024),
			maxCalls:     limit(&errs, "MaxCalls", s.MaxCalls, 64),
		}
		if s.set.tls = s.TLS.Clone(); s.TLS != nil {
			// A configuration shared with a web server may offer HTTP/2, which is not spoken here.
			s.set.tls.NextProtos = slices.DeleteFunc(slices.Clone(s.TLS.NextProtos), func(name string) bool { return name == "h2" })
		}
		s.buffers.limit = limit(&errs, "MaxBuffered", s.MaxBuffered, 64<<20)
		s.turns = semaphore.NewWeighted(int64(s.set.maxCalls))
		s.set.err = errors.Join(errs...)
	})
	return s.set.err
}

func limit[T int | time.Duration](errs *[]error, name string, value, standard T) T {
	if value < 0 {
		*errs = append(*errs, fmt.Errorf("drpc: Server.%s is %v; make it positive, or zero for the default of %v", name, value, standard))
		return standard
	}
	return cmp.Or(value, standard)
}
