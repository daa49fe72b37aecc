package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/gotrident/go-trident/states/kafkastate"
)

const mechanisms = "plain, scram-sha-256 or scram-sha-512"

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
