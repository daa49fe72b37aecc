package kafkastate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// Config says where to publish. Only Brokers is required.
type Config struct {
	// Brokers has the host:port of one broker or more. They name the others.
	Brokers []string
	// Transport gives the TLS, SASL, dialer, resolver, dial timeout and client id. A job makes connections of its own
	// with them, and closes those. Nil means plain TCP.
	Transport *kafka.Transport
	// LogTopic holds the batch logs of any number of jobs, and is made if it is missing: by default "trident-log". A job
	// that is given another one starts from the beginning.
	LogTopic string
	// LogReplicas is the replication factor of a log topic that has to be made: by default, the cluster's.
	LogReplicas int
	// Compression is kafka.Gzip, kafka.Snappy, kafka.Lz4 or kafka.Zstd. The default is none, as in Kafka's own clients.
	Compression kafka.Compression
	// TransactionTimeout is how long sending one batch's output may take. It is also how long a job that dies meanwhile
	// holds up its topics' consumers, unless it is started again or its lanes are taken over. The default is 15 s.
	TransactionTimeout time.Duration
	// MaxRecordBytes stands in for the max.message.bytes of a topic whose settings the user may not describe. The default
	// is Kafka's own, 1 MiB and 12 bytes.
	MaxRecordBytes int
}

// settled copies the configuration, fills in its defaults and lists its mistakes.
func (c Config) settled() (Config, error) {
	c.Brokers = slices.Clone(c.Brokers)
	c.LogTopic = cmp.Or(c.LogTopic, "trident-log")
	c.TransactionTimeout = cmp.Or(c.TransactionTimeout, 15*time.Second)
	c.MaxRecordBytes = cmp.Or(c.MaxRecordBytes, 1<<20+12)

	var mistakes []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			mistakes = append(mistakes, fmt.Errorf("kafkastate.Config."+format, args...))
		}
	}
	kafkawire.CheckBrokers(c.Brokers, check)
	check(legalTopic(c.LogTopic), "LogTopic is %q: %s", c.LogTopic, topicRule)
	check(c.LogReplicas >= 0 && c.LogReplicas <= math.MaxInt16, "LogReplicas is %d: give 0 for the cluster's default, or at most its number of brokers", c.LogReplicas)
	check(c.Compression == 0 || c.Compression >= kafka.Gzip && c.Compression <= kafka.Zstd,
		"Compression is %d: use kafka.Gzip, kafka.Snappy, kafka.Lz4 or kafka.Zstd", int(c.Compression))
	check(c.TransactionTimeout >= time.Second && c.TransactionTimeout.Milliseconds() <= math.MaxInt32,
		"TransactionTimeout is %v: give a second or more, up to the brokers' transaction.max.timeout.ms", c.TransactionTimeout)
	check(c.MaxRecordBytes >= 1<<10 && c.MaxRecordBytes <= 1<<30, "MaxRecordBytes is %d: give 1 KiB to 1 GiB", c.MaxRecordBytes)
	return c, errors.Join(mistakes...)
}

const topicRule = "a topic's name is 1 to 249 letters, digits, dots, hyphens and underscores"

func legalTopic(name string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`).MatchString(name) && name != "." && name != ".."
}
