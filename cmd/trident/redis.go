package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states/redisstate"
)

const defaultRedis = "127.0.0.1:6379"

func (c *call) connectRedis(ctx context.Context) (*servers, error) {
	addrs := c.redis
	if addrs == nil {
		if addrs = strings.Fields(c.getenv("TRIDENT_REDIS")); len(addrs) == 0 {
			addrs = []string{defaultRedis}
		}
	}
	secure, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	s, names := new(servers), []string(nil)
	for _, addr := range addrs {
		u, err := redisURL(addr)
		if err != nil {
			s.close()
			return nil, err
		}
		name := redisName(u)
		if slices.Contains(names, name) {
			continue
		}
		client, err := newRedis(ctx, u, secure)
		if err != nil {
			s.close()
			return nil, fmt.Errorf("--redis %s: %w", name, err)
		}
		names, s.clients, s.Stores = append(names, name), append(s.clients, client), append(s.Stores, redisstate.Store(client))
	}
	s.where = "Redis at " + harmless(strings.Join(names, " and "))
	return s, nil
}

// strayAt finds an @ past the host, unless it is in an option's value. It ends a password that has a /, a ? or a #.
var strayAt = regexp.MustCompile(`://[^/?#]*(/[^?]*|[^#]*#.*|[^?]*\?[^=]*)@`)

func redisURL(addr string) (*url.URL, error) {
	if !strings.Contains(addr, "://") {
		addr = "redis://" + addr
	}
	u, err := url.Parse(addr)
	if err != nil || u.Scheme != "unix" && (u.Host == "" || strayAt.MatchString(addr)) {
		// The parsers' errors quote the URL, which may hold a password.
		return nil, misuse("--redis takes HOST:PORT, or a URL such as redis://USER:PASSWORD@HOST:PORT/0 with %%-escapes in the password")
	}
	return u, nil
}

// redisName has no password, and is equal for the usual ways to write one database.
func redisName(u *url.URL) string {
	name, db := u.Host, strings.Trim(u.Path, "/")
	if u.Scheme == "unix" {
		name, db = u.Path, ""
	}
	if db = cmp.Or(u.Query().Get("db"), db, "0"); db != "0" {
		name += "/" + db
	}
	return name + strings.TrimSuffix("?"+u.Query().Get("master_name"), "?")
}

// newRedis makes the sort of client that the server needs. Only a URL that asks for TLS gets it.
func newRedis(ctx context.Context, u *url.URL, secure *tls.Config) (redis.UniversalClient, error) {
	trust := func(config *tls.Config) {
		if config != nil {
			config.RootCAs, config.Certificates = secure.RootCAs, secure.Certificates
		}
	}
	if u.Query().Has("master_name") {
		options, err := redis.ParseFailoverURL(u.String())
		if err != nil {
			return nil, usageError{err}
		}
		trust(options.TLSConfig)
		options.ContextTimeoutEnabled = true
		return redis.NewFailoverClient(options), nil
	}
	if !u.Query().Has("addr") {
		options, err := redis.ParseURL(u.String())
		if err != nil {
			return nil, usageError{err}
		}
		trust(options.TLSConfig)
		options.ContextTimeoutEnabled = true
		client := redis.NewClient(options)
		// A user who may not ask is taken to have one server. If that is wrong, the store says so.
		info, err := client.Info(ctx, "cluster").Result()
		if _, refused := errors.AsType[redis.Error](err); refused || err == nil && !strings.Contains(info, "cluster_enabled:1") {
			return client, nil
		}
		client.Close()
		if err != nil {
			return nil, err
		}
	}
	options, err := redis.ParseClusterURL(u.String())
	if err != nil {
		return nil, usageError{err}
	}
	trust(options.TLSConfig)
	options.ContextTimeoutEnabled = true
	return redis.NewClusterClient(options), nil
}
