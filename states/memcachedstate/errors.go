package memcachedstate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/gotrident/go-trident/states"
)

var (
	errClosed    = errors.New("the client is closed: close it only after the job and its readers have ended")
	errContended = errors.New("another writer keeps changing the same keys")
)

// explain gives an error its server's address, and says whether waiting may cure it.
func explain(ctx context.Context, addr string, err error) error {
	switch {
	case err == nil || errors.Is(err, states.ErrConflict):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil:
		err = ctx.Err()
	case !transient(err):
		return fmt.Errorf("memcached at %s: %w", addr, err)
	}
	return fmt.Errorf("%w: memcached at %s: %w", states.ErrUnavailable, addr, err)
}

func transient(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return false // crypto/tls reports the server's alerts so.
	}
	// gomemcache gives the server's errors only as text.
	return broken(err) || errors.Is(err, errContended) ||
		strings.Contains(err.Error(), "SERVER_ERROR out of memory") || strings.Contains(err.Error(), "ERROR Too many open connections")
}

func broken(err error) bool {
	return errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
