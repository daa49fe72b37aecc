package kafkawire

import (
	"cmp"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
)

// A Member is a place in a group. Its ID is empty until the coordinator has given one.
type Member struct {
	Group, ID  string
	Generation int32
}

// A Bid is what a member joins with. The coordinator refuses one whose Kind or Protocol is not that of the others.
type Bid struct {
	Kind, Protocol string
	Metadata       []byte
	// Timeout is how long the member may be silent, and how long a rebalance waits for it.
	Timeout time.Duration
}

// held sends a request that the coordinator may hold for a while.
func (c *Conn) held(wait time.Duration, version int16, request protocol.Message) (protocol.Message, error) {
	if err := cmp.Or(c.speaks(request.ApiKey(), version), c.allow(wait)); err != nil {
		return nil, c.explain(err)
	}
	c.serial++
	reply, err := protocol.RoundTrip(c.socket, version, c.serial, c.clientID, request)
	return reply, c.explain(err)
}

// JoinGroup waits for the group's next generation, and moves m there. Only the leader gets the members' metadata, by
// id. A member with no id is given one, and the error kafka.MemberIDRequired.
func (c *Conn) JoinGroup(m *Member, bid Bid) (members map[string][]byte, err error) {
	timeout := int32(bid.Timeout.Milliseconds())
	reply, err := c.held(bid.Timeout, 4, &joingroup.Request{
		GroupID: m.Group, MemberID: m.ID, SessionTimeoutMS: timeout, RebalanceTimeoutMS: timeout,
		ProtocolType: bid.Kind, Protocols: []joingroup.RequestProtocol{{Name: bid.Protocol, Metadata: bid.Metadata}},
	})
	if err != nil {
		return nil, err
	}
	joined := reply.(*joingroup.Response)
	if joined.MemberID != "" {
		m.ID = joined.MemberID
	}
	if joined.ErrorCode != 0 {
		return nil, codeError(joined.ErrorCode)
	}
	m.Generation, members = joined.GenerationID, map[string][]byte{}
	for _, member := range joined.Members {
		members[member.MemberID] = member.Metadata
	}
	return members, nil
}

// SyncGroup waits for the member's assignment. The leader brings those of all, by id.
func (c *Conn) SyncGroup(m Member, assignments map[string][]byte, wait time.Duration) ([]byte, error) {
	request := &syncgroup.Request{GroupID: m.Group, MemberID: m.ID, GenerationID: m.Generation}
	for id, assignment := range assignments {
		request.Assignments = append(request.Assignments, syncgroup.RequestAssignment{MemberID: id, Assignment: assignment})
	}
	reply, err := c.held(wait, 2, request)
	if err != nil {
		return nil, err
	}
	synced := reply.(*syncgroup.Response)
	return synced.Assignments, codeError(synced.ErrorCode)
}

// Heartbeat keeps a member in its group.
func (c *Conn) Heartbeat(m Member) error {
	// Not kafka-go's reply, which has the throttle time and the error code the wrong way round.
	w := c.begin(protocol.Heartbeat, 2, false)
	w.string(m.Group)
	w.int32(m.Generation)
	w.string(m.ID)
	return c.ask(w, func(r *reader) error { return codeError(r.int16()) })
}

// LeaveGroup starts a rebalance without the member.
func (c *Conn) LeaveGroup(m Member) error {
	w := c.begin(protocol.LeaveGroup, 2, false)
	w.string(m.Group)
	w.string(m.ID)
	return c.ask(w, func(r *reader) error { return codeError(r.int16()) })
}
