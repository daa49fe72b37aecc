package redisstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxRedirects bounds how often one call follows a slot to a new primary.
	maxRedirects = 2
	// fallbackTimeout stands in where the client has none. It is go-redis's default.
	fallbackTimeout = 5 * time.Second
)

// onPrimary runs call on the client of a shard's primary, and again if the cluster says that the shard has moved.
// Going to that client directly leaves the cluster client no chance to route a read to a replica.
func (s store) onPrimary(ctx context.Context, shard int, call func(*redis.Client, layout) error) error {
	if info := s.Info(); info.Err != nil {
		return info.Err
	} else if shard < 0 || shard >= info.Shards {
		return fmt.Errorf("redis: there is no shard %d: this store has %d", shard, info.Shards)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	keys := s.layout(shard)
	if s.cluster == nil {
		return s.explain(ctx, s.single, s.pastStale(ctx, s.single, keys, call))
	}
	for redirects := 0; ; redirects++ {
		node, err := s.cluster.MasterForKey(ctx, keys.probe())
		if err == nil {
			err = s.pastStale(ctx, node, keys, call)
		}
		if redirects < maxRedirects && (redis.HasErrorPrefix(err, "MOVED ") || errors.Is(err, errReplica)) {
			// This is the client's only way to reload its slot map and wait for the result. If the reload fails, the
			// next turn meets the same error.
			_ = s.cluster.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil })
			continue
		}
		if err != nil && transient(err) && !errors.Is(ctx.Err(), context.Canceled) {
			s.cluster.ReloadState(ctx) // A dead primary sends no redirect.
		}
		return s.explain(ctx, node, err)
	}
}

// A hangUp is the end of a connection on which nothing has been written. Servers and balancers close idle ones, and under
// TLS go-redis learns that only by using them.
type hangUp struct{ error }

func (h hangUp) Unwrap() error { return h.error }

// pastStale runs call again for as long as the pool may have connections that were closed while idle, or that lead to a
// server which the client's address no longer names.
func (s store) pastStale(ctx context.Context, client *redis.Client, keys layout, call func(*redis.Client, layout) error) error {
	var demoted error
	for tries, most := 1, 0; ; tries++ {
		err := call(bounded(ctx, client), keys)
		if s.cluster == nil && errors.Is(err, errReplica) {
			demoted = err
		} else if !errors.As(err, new(hangUp)) {
			return err
		}
		if most == 0 {
			// One that has been told to quit may be tried once more.
			most = 2 * (int(client.PoolStats().IdleConns) + 1)
		}
		if tries >= most || ctx.Err() != nil {
			return cmp.Or(demoted, err)
		}
	}
}

// bounded makes a client's waits for the server end by the context's deadline, and in any case end. go-redis cannot
// interrupt a wait when a context is cancelled, and heeds its deadline only under ContextTimeoutEnabled.
func bounded(ctx context.Context, client *redis.Client) *redis.Client {
	options := client.Options()
	if options.ReadTimeout < 0 || options.WriteTimeout < 0 {
		return client // It never sets deadlines, so one of ours would stay on the pooled connection.
	}
	limit, change := max(options.ReadTimeout, options.WriteTimeout), false
	if options.ReadTimeout == 0 || options.WriteTimeout == 0 {
		limit, change = max(limit, fallbackTimeout), true
	}
	if deadline, ok := ctx.Deadline(); ok && !options.ContextTimeoutEnabled && time.Until(deadline) < limit {
		limit, change = max(time.Until(deadline), time.Millisecond), true
	}
	if !change {
		return client
	}
	return client.WithTimeout(limit)
}

var errReplica = errors.New("it is a replica, whose data may be stale: unless a failover is under way, " +
	"give the client the primary's address, and leave ReplicaOnly off")

// ask sends a pipeline, and fails unless a primary of the expected sort has answered it. The client's
// options cannot tell that: they do not show ReplicaOnly, and a primary may be demoted under an open connection.
func (s store) ask(ctx context.Context, pipe redis.Pipeliner) error {
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	_ = pipe.Process(ctx, once{hello}) // A pipeline only queues here.
	commands, err := pipe.Exec(ctx)
	switch server := hello.Val(); {
	case server["mode"] == "sentinel":
		return errors.New("it is a Sentinel, which holds no data: use redis.NewFailoverClient")
	case server["mode"] == "cluster" && s.cluster == nil:
		return errors.New("it is a node of a cluster: use redis.NewClusterClient")
	case server["role"] == "replica":
		if s.cluster == nil {
			// go-redis drops a connection to a replica only once a write has been refused on it.
			_ = pipe.Process(ctx, once{redis.NewStatusCmd(ctx, "quit")})
			_, _ = pipe.Exec(ctx)
		}
		return errReplica
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE):
		return hangUp{err}
	case !errors.As(err, new(redis.Error)):
		return err
	}
	// HELLO's own error does not count: proxies and servers before 6.2 refuse it.
	for _, command := range commands[:len(commands)-1] {
		if err := command.Err(); err != nil && !absent(err) {
			return err
		}
	}
	return nil
}

// absent reports whether a command's error is the server's nil reply. A wrapped one is a failure to connect: it is
// what the Sentinels answer for a name that they do not know.
func absent(err error) bool { return err == redis.Nil } //nolint:errorlint // see above

// once marks a command, and so the whole of its pipeline, as one that go-redis must not send again.
type once struct{ redis.Cmder }

func (once) NoRetry() bool { return true }
