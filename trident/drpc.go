package trident

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/drpc"
)

type drpcSettings struct {
	addr string
}

// WithDRPC serves the topology's DRPC functions over Storm's Thrift protocol while it runs. An empty address is
// [drpc.DefaultAddr], port 3772 on loopback. By default nothing listens.
func WithDRPC(addr string) Option {
	return func(s *settings) {
		if s.drpc.addr = addr; addr == "" {
			s.drpc.addr = drpc.DefaultAddr
		}
	}
}

// Execute answers a DRPC call from committed values, whether the job is running or not.
func (j *Job) Execute(ctx context.Context, function, args string) (string, error) {
	return j.engine.Execute(ctx, function, args)
}

// serveDRPC calls run, beside a server if the job has one.
func (j *Job) serveDRPC(ctx context.Context, run func(context.Context) error) error {
	if j.settings.drpc.addr == "" {
		return run(ctx)
	}
	// A port that is taken must fail the job before it takes over from one that is running.
	listener, err := drpc.Listen(context.WithoutCancel(ctx), j.settings.drpc.addr)
	if err != nil {
		return err
	}
	j.settings.Logger.Info("serving DRPC", "addr", listener.Addr().String())
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return run(ctx) })
	both.Go(func() error { return (&drpc.Server{Handler: j, Logger: j.settings.Logger}).Serve(ctx, listener) })
	return both.Wait()
}
