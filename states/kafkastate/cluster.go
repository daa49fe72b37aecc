package kafkastate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// maxIdle is well below the time after which brokers and load balancers drop a silent connection.
const maxIdle = time.Minute

// A cluster is a session's connections. Any failure drops them all, with what was learnt through them.
type cluster struct {
	cfg   *Config
	known kafkawire.Metadata // the last that was read
	turn  int                // moves on from a broker that may have been the cause of a failure

	life        context.Context // of the connections; nil while there are none
	hangUp      context.CancelFunc
	links       map[string]*link
	coordinator string
}

type link struct {
	*kafkawire.Conn
	used time.Time
}

// visit runs f, in which the other methods may be called. The end of the context interrupts it.
func (c *cluster) visit(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.life == nil {
		c.life, c.hangUp = context.WithCancel(context.WithoutCancel(ctx))
		c.links = map[string]*link{}
	}
	stop := context.AfterFunc(ctx, c.hangUp)
	err := f()
	if interrupted := !stop(); interrupted || err != nil {
		c.close()
		c.turn++
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (c *cluster) close() {
	if c.life == nil {
		return
	}
	c.hangUp()
	for _, l := range c.links {
		l.Close()
	}
	c.life, c.links, c.coordinator = nil, nil, ""
}

func (c *cluster) broker(addr string) (*kafkawire.Conn, error) {
	l := c.links[addr]
	if l != nil && time.Since(l.used) > maxIdle {
		l.Close()
		delete(c.links, addr)
	}
	if c.links[addr] == nil {
		conn, err := kafkawire.Dial(c.life, c.cfg.Transport, addr)
		if err != nil {
			return nil, err
		}
		l = &link{Conn: conn}
		c.links[addr] = l
	}
	l.used = time.Now()
	return l.Conn, nil
}

func (c *cluster) anyBroker() (conn *kafkawire.Conn, err error) {
	for addr, l := range c.links {
		if time.Since(l.used) < maxIdle {
			return c.broker(addr)
		}
	}
	addrs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.cfg.Brokers, c.known.Brokers))))
	for range addrs {
		if conn, err = c.broker(addrs[c.turn%len(addrs)]); err == nil || !kafkawire.Transient(err) {
			break
		}
		c.turn++
	}
	return conn, err
}

func (c *cluster) leader(p kafkawire.Partition) (*kafkawire.Conn, error) {
	if p.Leader == "" {
		return nil, &kafkawire.TopicError{Topic: p.Topic, Code: kafka.LeaderNotAvailable}
	}
	return c.broker(p.Leader)
}

// partitions gives [errNoTopic] for a topic that does not exist.
func (c *cluster) partitions(topic string) ([]kafkawire.Partition, error) {
	conn, err := c.anyBroker()
	if err != nil {
		return nil, err
	}
	m, err := conn.Metadata([]string{topic})
	if err != nil {
		return nil, err
	}
	c.known = m
	if len(m.Topics) != 1 {
		return nil, errors.New("a broker did not describe the topic that it was asked about")
	}
	switch code, _ := errors.AsType[kafka.Error](m.Topics[0].Err); {
	case code == kafka.UnknownTopicOrPartition:
		return nil, errNoTopic
	case code != 0:
		return nil, &kafkawire.TopicError{Topic: topic, Code: code}
	case len(m.Topics[0].Partitions) == 0:
		return nil, &kafkawire.TopicError{Topic: topic, Code: kafka.LeaderNotAvailable}
	}
	return m.Topics[0].Partitions, nil
}

// settings gives none if the user may not see them, as producers seldom may.
func (c *cluster) settings(topic string) (map[string]string, error) {
	conn, err := c.anyBroker()
	if err != nil {
		return nil, err
	}
	settings, err := conn.TopicSettings(topic)
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		return nil, nil
	}
	return settings, err
}

// coordinate calls f with the coordinator of a transactional id, again for as long as that is busy or moving.
func (c *cluster) coordinate(name string, f func(*kafkawire.Conn) error) error {
	return c.insist(busy, func() error {
		if c.coordinator == "" {
			conn, err := c.anyBroker()
			if err != nil {
				return err
			}
			addr, err := conn.Coordinator(name)
			if err != nil {
				return err
			}
			c.coordinator = addr
		}
		conn, err := c.broker(c.coordinator)
		if err == nil {
			err = f(conn)
		}
		if errors.Is(err, kafka.NotCoordinatorForGroup) || errors.Is(err, kafka.GroupCoordinatorNotAvailable) {
			c.coordinator = ""
		}
		return err
	})
}

// busy is a coordinator's "not yet". kafka-go names these codes after groups, which share them.
func busy(code kafka.Error) bool {
	return code == kafka.ConcurrentTransactions || code >= kafka.GroupLoadInProgress && code <= kafka.NotCoordinatorForGroup
}

const insistFor = 5 * time.Second

// insist calls f again while a broker answers "not yet". It does so as a matter of course: after each transaction
// until the markers are written, and while a new topic or coordinator loads.
func (c *cluster) insist(notYet func(kafka.Error) bool, f func() error) error {
	start := time.Now()
	for {
		err := f()
		code, _ := errors.AsType[kafka.Error](err)
		waited := time.Since(start)
		if !notYet(code) || waited > insistFor {
			return err
		}
		select {
		case <-c.life.Done():
			return err
		case <-time.After(min(time.Millisecond+waited/2, 200*time.Millisecond)):
		}
	}
}
