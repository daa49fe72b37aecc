package groups

import (
	"context"
	"errors"
	"log/slog"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// ErrOtherPlan says that the group's members run a plan which this copy cannot share the work with.
var ErrOtherPlan = errors.New("the group runs another plan")

// ErrDataLost says that a topic no longer holds the messages at a reader's position. No retry cures it.
var ErrDataLost = errors.New("committed data is lost")

// A Group is safe for concurrent use. An error that waiting may cure wraps [spouts.ErrUnavailable] or
// [states.ErrUnavailable].
type Group interface {
	// Info describes the group. It does no I/O.
	Info() Info
	// Log keeps the batch logs of the lanes that send, unless the topology's sinks bring one.
	Log() states.Outbox
	// Topic gives the topic of that name. It does no I/O.
	Topic(name string) Topic
	// TopicOf gives the topic that a group of another name has, which a job that has left that group must empty.
	TopicOf(group, name string) Topic
	// Join takes part in the group until the context ends, and then leaves it at once and returns nil. It waits for
	// servers that are down, and joins again whenever it has been dropped. It returns ErrOtherPlan, having been assigned
	// nothing, to a newcomer whose plan is not that of the members before it, and those go on.
	Join(ctx context.Context, offer Offer) error
}

// Info describes a group.
type Info struct {
	// Name is what the copies find each other by. If it is empty, the job runs alone, and the Group only serves to bring
	// back a job that has run in one.
	Name string
	// Lanes is the number of partitions of a topic that carries keys, at least 1.
	Lanes int
	// Err is a mistake in the group's settings. Building the plan reports it.
	Err error
}

// A Lane is a share of a job with a log of its own: one partition of a stream, or of a topic.
type Lane struct {
	Input, Partition string
}

// An Offer is what a copy brings to its group.
type Offer struct {
	// Member tells this copy from all others. Plan is equal for copies that can work together. Both are short text.
	Member, Plan string
	// Lanes lists all that the job has, as far as this copy knows. It is called again every few seconds, and the group
	// assigns anew when it lists more. Lanes that any member lists are assigned.
	Lanes func(ctx context.Context) ([]Lane, error)
	// Assigned is called, from one goroutine at a time, with each new assignment, and with the zero one as soon as the
	// copy can no longer be sure of its last. It does not block.
	Assigned func(Assignment)
	// Logger is never nil.
	Logger *slog.Logger
}

// An Assignment gives each lane to one member. The lanes of each input are spread evenly, and so are all together. As
// far as that allows, a lane stays with its member.
type Assignment struct {
	// Members has every member's lanes, also of those with none.
	Members map[string][]Lane
}

// Message is the only field of a topic's spout.
const Message tuple.Field[[]byte] = "message"

// MaxMessage is the size in bytes of the largest message that a topic carries.
const MaxMessage = 4 << 20

// A Topic carries messages between lanes, exactly once. It keeps each until its reader has acknowledged it, and for a
// while after that, in case the reader's store goes back.
type Topic interface {
	// Create makes the topic, or gives it more partitions, unless it has that many. It returns for each of the first
	// so many a position that no message which is sent from now on lies before.
	Create(ctx context.Context, partitions int) ([]spouts.Positions, error)
	// Send stages a copy of a message in a session of the group's log, or of a sink's. The session's next Publish sends
	// it, behind those that the session has staged for the partition before.
	Send(ctx context.Context, session states.Session, partition int, message []byte) error
	// Receive gives an opaque spout of a partition's published messages, which is a [spouts.Acker]. Its pieces come in
	// order, and so do the messages of each. With drain, its sources end once they have given all that was published
	// when they were opened.
	Receive(partition int, drain bool) spouts.Spout
}
