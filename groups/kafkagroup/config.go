package kafkagroup

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/states/kafkastate"
)

// Config says where a group is. Only Brokers and Name are required.
type Config struct {
	// Brokers has the host:port of one broker or more. They name the others.
	Brokers []string
	// Transport gives the TLS, SASL, dialer, resolver, dial timeout and client id. The group makes connections of its
	// own with them, and closes those. Nil means plain TCP.
	Transport *kafka.Transport
	// Name is the group's id in Kafka, and the start of its topics' names. If it is empty the job runs alone, which is
	// how one that has run in a group comes back.
	Name string
	// Lanes is the number of partitions of a topic that carries keys, and so the most copies that can share its keys.
	// The default is 8: each lane commits for itself, so more cost more.
	Lanes int
	// Replicas is the replication factor of the topics that have to be made: by default, the cluster's.
	Replicas int
	// LogTopic holds the lanes' batch logs, unless the topology publishes to Kafka: by default "trident-log".
	LogTopic string
	// Compression is that of the messages between lanes. The default is none, which takes the least CPU.
	Compression kafka.Compression
	// SessionTimeout is how long a copy may be silent before its lanes go to others: by default 8 s. Brokers refuse less
	// than their group.min.session.timeout.ms, which is 6 s by default.
	SessionTimeout time.Duration
	// TransactionTimeout is how long sending one batch's messages may take: by default 15 s.
	TransactionTimeout time.Duration
	// Keep is how long a message stays after its reader has committed it, and so how far a store may go back without
	// a loss. The default is 10 minutes.
	Keep time.Duration
}

const maxLanes = 4096

// settled copies the configuration and fills in its defaults. Those of the log are left to kafkastate.
func (c Config) settled() Config {
	c.Brokers = slices.Clone(c.Brokers)
	c.Lanes = cmp.Or(c.Lanes, 8)
	c.SessionTimeout = cmp.Or(c.SessionTimeout, 8*time.Second)
	c.Keep = cmp.Or(c.Keep, 10*time.Minute)
	return c
}

func (c Config) log() *kafkastate.Output {
	return kafkastate.New(kafkastate.Config{
		Brokers: c.Brokers, Transport: c.Transport, LogTopic: c.LogTopic, LogReplicas: c.Replicas,
		Compression: c.Compression, TransactionTimeout: c.TransactionTimeout,
	})
}

// mistakes lists the log's too, under the names that the user gave them by.
func (c Config) mistakes(ofLog error) error {
	var mistakes []error
	if ofLog != nil {
		ours := regexp.MustCompile(`(?m)^kafkastate\.Config\.(?:Log(Replicas))?`).ReplaceAllString(ofLog.Error(), "kafkagroup.Config.$1")
		mistakes = append(mistakes, errors.New(ours))
	}
	check := func(ok bool, format string, args ...any) {
		if !ok {
			mistakes = append(mistakes, fmt.Errorf("kafkagroup.Config."+format, args...))
		}
	}
	check(c.Name == "" || legalName(c.Name), "Name is %.120q: %s", c.Name, nameRule)
	check(c.Lanes >= 1 && c.Lanes <= maxLanes, "Lanes is %d: give 1 to %d", c.Lanes, maxLanes)
	check(c.SessionTimeout >= 100*time.Millisecond && c.SessionTimeout <= 24*time.Hour,
		"SessionTimeout is %v: give one from the brokers' group.min.session.timeout.ms to their group.max.session.timeout.ms", c.SessionTimeout)
	check(c.Keep > 0, "Keep is %v: give a positive duration", c.Keep)
	return errors.Join(mistakes...)
}
