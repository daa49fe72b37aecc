package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/prommetrics"
	"github.com/gotrident/go-trident/trident/statuspage"
)

func routes(job *trident.Job) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/{$}", statuspage.New(job))
	mux.Handle("GET /healthz", statuspage.Health(job))
	mux.Handle("GET /readyz", statuspage.Ready(job))
	mux.Handle("GET /metrics", prommetrics.Handler(job))
	mux.Handle("/drpc/", job.DRPCHandler())
	return mux
}

// drainTime is how long the requests under way may take once the job has ended.
const drainTime = 2 * time.Second

// runWithHTTP listens first, so that a port that is taken does not stop a copy that is running.
func runWithHTTP(ctx context.Context, job *trident.Job, addr string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return fmt.Errorf("-http: %w", err)
	}
	server := &http.Server{
		Handler: routes(job), ConnState: new(waiting).track, MaxHeaderBytes: 32 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("-http: %w", err)
		}
		return nil
	})
	both.Go(func() error {
		err := job.Run(ctx)
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		if server.Shutdown(drain) != nil {
			server.Close()
		}
		return err
	})
	return both.Wait()
}
