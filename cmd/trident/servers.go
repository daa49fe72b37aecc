package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/ledger"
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

// inFlags turns the library's advice, which names its clients' settings, into advice that the command's user can follow.
var inFlags = strings.NewReplacer(
	"RootCAs and ServerName in the transport's TLS", "--ca, and the host's name in --kafka",
	"the transport's TLS", "--kafka-tls",
	"in the transport's SASL", "in TRIDENT_KAFKA_USER and TRIDENT_KAFKA_PASSWORD",
	"the transport's SASL", "--kafka-sasl",
	"other TLS or SASL settings", "another --kafka-tls or --kafka-sasl",
	"the client's Username and Password", "the user and the password in --redis",
	"the client's MasterName", "the master_name in --redis",
	"use redis.NewFailoverClient", "add ?master_name=NAME to --redis",
	"use redis.NewClusterClient", "add ?addr=HOST:PORT to --redis",
)
