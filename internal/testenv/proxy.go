package testenv

import (
	"net"
	"sync"
	"testing"
)

// Proxy forwards TCP connections to a server, and breaks them on demand. Its methods are safe for
// concurrent use.
type Proxy struct {
	Addr string // where clients connect

	t       testing.TB
	target  string
	workers sync.WaitGroup

	mu       sync.Mutex
	changed  sync.Cond    // signals the end of a hold or of a link
	listener net.Listener // nil while refusing
	links    map[*link]struct{}
	held     bool
	trap     *trap
	gate     *Gate
}

// trap is a pending [Proxy.CutAfter].
type trap struct {
	match  func([]byte) bool
	sprung chan struct{}
}

// StartProxy starts a proxy to target, which ends with the test. While the target is down, the
// proxy accepts connections and closes them. For Kafka, see [KafkaOptions].
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p := &Proxy{Addr: loopback(reservePort(t)), t: t, target: target, links: map[*link]struct{}{}}
	p.changed.L = &p.mu
	t.Cleanup(func() {
		p.Refuse()
		p.Cut()
		p.workers.Wait()
	})
	p.Accept()
	return p
}

// Refuse refuses new connections until [Proxy.Accept]. Open ones go on; [Proxy.Cut] ends them.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.listener.Close()
		p.listener = nil
	}
}

// Accept takes new connections again.
func (p *Proxy) Accept() {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		return
	}
	listener, err := net.Listen("tcp", p.Addr)
	if err != nil {
		p.t.Fatalf("proxy to %s: %v", p.target, err)
	}
	p.listener = listener
	p.workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.workers.Go(func() { p.serve(listener, client) })
		}
	})
}

// Hold stops all traffic, in both directions and on new connections too, until [Proxy.Release].
// Nothing is lost: a request arrives late even if its client has given up, as on a slow network.
func (p *Proxy) Hold() { p.setHeld(true) }

// Release delivers what was held.
func (p *Proxy) Release() { p.setHeld(false) }

func (p *Proxy) setHeld(held bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = held
	p.changed.Broadcast()
}

// Cut closes every open connection, and drops what was held on them.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.closeLocked()
	}
}

// CutAfter loses one reply: the next request that matches reaches the server, and once the server
// has answered, the connection is cut instead. The channel is closed after that.
//
// The proxy knows no protocol. It calls match with what a client has sent since its last reply,
// each time that grows, so the bytes may be part of a request or a whole pipeline. Calls do not
// overlap, and must not use the proxy. A second CutAfter replaces one that has not matched yet, and
// a nil match only withdraws it.
func (p *Proxy) CutAfter(match func(request []byte) bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if match == nil {
		p.trap = nil
		return nil
	}
	p.trap = &trap{match: match, sprung: make(chan struct{})}
	return p.trap.sprung
}

func (p *Proxy) serve(listener net.Listener, client net.Conn) {
	defer client.Close()
	server, err := net.DialTimeout("tcp", p.target, attemptTimeout)
	if err != nil {
		return
	}
	defer server.Close()

	l := &link{proxy: p, client: client, server: server.(*net.TCPConn)}
	p.mu.Lock()
	// Refuse and Cut may both have run during the dial, and must leave no connection behind.
	refused := p.listener != listener
	if !refused {
		p.links[l] = struct{}{}
	}
	p.mu.Unlock()
	if !refused {
		l.run()
	}
}
