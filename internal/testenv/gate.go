package testenv

// Gate stops one request on its way through a [Proxy], so that a test can act at a known point of
// a protocol. Other connections go on.
type Gate struct {
	proxy   *Proxy
	match   func([]byte) bool
	reached chan struct{}

	// The proxy's mutex guards these.
	link *link // set once a request has matched
	open bool
}

// HoldAt holds the next request that matches, from the bytes that made it match. It calls match as
// [Proxy.CutAfter] does, and replaces a gate that has not been reached. A held request arrives even
// if its client has died meanwhile.
func (p *Proxy) HoldAt(match func(request []byte) bool) *Gate {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gate = &Gate{proxy: p, match: match, reached: make(chan struct{})}
	return p.gate
}

// Reached is closed once the gate holds a request.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Open delivers the request, or withdraws a gate that has not been reached.
func (g *Gate) Open() { g.release(nil) }

// LoseReply delivers the request, and cuts its connection once the server has answered.
func (g *Gate) LoseReply() { g.release(&trap{sprung: make(chan struct{})}) }

func (g *Gate) release(then *trap) {
	p := g.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gate == g {
		p.gate = nil
	}
	if l := g.link; l != nil && !g.open && !l.closed && l.trap == nil {
		l.trap = then
	}
	g.open = true
	p.changed.Broadcast()
}

// holdLocked keeps a link's request back until the gate opens or the link ends.
func (g *Gate) holdLocked(l *link) {
	g.link, g.proxy.gate = l, nil
	close(g.reached)
	for !g.open && !l.closed {
		g.proxy.changed.Wait()
	}
}
