package memgroup

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// An Op is a sort of call that would cross the network.
type Op string

// The calls of a session, and of a topic and its spout. Fetch is a source's Next, once it has something to give.
const (
	Claim   Op = "claim"
	Get     Op = "get"
	Write   Op = "write"
	Publish Op = "publish"
	Create  Op = "create"
	Send    Op = "send"
	Open    Op = "open"
	Fetch   Op = "fetch"
)

// A Call is an Op on a lane's log or a topic.
type Call struct {
	Op Op
	// On is the lane, the topic's full name, or for a spout that and the partition, as in "group.words/2".
	On string
}

// A Moment says whether a call fails before its effect or after it.
type Moment bool

// The two moments.
const (
	Before Moment = false
	After  Moment = true
)

type fault struct {
	Call
	when Moment
}

// Fail makes the next such call fail as if the cluster were unavailable. An empty On matches any.
func (c *Copy) Fail(call Call, when Moment) {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	c.faults = append(c.faults, fault{call, when})
}

// call runs an effect under the cluster's lock.
func (c *Copy) call(ctx context.Context, call Call, effect func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	locked := func() error {
		c.cluster.mu.Lock()
		defer c.cluster.mu.Unlock()
		at := slices.IndexFunc(c.faults, func(f fault) bool { return f.Op == call.Op && (f.On == "" || f.On == call.On) })
		if at < 0 {
			return effect()
		}
		if c.faults[at].when == After {
			_ = effect() // The reply is lost.
		}
		c.faults = slices.Delete(c.faults, at, at+1)
		mark := states.ErrUnavailable
		if call.Op == Open || call.Op == Fetch {
			mark = spouts.ErrUnavailable
		}
		return fmt.Errorf("%w: the test has failed a %s on %q", mark, call.Op, call.On)
	}
	if c.Intercept == nil {
		return locked()
	}
	return c.Intercept(ctx, call, locked)
}
