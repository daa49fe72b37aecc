package testenv

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Flavor is a build of Redis. scripts/find-redis says where each is looked for, and installs it.
type Flavor string

// The flavours that the project is tested on.
const (
	SystemRedis Flavor = "redis" // the redis-server on PATH
	Redis8      Flavor = "redis8"
	Valkey      Flavor = "valkey"
)

// Flavors returns every flavour.
func Flavors() []Flavor { return []Flavor{SystemRedis, Redis8, Valkey} }

// StartRedis is [Flavor.Start] for [SystemRedis].
func StartRedis(t testing.TB, args ...string) *Server {
	t.Helper()
	return SystemRedis.Start(t, args...)
}

// Start starts a private server. It saves nothing by itself unless args say so, as in
// "--appendonly", "yes". The args apply again at each restart.
func (f Flavor) Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return f.start(t, redisConfig, args)
}

// redisConfig makes a replica attach at once, and show its offset within a second.
const redisConfig = `save ""
repl-diskless-sync-delay 0
repl-ping-replica-period 1
`

// start keeps config in a file, where Sentinel can rewrite it, so that a restarted server comes
// back in the role it last had.
func (f Flavor) start(t testing.TB, config string, args []string) *Server {
	t.Helper()
	program := runScript(t, "find-redis", string(f))
	s := newServer(t, string(f))
	file := s.writeFile("redis.conf", fmt.Sprintf("bind 127.0.0.1\nport %s\n%s", s.port, config))
	s.command = append([]string{program, file}, args...)
	s.answers = func(ctx context.Context) error {
		// Any other error, such as NOAUTH, comes from a server that is up.
		reply, err := s.ask(ctx, "PING")
		if strings.HasPrefix(reply, "-LOADING") {
			return errors.New("it is still loading its data")
		}
		return err
	}
	s.Start()
	return s
}

// awaitRedis polls check with a client of the server.
func awaitRedis(s *Server, what string, check func(context.Context, *redis.Client) error) {
	s.t.Helper()
	client := redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: 2, MaxRetries: -1})
	defer client.Close()
	await(s.t, what+" on "+s.name, func(ctx context.Context) error { return check(ctx, client) })
}

// awaitCommand repeats a command until the server takes it.
func awaitCommand(s *Server, command ...any) {
	s.t.Helper()
	awaitRedis(s, fmt.Sprintf("%v", command), func(ctx context.Context, client *redis.Client) error {
		return client.Do(ctx, command...).Err()
	})
}

// awaitText repeats a command until its reply contains want.
func awaitText(s *Server, want string, command ...any) {
	s.t.Helper()
	awaitRedis(s, want, func(ctx context.Context, client *redis.Client) error {
		reply, err := client.Do(ctx, command...).Text()
		if err == nil && !strings.Contains(reply, want) {
			return fmt.Errorf("%v says:\n%s", command, reply)
		}
		return err
	})
}

func awaitReplication(replica *Server) {
	replica.t.Helper()
	awaitText(replica, "master_link_status:up", "INFO", "replication")
}
