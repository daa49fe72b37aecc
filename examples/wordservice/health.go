package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/trident"
)

// health answers 200 while the job runs and Redis answers, and otherwise 503 with the cause.
type health struct {
	server http.Server
	rdb    *redis.Client

	mu      sync.Mutex
	txid    int64
	trouble error
}

func serveHealth(ctx context.Context, addr string, rdb *redis.Client) (*health, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("-http: %w", err)
	}
	h, mux := &health{rdb: rdb, trouble: errors.New("starting")}, http.NewServeMux()
	mux.Handle("GET /{$}", h)
	mux.Handle("GET /healthz", h)
	h.server = http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() {
		if err := h.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the health check has stopped", "error", err)
		}
	}()
	return h, nil
}

func (h *health) close() { h.server.Close() }

func (h *health) hooks() trident.Hooks {
	return trident.Hooks{
		Resumed:   func(txid int64) { h.set(txid, nil) },
		Committed: func(batch trident.Batch) { h.set(batch.TxID, nil) },
		Failed:    func(err error) { h.set(0, err) },
	}
}

func (h *health) set(txid int64, trouble error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.txid, h.trouble = txid, trouble
}

func (h *health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	txid, trouble := h.txid, h.trouble
	h.mu.Unlock()
	if trouble == nil {
		trouble = h.rdb.Ping(r.Context()).Err() // An idle job would not notice.
	}
	if trouble != nil {
		http.Error(w, trouble.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintf(w, "ok, txid %d\n", txid)
}
