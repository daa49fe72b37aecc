package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/states/redisstate"
)

const (
	defaultRedis = "127.0.0.1:6379"
	mechanisms   = "plain, scram-sha-256 or scram-sha-512"
)

// servers are those that the flags name.
type servers struct {
	ledger.Site
	// where names them, without passwords.
	where   string
	clients []redis.UniversalClient
	// brokers is empty if there is no Kafka.
	brokers   []string
	transport *kafka.Transport
}

func (s *servers) close() {
	for _, client := range s.clients {
		client.Close()
	}
}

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
		name := u.Host + u.Path + strings.TrimSuffix("?"+u.Query().Get("master_name"), "?")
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

func redisURL(addr string) (*url.URL, error) {
	if !strings.Contains(addr, "://") {
		addr = "redis://" + addr
	}
	u, err := url.Parse(addr)
	if err != nil || u.Host == "" && u.Scheme != "unix" {
		// The parser's error quotes the URL, which may hold a password.
		return nil, misuse("--redis takes HOST:PORT, or a URL such as redis://USER:PASSWORD@HOST:PORT/0 with %%-escapes in the password")
	}
	return u, nil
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

// connectAll adds Kafka, if one is named.
func (c *call) connectAll(ctx context.Context) (*servers, error) {
	transport, err := c.kafkaTransport()
	if err != nil {
		return nil, err
	}
	s, err := c.connectRedis(ctx)
	brokers := cmp.Or(c.kafka, c.getenv("TRIDENT_KAFKA"))
	if err != nil || brokers == "" {
		return s, err
	}
	s.brokers, s.transport = strings.Split(brokers, ","), transport
	s.Outbox = kafkastate.New(kafkastate.Config{Brokers: s.brokers, Transport: transport, LogTopic: c.logTopic})
	if err := s.Outbox.Info().Err; err != nil {
		s.close()
		return nil, misuse("--kafka and --log-topic: %w", err)
	}
	s.where += " and Kafka at " + harmless(brokers)
	return s, nil
}

func (c *call) kafkaTransport() (t *kafka.Transport, err error) {
	t = &kafka.Transport{ClientID: "trident"}
	if c.tls {
		if t.TLS, err = c.tlsConfig(); err != nil {
			return nil, err
		}
	}
	user, password := c.getenv("TRIDENT_KAFKA_USER"), c.getenv("TRIDENT_KAFKA_PASSWORD")
	switch strings.ToLower(c.sasl) {
	case "":
	case "plain":
		t.SASL = plain.Mechanism{Username: user, Password: password}
	case "scram-sha-256":
		t.SASL, err = scram.Mechanism(scram.SHA256, user, password)
	case "scram-sha-512":
		t.SASL, err = scram.Mechanism(scram.SHA512, user, password)
	default:
		return nil, misuse("--kafka-sasl is %q: give %s", c.sasl, mechanisms)
	}
	if err != nil || c.sasl != "" && user == "" { // SCRAM's error quotes the password.
		return nil, misuse("--kafka-sasl needs a user in TRIDENT_KAFKA_USER and a password in TRIDENT_KAFKA_PASSWORD, with no control characters")
	}
	return t, nil
}

func (c *call) tlsConfig() (*tls.Config, error) {
	config := new(tls.Config)
	if c.ca != "" {
		pem, err := os.ReadFile(c.ca)
		if err != nil {
			return nil, misuse("--ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, misuse("--ca: %s has no certificate in PEM", c.ca)
		}
	}
	if c.cert != "" || c.key != "" {
		pair, err := tls.LoadX509KeyPair(c.cert, cmp.Or(c.key, c.cert))
		if err != nil {
			return nil, misuse("--cert and --key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// locate says where a job or a state that was not found has been looked for.
func (s *servers) locate(err error) error {
	if errors.Is(err, ledger.ErrNotFound) {
		return fmt.Errorf("%w in %s: trident status lists the jobs there, and their states", err, s.where)
	}
	return err
}
