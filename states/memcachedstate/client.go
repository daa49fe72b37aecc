package memcachedstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

// Config says how to reach the servers.
type Config struct {
	// Addrs are the servers, each as HOST:PORT. A server's place in the list is its shard, so a job and its readers
	// list the same servers in the same order for as long as the data lives.
	Addrs []string
	// Timeout bounds each wait for a server. Zero means 5 seconds.
	Timeout time.Duration
	// DialContext makes the connections, for instance with TLS. Nil means plain TCP.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
	// AllowEviction accepts servers that were started without -M. They drop items when their memory is full, and a
	// key that was dropped starts again from nothing, unnoticed.
	AllowEviction bool
}

// A Client holds the connections to a list of servers. It is safe for concurrent use.
type Client struct {
	servers []*server
	err     error
}

// NewClient makes a client, which connects when it is first used. Building the plan reports a mistake in config.
func NewClient(config Config) *Client {
	if err := config.validate(); err != nil {
		return &Client{err: err}
	}
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	if config.DialContext == nil {
		config.DialContext = new(net.Dialer).DialContext
	}
	c := new(Client)
	for shard, addr := range config.Addrs {
		c.servers = append(c.servers, &server{
			addr: addr, place: placeOf(shard, len(config.Addrs)), config: config, turns: make(chan struct{}, maxConnections),
		})
	}
	return c
}

func (c Config) validate() error {
	if len(c.Addrs) == 0 || len(c.Addrs) > maxServers {
		return fmt.Errorf("the Memcached client has %d servers: list from 1 to %d in Config.Addrs", len(c.Addrs), maxServers)
	}
	for i, addr := range c.Addrs {
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" {
			return fmt.Errorf("%q is no address of a Memcached server: write HOST:PORT", addr)
		}
		if slices.Contains(c.Addrs[:i], addr) {
			return fmt.Errorf("the Memcached server %s is listed twice: each shard needs a server of its own", addr)
		}
	}
	if c.Timeout < 0 {
		return errors.New("the Memcached client has a negative Timeout")
	}
	return nil
}

// Close closes the idle connections, and each of the others when its call ends. Later calls fail.
func (c *Client) Close() error {
	var err error
	for _, server := range c.servers {
		err = errors.Join(err, server.close())
	}
	return err
}
