package memcachedstate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/bradfitz/gomemcache/memcache"
)

// maxConnections bounds a client's connections to one server, which by default takes 1024 in all.
const maxConnections = 32

// A server is one shard, and the pool of connections to it.
type server struct {
	addr   string
	place  place
	config Config
	turns  chan struct{} // holds a token for each connection in use

	mu     sync.Mutex
	idle   []*connection
	closed bool
}

// use lends call a connection, which is closed under it if the context ends.
func (s *server) use(ctx context.Context, call func(*connection) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	conn, err := s.take(ctx)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { conn.socket.Close() })
	err = call(conn)
	interrupted := !stop()

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && !interrupted && !s.closed {
		s.idle = append(s.idle, conn)
		return nil
	}
	conn.socket.Close()
	if !interrupted && broken(err) {
		_ = s.dropIdle() // After a restart they are all dead, and each would fail one more call.
	}
	return err
}

func (s *server) take(ctx context.Context) (*connection, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		defer s.mu.Unlock()
		conn := s.idle[last]
		s.idle = s.idle[:last]
		return conn, nil
	}
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	return connect(ctx, s.addr, s.config)
}

func (s *server) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.dropIdle()
}

func (s *server) dropIdle() (err error) {
	for _, conn := range s.idle {
		err = errors.Join(err, conn.socket.Close())
	}
	s.idle = nil
	return err
}

// read gets items in one request, which the server answers in order. It also gives the server's limit on an item's size.
func (s *server) read(ctx context.Context, keys []string) (items map[string]*memcache.Item, itemLimit int, err error) {
	var hungUp bool
	get := func(conn *connection) (err error) {
		items, err = conn.GetMulti(keys)
		itemLimit, hungUp = conn.itemLimit, broken(err) && !errors.Is(err, os.ErrDeadlineExceeded)
		return err
	}
	// A server with idle_timeout, or a balancer, closes idle connections. The first failure drops them all, and every
	// write begins with a read.
	if err = s.use(ctx, get); hungUp {
		err = s.use(ctx, get)
	}
	for key, item := range items {
		if was := place(item.Flags); was.known() && was != s.place {
			return nil, 0, fmt.Errorf("it is now %v, but item %q was written when it was %v: "+
				"list the same servers in the same order as then, each once", s.place, key, was)
		}
	}
	return items, itemLimit, err
}
