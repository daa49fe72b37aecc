package kafkawire

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
)

// maxIdle is well below the time after which brokers and load balancers drop a silent connection.
const maxIdle = time.Minute

// A Pool keeps the connections that its clients are not using, for as long as any of them is open. So their number
// follows the requests that are under way at once, and not the clients. It is safe for concurrent use.
type Pool struct {
	brokers   []string
	transport *kafka.Transport

	mu      sync.Mutex
	clients int
	named   []string // the brokers that the cluster last listed
	idle    []*link  // the one that was used last is at the end
}

type link struct {
	*Conn
	hangUp func()
	// unwatch reports that the borrower's context has not ended the connection, and no longer will.
	unwatch func() bool
	used    time.Time
}

func (l *link) close() {
	l.hangUp()
	l.Close()
}

// NewPool does no I/O.
func NewPool(brokers []string, transport *kafka.Transport) *Pool {
	return &Pool{brokers: brokers, transport: transport}
}

// Client does no I/O.
func (p *Pool) Client() *Client { return &Client{pool: p} }

func (p *Pool) learn(brokers []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.named = brokers
}

// addrs has the brokers that the pool was given, and then the others that they have named.
func (p *Pool) addrs() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(p.named), func(addr string) bool { return slices.Contains(p.brokers, addr) })
	return slices.Concat(p.brokers, others)
}

func (p *Pool) count(clients int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clients += clients; p.clients == 0 {
		p.closeIdle(func(*link) bool { return true })
	}
}

func (p *Pool) closeIdle(which func(*link) bool) {
	p.idle = slices.DeleteFunc(p.idle, func(l *link) bool {
		if !which(l) {
			return false
		}
		l.close()
		return true
	})
}

// reuse gives an idle connection to a broker, or to any if the address is empty. It gives nil if there is none.
func (p *Pool) reuse(ctx context.Context, addr string) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	old := time.Now().Add(-maxIdle)
	p.closeIdle(func(l *link) bool { return l.used.Before(old) })
	for i, l := range slices.Backward(p.idle) {
		if addr == "" || l.addr == addr {
			p.idle, l.unwatch = slices.Delete(p.idle, i, i+1), context.AfterFunc(ctx, l.hangUp)
			return l
		}
	}
	return nil
}

func (p *Pool) dial(ctx context.Context, addr string) (*link, error) {
	life, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, hangUp)
	conn, err := Dial(life, p.transport, addr)
	if err != nil {
		unwatch()
		hangUp()
		return nil, err
	}
	return &link{Conn: conn, hangUp: hangUp, unwatch: unwatch}, nil
}

// giveBack closes a connection that is not sound. If its broker is suspect, the idle ones to that broker go too:
// after a restart, each of them would fail another caller.
func (p *Pool) giveBack(l *link, sound, suspect bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.unwatch() && sound {
		l.used, p.idle = time.Now(), append(p.idle, l)
		return
	}
	l.close()
	if suspect {
		p.closeIdle(func(other *link) bool { return other.addr == l.addr })
	}
}
