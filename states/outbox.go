package states

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/tuple"
)

// ErrFenced is what [Session.Claim] returns once a later session has claimed the lane. No retry cures it.
var ErrFenced = errors.New("a later owner has claimed the log")

// An Outbox is a [Store] for a job's batch log that publishes a batch's output in the same atomic step as the log
// takes the batch. It holds no states, and is written only through its sessions.
type Outbox interface {
	Store
	// Open starts one owner's session on a lane, which names a log. It does no I/O.
	Open(lane string) Session
}

// A Session is one owner's use of an [Outbox]. It is used from one goroutine at a time.
//
// Its Get disturbs no other session. Before the first Claim, it may miss the latest writes. Its Write needs a Claim
// that succeeded with no error since, and publishes nothing.
type Session interface {
	Store
	// Claim settles every write whose outcome is unknown. The first also fences the lane's earlier sessions, and a
	// later one returns [ErrFenced] if this session was fenced in turn.
	Claim(ctx context.Context) error
	// Discard forgets the output that sinks have staged.
	Discard()
	// Publish is a Write that also publishes the staged output: all of both takes effect, or nothing.
	Publish(ctx context.Context, guards []Guard, puts []Put) error
	// Close gives up what has not been published, and releases the session's connections.
	Close()
}

// A Sink sends a stream's tuples out of the job, exactly once.
type Sink struct {
	// Name shows in plans and errors, such as "kafka(alerts)".
	Name string
	// Log becomes the job's batch log. All sinks of a topology have the same.
	Log Outbox
	// In is the fields that the sink reads.
	In tuple.Schema
	// New gives a function that stages a copy of a chunk's rows in a session of Log. The function is called in the
	// ordered phase, from one goroutine. With an error it returns the row at fault, or -1 if no row is. It has then
	// staged the rows before that one, and no other.
	New func(Session) func(ctx context.Context, rows int, in []*tuple.Column) (bad int, err error)
	// Err is a mistake in the sink's settings. Building the plan reports it.
	Err error
}
