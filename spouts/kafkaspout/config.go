package kafkaspout

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// Config says what to read. Only Brokers and Topics are required.
type Config struct {
	// Brokers has the host:port of one broker or more. They name the others.
	Brokers []string
	Topics  []string
	// Transport gives the TLS, SASL, dialer, resolver, dial timeout and client id. The spout makes connections of its
	// own with them, and closes those. Nil means plain TCP.
	Transport *kafka.Transport
	// Start is where a stream that has never run starts: by default, at the earliest offsets.
	Start Place
	// Until, if set, ends the stream there, so that Run returns. A later run with another setting goes on from it.
	Until Place
	// MirrorTo, if set, names a consumer group that is given the committed offsets every second, for lag monitors.
	// The job never reads them back. No consumer may join that group.
	MirrorTo string
	// OnLost says what to do when a stored position no longer names the same data: by default, stop.
	OnLost Policy
	// BufferBytes bounds the fetched bytes that wait to be processed, however many partitions there are. A fetch asks
	// for a quarter of it. The default of 16 MiB keeps a few dozen workers busy.
	BufferBytes int
	// MaxBatchBytes refuses a record batch that is larger, before or after decompression, rather than run out of
	// memory. The default is 64 MiB, which is 64 times what a broker accepts by default.
	MaxBatchBytes int
	// DiscoverEvery is how often to look for added partitions: by default every 5 s. A leader that moves is followed
	// at once.
	DiscoverEvery time.Duration
}

// A Policy says what to do about a lost position. All but Stop give up exactness, and log a warning when they do.
type Policy int

const (
	// Stop fails with [ErrPositionLost].
	Stop Policy = iota
	// FromEarliest goes on from the partition's earliest offset. If its log was cut short, that counts records again.
	FromEarliest
	// FromLatest goes on from the partition's end.
	FromLatest
)

const (
	leastBytes = 64 << 10
	mostBytes  = 1 << 30
)

// settled copies the configuration, fills in its defaults and lists its mistakes.
func (c Config) settled() (Config, error) {
	c.Brokers, c.Topics = slices.Clone(c.Brokers), slices.Clone(c.Topics)
	c.BufferBytes = cmp.Or(c.BufferBytes, 16<<20)
	c.MaxBatchBytes = cmp.Or(c.MaxBatchBytes, 64<<20)
	c.DiscoverEvery = cmp.Or(c.DiscoverEvery, 5*time.Second)

	var mistakes []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			mistakes = append(mistakes, fmt.Errorf("kafkaspout.Config."+format, args...))
		}
	}
	kafkawire.CheckBrokers(c.Brokers, check)
	check(len(c.Topics) > 0, "Topics is empty: name a topic")
	legal := regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	for i, topic := range c.Topics {
		check(legal.MatchString(topic), "Topics has %q: a name is 1 to 249 letters, digits, dots, hyphens and underscores", topic)
		check(slices.Index(c.Topics, topic) == i, "Topics has %q twice: list it once", topic)
	}
	check(c.OnLost >= Stop && c.OnLost <= FromLatest, "OnLost is %d: use Stop, FromEarliest or FromLatest", c.OnLost)
	check(c.BufferBytes >= leastBytes && c.BufferBytes <= mostBytes, "BufferBytes is %d: give 64 KiB to 1 GiB", c.BufferBytes)
	check(c.MaxBatchBytes >= leastBytes && c.MaxBatchBytes <= mostBytes, "MaxBatchBytes is %d: give 64 KiB to 1 GiB", c.MaxBatchBytes)
	check(c.DiscoverEvery > 0, "DiscoverEvery is %v: give a positive duration", c.DiscoverEvery)
	check(c.Until.kind != atGroup, "Until is a group's offsets: use Latest, At or Offsets")
	check(c.MirrorTo == "" || legalGroup(c.MirrorTo), "MirrorTo has %d bytes: give at most %d", len(c.MirrorTo), groupBytes)
	return c, errors.Join(slices.Concat(mistakes, c.Start.mistakes("Start", c.Topics), c.Until.mistakes("Until", c.Topics))...)
}

func (c Config) reads(topic string) bool { return slices.Contains(c.Topics, topic) }
