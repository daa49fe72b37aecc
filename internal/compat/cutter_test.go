//go:build integration

package compat

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// A cut keeps the replies to the writes that have all its texts until the job is stopped.
type cut struct {
	texts []string
	// lands says that those writes take effect. Only Redis can do that.
	lands bool
}

func (c *cut) meets(request string) bool {
	return c != nil && !slices.ContainsFunc(c.texts, func(text string) bool { return !strings.Contains(request, text) })
}

var errCut = errors.New("the reply is lost")

// A cutter makes the cut that it holds, if any.
type cutter struct{ atomic.Pointer[cut] }

// newCutter must come before the first use of the stores.
func (w *world) newCutter() *cutter {
	c := new(cutter)
	for _, db := range w.dbs {
		if cluster, ok := db.(*redis.ClusterClient); ok {
			cluster.OnNewNode(func(node *redis.Client) { node.AddHook(c) })
		} else {
			db.AddHook(c)
		}
	}
	if w.on == memcachedPair {
		config := w.memcached
		config.DialContext, config.Timeout = c.dial, time.Minute
		w.useMemcached(config)
	}
	return c
}

func (*cutter) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*cutter) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (c *cutter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		now := c.Load()
		if !slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return strings.Contains(cmd.Name(), "set") && now.meets(cmd.String()) }) {
			return next(ctx, cmds)
		}
		if now.lands {
			if err := next(ctx, cmds); err != nil {
				return err
			}
		}
		<-ctx.Done()
		return errCut
	}
}

func (c *cutter) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return cutConn{conn, c}, nil
}

// A cutConn to Memcached sends no write that meets the cut, so its client waits in vain.
type cutConn struct {
	net.Conn
	cutter *cutter
}

func (c cutConn) Write(request []byte) (int, error) {
	if command, _, _ := strings.Cut(string(request), "\r\n"); strings.HasPrefix(command, "cas ") && c.cutter.Load().meets(command) {
		return len(request), nil
	}
	return c.Conn.Write(request)
}
