package kafkawire

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

// ErrNoTopic says that a broker does not know a topic.
var ErrNoTopic = errors.New("it does not exist")

// A Client finds its way to the right broker, with connections that it borrows from a [Pool] for one visit at a time.
// It is used from one goroutine at a time.
type Client struct {
	pool        *Pool
	open        bool
	known       Metadata // the last that was read
	turn        int      // moves on from a broker that may have been the cause of a failure
	coordinator string

	// These last for a visit.
	ctx   context.Context
	links []*link
}

// Visit runs f, in which the other methods may be called. The end of the context interrupts it. A failure closes the
// connections that f has used.
func (c *Client) Visit(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if !c.open {
		c.open = true
		c.pool.count(1)
	}
	c.ctx = ctx
	err := f()
	// A broker that has answered with a code is there, and so is one that the caller did not wait for.
	suspect := err != nil && Transient(err) && !errors.As(err, new(kafka.Error)) && !errors.Is(ctx.Err(), context.Canceled)
	for _, l := range c.links {
		c.pool.giveBack(l, err == nil, suspect)
	}
	if c.ctx, c.links = nil, nil; err == nil {
		return nil
	}
	c.coordinator = ""
	c.turn++
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// Close lets go of the pool, until the next visit.
func (c *Client) Close() {
	if c.open {
		c.open = false
		c.pool.count(-1)
	}
}

// Broker gives the visit's connection to an address.
func (c *Client) Broker(addr string) (_ *Conn, err error) {
	if i := slices.IndexFunc(c.links, func(l *link) bool { return l.addr == addr }); i >= 0 {
		return c.links[i].Conn, nil
	}
	l := c.pool.reuse(c.ctx, addr)
	if l == nil {
		if l, err = c.pool.dial(c.ctx, addr); err != nil {
			return nil, err
		}
	}
	c.links = append(c.links, l)
	return l.Conn, nil
}

func (c *Client) anyBroker() (conn *Conn, err error) {
	if len(c.links) > 0 {
		return c.links[0].Conn, nil
	}
	if l := c.pool.reuse(c.ctx, ""); l != nil {
		c.links = append(c.links, l)
		return l.Conn, nil
	}
	addrs := c.pool.addrs()
	for range addrs {
		if conn, err = c.Broker(addrs[c.turn%len(addrs)]); err == nil || !Transient(err) || c.ctx.Err() != nil {
			break
		}
		c.turn++
	}
	return conn, err
}

// metadata tells the pool of the other brokers, so that all its clients outlive the ones that it was given.
func (c *Client) metadata(conn *Conn, topics ...string) (Metadata, error) {
	m, err := conn.Metadata(topics)
	if err == nil {
		c.known = m
		c.pool.learn(m.Brokers)
	}
	return m, err
}

// Brokers lists those that the last call of Partitions heard of.
func (c *Client) Brokers() []string { return c.known.Brokers }

// Controller gives a connection to the broker that makes topics, after a call of Partitions.
func (c *Client) Controller(topic string) (*Conn, error) {
	if c.known.Controller == "" {
		return nil, &TopicError{Topic: topic, Code: kafka.NotController}
	}
	return c.Broker(c.known.Controller)
}

// Leader gives a connection to a partition's leader.
func (c *Client) Leader(p Partition) (*Conn, error) {
	if p.Leader == "" {
		return nil, &TopicError{Topic: p.Topic, Code: kafka.LeaderNotAvailable}
	}
	return c.Broker(p.Leader)
}

// Partitions gives [ErrNoTopic] for a topic that does not exist.
func (c *Client) Partitions(topic string) ([]Partition, error) {
	conn, err := c.anyBroker()
	if err != nil {
		return nil, err
	}
	m, err := c.metadata(conn, topic)
	if err != nil {
		return nil, err
	}
	if len(m.Topics) != 1 {
		return nil, errors.New("a broker did not describe the topic that it was asked about")
	}
	switch code, _ := errors.AsType[kafka.Error](m.Topics[0].Err); {
	case code == kafka.UnknownTopicOrPartition:
		return nil, ErrNoTopic
	case code != 0:
		return nil, &TopicError{Topic: topic, Code: code}
	case len(m.Topics[0].Partitions) == 0:
		return nil, &TopicError{Topic: topic, Code: kafka.LeaderNotAvailable}
	}
	return m.Topics[0].Partitions, nil
}

// Settings gives none if the user may not see them, as producers seldom may.
func (c *Client) Settings(topic string) (map[string]string, error) {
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

const insistFor = 5 * time.Second

// Insist calls f again while a broker answers "not yet". It does so as a matter of course: after each transaction
// until the markers are written, and while a new topic or coordinator loads.
func (c *Client) Insist(notYet func(kafka.Error) bool, f func() error) error {
	start := time.Now()
	for {
		err := f()
		code, _ := errors.AsType[kafka.Error](err)
		waited := time.Since(start)
		if !notYet(code) || waited > insistFor {
			return err
		}
		select {
		case <-c.ctx.Done():
			return err
		case <-time.After(min(time.Millisecond+waited/2, 200*time.Millisecond)):
		}
	}
}
