package drpc

import (
	"context"
	"sync/atomic"
	"time"
)

// An Answer is a result, and what it was read from.
type Answer struct {
	Result string
	// Commits has one entry for a job that runs alone, and one for each lane that was read of a job in a group. It is
	// empty if the function read no state of a job, or if the server does not tell, as Storm's does not.
	Commits []Commit
}

// A Commit is the last batch that an answer reflects.
type Commit struct {
	// Lane is empty for a job that runs alone.
	Lane string
	TxID int64
	// Age is how long before the answer the batch committed, by the server's clock. It is zero before the first batch.
	Age time.Duration
}

type citationKey struct{}

// A citation is where a handler leaves its commits. It travels in the context, and so passes any handler that wraps
// another.
type citation = atomic.Pointer[[]Commit]

func citationOf(ctx context.Context) *citation {
	c, _ := ctx.Value(citationKey{}).(*citation)
	return c
}

// Ask calls a function of h, which may be a [*Client] or a job in this process, and also learns how fresh the result is.
func Ask(ctx context.Context, h Handler, function, args string) (Answer, error) {
	cited := new(citation)
	result, err := h.Execute(context.WithValue(ctx, citationKey{}, cited), function, args)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Result: result}
	if commits := cited.Load(); commits != nil {
		answer.Commits = *commits
	}
	return answer, nil
}

// Cite is how a [Handler] tells [Ask] what its result was read from. The last call under a context counts.
func Cite(ctx context.Context, commits ...Commit) {
	if cited := citationOf(ctx); cited != nil {
		cited.Store(&commits)
	}
}
