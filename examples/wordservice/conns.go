package main

import (
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxWaiting bounds the connections that have no request under way, which net/http would keep in any number.
const maxWaiting = 1024

// waiting closes the connection that has waited longest when there are too many, so that a new caller is still served.
type waiting struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (w *waiting) track(conn net.Conn, state http.ConnState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if at := slices.Index(w.conns, conn); at >= 0 {
		w.conns = slices.Delete(w.conns, at, at+1)
	}
	if state == http.StateNew || state == http.StateIdle {
		w.conns = append(w.conns, conn)
	}
	if len(w.conns) > maxWaiting {
		w.conns[0].Close()
		w.conns = slices.Delete(w.conns, 0, 1)
	}
}
