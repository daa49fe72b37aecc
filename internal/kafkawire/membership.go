package kafkawire

import (
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

// A Member is a place in a group. Its ID is empty until the coordinator has given one.
type Member struct {
	Group, ID  string
	Generation int32
}

func (w *writer) member(m Member) {
	w.string(m.Group)
	w.int32(m.Generation)
	w.string(m.ID)
}

// A Bid is what a member joins with. The coordinator refuses one whose Kind or Protocol is not that of the others.
type Bid struct {
	Kind, Protocol string
	Metadata       []byte
	// Timeout is how long the member may be silent, and how long a rebalance waits for it.
	Timeout time.Duration
}

// JoinGroup waits for the group's next generation, and moves m there. Only the leader gets the members' metadata, by
// id. A member with no id is given one, and the error kafka.MemberIDRequired.
func (c *Conn) JoinGroup(m *Member, bid Bid) (map[string][]byte, error) {
	w := c.begin(protocol.JoinGroup, 4, false)
	w.string(m.Group)
	w.int32(int32(bid.Timeout.Milliseconds())) // of the session
	w.int32(int32(bid.Timeout.Milliseconds())) // of a rebalance
	w.string(m.ID)
	w.string(bid.Kind)
	w.count(1)
	w.string(bid.Protocol)
	w.bytes(bid.Metadata)
	members := map[string][]byte{}
	return members, c.await(w, bid.Timeout, func(r *reader) error {
		code, generation := r.int16(), r.int32()
		r.string() // protocol
		r.string() // leader
		if id := r.string(); id != "" {
			m.ID = id
		}
		r.each(func() {
			id := r.string()
			members[id] = r.bytes()
		})
		if code == 0 && r.err == nil {
			m.Generation = generation
		}
		return codeError(code)
	})
}

// SyncGroup waits for the member's assignment. The leader brings those of all, by id.
func (c *Conn) SyncGroup(m Member, assignments map[string][]byte, wait time.Duration) (own []byte, err error) {
	w := c.begin(protocol.SyncGroup, 2, false)
	w.member(m)
	w.count(len(assignments))
	for id, assignment := range assignments {
		w.string(id)
		w.bytes(assignment)
	}
	err = c.await(w, wait, func(r *reader) error {
		code := r.int16()
		own = r.bytes()
		return codeError(code)
	})
	return own, err
}

// Heartbeat keeps a member in its group.
func (c *Conn) Heartbeat(m Member) error {
	w := c.begin(protocol.Heartbeat, 2, false)
	w.member(m)
	return c.ask(w, func(r *reader) error { return codeError(r.int16()) })
}

// LeaveGroup starts a rebalance without the member.
func (c *Conn) LeaveGroup(m Member) error {
	w := c.begin(protocol.LeaveGroup, 2, false)
	w.string(m.Group)
	w.string(m.ID)
	return c.ask(w, func(r *reader) error { return codeError(r.int16()) })
}
