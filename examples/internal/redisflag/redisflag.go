// Package redisflag reads the -redis flag of the examples.
package redisflag

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

// NewClient makes a client of HOST:PORT, or of a redis:// URL.
func NewClient(addr string) (*redis.Client, error) {
	if !strings.Contains(addr, "://") {
		addr = "redis://" + addr
	}
	options, err := redis.ParseURL(addr)
	if malformed, ok := errors.AsType[*url.Error](err); ok {
		err = malformed.Err // The URL may hold a password.
	}
	if err != nil {
		return nil, fmt.Errorf("-redis: %w", err)
	}
	return redis.NewClient(options), nil
}
