package redisstate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
)

// explain gives an error its server's address, and says whether waiting may cure it. The node is nil if the cluster
// client found none.
func (s store) explain(ctx context.Context, node *redis.Client, err error) error {
	if err == nil || errors.Is(err, states.ErrConflict) || errors.Is(err, states.ErrUnavailable) {
		return err
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	server := "redis at " + s.address(ctx, node)
	if !transient(err) {
		return fmt.Errorf("%s: %w%s", server, err, advice(err))
	}
	// The socket's timer may fire just before the context's.
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		err = context.DeadlineExceeded
	}
	return fmt.Errorf("%w: %s: %w", states.ErrUnavailable, server, err)
}

func (s store) address(ctx context.Context, node *redis.Client) string {
	if node == nil {
		return strings.Join(s.cluster.Options().Addrs, ", ")
	}
	options := node.Options()
	if options.Addr != "FailoverClient" {
		return options.Addr
	}
	// A failover client shows its server only through its dialer. Dialling also makes it ask the Sentinels again, and
	// drop its connections to a primary that they have replaced.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conn, err := options.Dialer(ctx, options.Network, options.Addr)
	if err == nil {
		defer conn.Close()
		return conn.RemoteAddr().String() + " (through Sentinel)"
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Addr != nil {
		return op.Addr.String() + " (through Sentinel)"
	}
	return "the address that Sentinel gives"
}

func transient(err error) bool {
	if reply, ok := errors.AsType[redis.Error](err); ok {
		text := strings.TrimPrefix(reply.Error(), "EXECABORT Transaction discarded because of: ")
		code, _, _ := strings.Cut(text, " ")
		return errors.Is(err, redis.TxFailedErr) || strings.HasPrefix(text, "ERR max number of clients") || slices.Contains([]string{
			"LOADING", "READONLY", "OOM", "MISCONF", "BUSY", "MASTERDOWN", "NOREPLICAS",
			"CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK", "UNBLOCKED",
		}, code)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return false // crypto/tls reports the server's alerts so.
	}
	if errors.As(err, new(*net.AddrError)) {
		return false
	}
	return errors.As(err, new(net.Error)) || slices.ContainsFunc([]error{
		io.EOF, io.ErrUnexpectedEOF, errReplica, redis.ErrPoolTimeout, redis.ErrPoolExhausted, redis.ErrClusterTopologyUnhealthy,
	}, func(cause error) bool { return errors.Is(err, cause) })
}

func advice(err error) string {
	switch {
	case redis.IsAuthError(err) && strings.Contains(err.Error(), "all sentinels"):
		return " (check the client's SentinelUsername and SentinelPassword)"
	case redis.IsAuthError(err):
		return " (check the client's Username and Password)"
	case redis.IsPermissionError(err):
		return " (the user needs +@read +@write +@transaction, on the states' keys and on _trident:*)"
	case errors.Is(err, redis.ErrClosed):
		return " (close it only after the job and its readers have ended)"
	case errors.Is(err, redis.Nil):
		return " (no Sentinel knows the client's MasterName)"
	case strings.Contains(err.Error(), "unknown command") && strings.Contains(err.Error(), "hpexpire"):
		return " (a field of a hash can expire from Redis 7.4 and Valkey 9 on: drop WithTTL or WithHash)"
	case strings.Contains(err.Error(), "cluster support disabled"):
		return " (use redis.NewClient)"
	}
	return ""
}

func wrongType(key, redisType string) error {
	return fmt.Errorf("key %q holds a %s, where a state keeps a string: delete the key, or rename the state", key, redisType)
}
