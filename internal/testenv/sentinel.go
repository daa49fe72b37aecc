package testenv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Sentinel is a private primary and replica under three sentinels, which fail over a few seconds
// after the primary goes silent.
type Sentinel struct {
	MasterName string
	Nodes      []*Server // the first starts as the primary, the second as its replica
	Sentinels  []*Server

	t testing.TB
}

// StartSentinel is [Flavor.StartSentinel] for [SystemRedis].
func StartSentinel(t testing.TB, args ...string) *Sentinel {
	t.Helper()
	return SystemRedis.StartSentinel(t, args...)
}

// StartSentinel starts the servers, and waits until a failover could succeed. The primary and the
// replica get args, which must not set a password.
func (f Flavor) StartSentinel(t testing.TB, args ...string) *Sentinel {
	t.Helper()
	primary := f.start(t, redisConfig, args)
	replica := f.start(t, redisConfig+"replicaof 127.0.0.1 "+primary.port+"\n", args)
	awaitReplication(replica)

	s := &Sentinel{MasterName: "primary", Nodes: []*Server{primary, replica}, t: t}
	config := fmt.Sprintf(`sentinel monitor %[1]s 127.0.0.1 %[2]s 2
sentinel down-after-milliseconds %[1]s 1000
sentinel failover-timeout %[1]s 3000
`, s.MasterName, primary.port)
	for range 3 {
		sentinel := f.start(t, config, []string{"--sentinel"})
		// By default a sentinel takes 2 s to announce itself, 10 s to notice a returning node, and
		// stands still for 30 s after the machine has stalled. These last until it restarts.
		awaitCommand(sentinel, "SENTINEL", "DEBUG", "publish-period", 250, "info-period", 1000, "tilt-period", 1000)
		s.Sentinels = append(s.Sentinels, sentinel)
	}
	for _, sentinel := range s.Sentinels {
		awaitText(sentinel, "slaves=1,sentinels=3", "INFO", "sentinel")
	}
	s.AwaitReplica()
	return s
}

// Addrs returns the addresses of the sentinels.
func (s *Sentinel) Addrs() []string { return addrs(s.Sentinels) }

// Primary waits until the running sentinels name the same running node, and returns it. After the
// primary was killed, stopped or paused, it therefore waits for the failover.
func (s *Sentinel) Primary() *Server {
	s.t.Helper()
	var primary *Server
	await(s.t, "the sentinels to agree on a running primary", func(ctx context.Context) error {
		var named []string
		err := s.askEach(func(client *redis.SentinelClient) error {
			addr, err := client.GetMasterAddrByName(ctx, s.MasterName).Result()
			if err == nil {
				named = append(named, loopback(addr[1]))
			}
			return err
		})
		if err != nil {
			return err
		}
		named = slices.Compact(named)
		for _, node := range s.Nodes {
			if node.up() && slices.Equal(named, []string{node.Addr}) {
				primary = node
				return nil
			}
		}
		return fmt.Errorf("they name %v", named)
	})
	return primary
}

// AwaitReplica waits until the running sentinels see a replica that is in step with the primary.
// Call it after restarting a node, before the next failover.
func (s *Sentinel) AwaitReplica() {
	s.t.Helper()
	await(s.t, "the sentinels to see a replica", func(ctx context.Context) error {
		return s.askEach(func(client *redis.SentinelClient) error {
			replicas, err := client.Replicas(ctx, s.MasterName).Result()
			if err == nil && !slices.ContainsFunc(replicas, func(r map[string]string) bool {
				return r["flags"] == "slave" && r["master-link-status"] == "ok"
			}) {
				return fmt.Errorf("one sees %v", replicas)
			}
			return err
		})
	})
}

func (s *Sentinel) askEach(ask func(*redis.SentinelClient) error) (err error) {
	for _, sentinel := range s.Sentinels {
		if sentinel.up() {
			client := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr, Protocol: 2, MaxRetries: -1})
			err = errors.Join(err, ask(client), client.Close())
		}
	}
	return err
}
