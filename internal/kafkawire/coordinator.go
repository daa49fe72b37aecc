package kafkawire

import (
	"errors"
	"net"
	"strconv"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// GroupKeeper gives the address of the broker that keeps a consumer group's offsets. The other requests about the
// group go to that one.
func (c *Conn) GroupKeeper(group string) (string, error) { return c.findCoordinator(group, ofGroup) }

// Coordinator gives the address of the broker that runs a transactional id's transactions.
func (c *Conn) Coordinator(name string) (string, error) {
	if _, ok := c.versions[describeTransactions]; !ok {
		return "", c.explain(errors.New("it cannot describe transactions: Kafka 3.0 or later is needed"))
	}
	return c.findCoordinator(name, ofTransaction)
}

// The sorts of coordinator.
const ofGroup, ofTransaction int8 = 0, 1

func (c *Conn) findCoordinator(name string, sort int8) (addr string, err error) {
	w := c.begin(protocol.FindCoordinator, 2, false)
	w.string(name)
	w.int8(sort)
	err = c.ask(w, func(r *reader) error {
		code := r.int16()
		r.string() // message
		r.int32()  // broker id
		addr = net.JoinHostPort(r.string(), strconv.Itoa(int(r.int32())))
		return codeError(code)
	})
	return addr, err
}

// Coordinate calls f with the coordinator of a transactional id, again for as long as that is busy or moving.
func (c *Client) Coordinate(name string, f func(*Conn) error) error {
	return c.coordinate(name, (*Conn).Coordinator, f)
}

// CoordinateGroup is [Client.Coordinate] for a group. A client serves one id or one group.
func (c *Client) CoordinateGroup(name string, f func(*Conn) error) error {
	return c.coordinate(name, func(conn *Conn, name string) (string, error) {
		// A member asks about no topic, and so would hear of no other broker.
		if _, err := c.metadata(conn); err != nil {
			return "", err
		}
		return conn.GroupKeeper(name)
	}, f)
}

func (c *Client) coordinate(name string, find func(*Conn, string) (string, error), f func(*Conn) error) error {
	return c.Insist(busy, func() error {
		if c.coordinator == "" {
			conn, err := c.anyBroker()
			if err != nil {
				return err
			}
			addr, err := find(conn, name)
			if err != nil {
				return err
			}
			c.coordinator = addr
		}
		conn, err := c.Broker(c.coordinator)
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
