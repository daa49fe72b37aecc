package testenv

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	chunkSize = 64 << 10
	// settleTime is how long a trapped link must be silent after a reply before it is cut. A server
	// answers the start of a pipeline while the rest is on its way, and the rest must arrive too.
	settleTime = 50 * time.Millisecond
)

// link is one client's connection through a [Proxy]. The proxy's mutex guards its state.
type link struct {
	proxy  *Proxy
	client net.Conn
	server *net.TCPConn

	closed   bool
	answered bool  // the server spoke last
	trap     *trap // set once a request has matched; replies are dropped from then on
}

func (l *link) run() {
	var requests sync.WaitGroup
	requests.Go(l.forwardRequests)
	l.forwardReplies()

	l.proxy.mu.Lock()
	l.closeLocked()
	l.proxy.mu.Unlock()
	requests.Wait()
	if l.trap != nil {
		close(l.trap.sprung)
	}
}

func (l *link) closeLocked() {
	l.closed = true
	l.client.Close()
	l.server.Close()
	delete(l.proxy.links, l)
	l.proxy.changed.Broadcast()
}

// pass waits out a hold, calls step under the mutex, and reports whether the link is still open.
func (l *link) pass(step func()) bool {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	for l.proxy.held && !l.closed {
		l.proxy.changed.Wait()
	}
	if !l.closed {
		step()
	}
	return !l.closed
}

func (l *link) forwardRequests() {
	// Only half: the server still runs what it was sent, and then ends the link.
	defer l.server.CloseWrite() //nolint:errcheck // it fails only if the link has ended already

	chunk := make([]byte, chunkSize)
	var request []byte
	more := false // the last read filled the chunk, so this one continues its request
	for {
		n, err := l.client.Read(chunk)
		open := l.pass(func() {
			if n == 0 {
				return
			}
			trap, gate := l.proxy.trap, l.proxy.gate
			watched := trap != nil || gate != nil
			if !watched || l.answered && !more {
				request = request[:0]
			}
			l.answered, more = false, n == len(chunk)
			if !watched || l.trap != nil {
				return
			}
			if request = append(request, chunk[:n]...); trap != nil && trap.match(request) {
				l.trap, l.proxy.trap = trap, nil
			} else if gate != nil && gate.match(request) {
				gate.holdLocked(l)
				request = request[:0] // or it would match the next gate too
			}
		})
		if !open || err != nil {
			return
		}
		if _, err := l.server.Write(chunk[:n]); err != nil {
			return
		}
	}
}

func (l *link) forwardReplies() {
	chunk := make([]byte, chunkSize)
	for {
		n, err := l.server.Read(chunk)
		var trapped, answered bool
		open := l.pass(func() {
			l.answered = l.answered || n > 0
			trapped, answered = l.trap != nil, l.answered
		})
		silent := errors.Is(err, os.ErrDeadlineExceeded)
		switch {
		case !open, silent && answered, !silent && err != nil:
			return
		case trapped:
			err = l.server.SetReadDeadline(time.Now().Add(settleTime))
		default:
			_, err = l.client.Write(chunk[:n])
		}
		if err != nil {
			return
		}
	}
}
