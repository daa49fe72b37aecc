package trident

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/drpc"
)

// DRPC is how a job serves its functions: a server, whose Handler and Logger start as the job's.
type DRPC struct {
	drpc.Server
	// HTTPAddr is where to serve Storm's HTTP routes, such as "127.0.0.1:3774". By default nothing listens for them.
	HTTPAddr string
}

type drpcSettings struct {
	addr, site string
	configure  []func(*DRPC)
}

// WithDRPC serves the topology's DRPC functions over Storm's Thrift protocol while it runs. An empty address is
// [drpc.DefaultAddr], port 3772 on loopback. By default nothing listens.
//
// configure may add HTTP, TLS and authorization, and change the limits. Building a job calls it once.
func WithDRPC(addr string, configure ...func(*DRPC)) Option {
	at := site()
	return func(s *settings) { s.drpc = drpcSettings{cmp.Or(addr, drpc.DefaultAddr), at, configure} }
}

// DRPCHandler answers Storm's HTTP routes, for a server of your own to mount at "/drpc/". It has the authorization hook
// of [WithDRPC] and shares its limits on calls. Without that option each handler has the default limits to itself.
func (j *Job) DRPCHandler() http.Handler {
	if j.server == nil {
		return &drpc.Server{Handler: j, Logger: j.settings.Logger}
	}
	return &j.server.Server
}

// newServer gives nil without [WithDRPC].
func (s settings) newServer(h drpc.Handler) (*DRPC, error) {
	if s.drpc.addr == "" {
		return nil, nil
	}
	server := &DRPC{Server: drpc.Server{Handler: h, Logger: s.Logger}}
	for _, configure := range s.drpc.configure {
		if configure != nil {
			configure(server)
		}
	}
	if err := server.Validate(); err != nil {
		return nil, &Mistake{Site: s.drpc.site, Err: err}
	}
	return server, nil
}

// Execute answers a DRPC call from committed values, whether the job is running or not. [drpc.Ask] also gives
// their txid and age, and [drpc.Query] decodes the rows.
func (j *Job) Execute(ctx context.Context, function, args string) (string, error) {
	return j.engine.ExecuteAndCount(ctx, function, args)
}

// serveDRPC calls run, beside a server if the job has one.
func (j *Job) serveDRPC(ctx context.Context, run func(context.Context) error) error {
	server := j.server
	if server == nil {
		return run(ctx)
	}
	// A port that is taken must fail the job before it takes over from one that is running.
	thrift, err := drpc.Listen(context.WithoutCancel(ctx), j.settings.drpc.addr)
	if err != nil {
		return err
	}
	var web net.Listener
	if server.HTTPAddr != "" {
		if web, err = drpc.ListenHTTP(context.WithoutCancel(ctx), server.HTTPAddr); err != nil {
			return errors.Join(err, thrift.Close())
		}
	}
	all, ctx := errgroup.WithContext(ctx)
	j.settings.Logger.Info("serving DRPC", "addr", thrift.Addr().String())
	all.Go(func() error { return server.Serve(ctx, thrift) })
	if web != nil {
		j.settings.Logger.Info("serving DRPC over HTTP", "addr", web.Addr().String())
		all.Go(func() error { return server.ServeHTTPOn(ctx, web) })
	}
	all.Go(func() error { return run(ctx) })
	return all.Wait()
}
