package drpc

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// execute runs the handler in a goroutine of handlers, so that the caller gets
// its reply in time even if the handler has not returned.
func (s *Server) execute(ctx context.Context, handlers *sync.WaitGroup, c Request) (r reply, returned bool) {
	if s.calls.Add(1)-int64(s.set.maxCalls) > int64(s.set.maxConns) {
		s.calls.Add(-1)
		return reply{failure: errorf(InternalError, "%d calls are waiting already; try again later, or raise Server.MaxCalls", s.set.maxConns)}, true
	}
	ctx, cancel := context.WithTimeout(ctx, s.set.callTimeout)
	defer cancel()
	replies := make(chan reply, 1)
	handlers.Go(func() { s.callHandler(ctx, c, replies) })
	select {
	case r = <-replies:
		return r, true
	case <-ctx.Done():
	}
	select {
	case r = <-replies:
		return r, true
	case <-time.After(grace):
		s.set.logger.WarnContext(ctx, "drpc: the handler runs on after its context ended", "function", c.Function)
		return reply{failure: s.failure(ctx, ctx.Err())}, false
	}
}

// callHandler sends one reply, however the handler ends.
func (s *Server) callHandler(ctx context.Context, c Request, replies chan<- reply) {
	var r *reply
	defer func() {
		if cause := recover(); r == nil {
			// A panic's value may hold anything, so it is not for the caller.
			s.set.logger.ErrorContext(ctx, "drpc: the handler panicked", "function", c.Function, "panic", cause, "stack", string(debug.Stack()))
			r = &reply{failure: errorf(InternalError, "function %q panicked; see the server's log", c.Function)}
		}
		s.calls.Add(-1)
		replies <- *r
	}()
	if answer, err := s.askInTurn(ctx, c); err != nil {
		r = &reply{failure: s.failure(ctx, err)}
	} else {
		r = &reply{result: answer.Result, commits: answer.Commits}
	}
}

// askInTurn holds a turn only while the handler runs, so a caller that is slow to send or to read holds none, and
// handlers that hang cannot pile up.
func (s *Server) askInTurn(ctx context.Context, c Request) (Answer, error) {
	if err := s.authorize(ctx, c); err != nil {
		return Answer{}, err
	}
	if err := s.turns.Acquire(ctx, 1); err != nil {
		return Answer{}, fmt.Errorf("waiting behind the %d calls of Server.MaxCalls: %w", s.set.maxCalls, err)
	}
	defer s.turns.Release(1)
	answer, err := Ask(ctx, s.Handler, c.Function, c.Args)
	if len(answer.Result) > MaxResult {
		return Answer{}, resultTooLarge(len(answer.Result), MaxResult)
	}
	return answer, err
}

// failure says what the caller is told of the handler's error.
func (s *Server) failure(ctx context.Context, err error) *Error {
	if chosen, ok := errors.AsType[*Error](err); ok {
		return &Error{chosen.Type, chosen.Message}
	}
	// Once ctx has ended, that is the cause, whatever error it turned into on
	// its way up through the handler.
	if shutdown, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		return shutdown
	}
	switch {
	case expired(ctx):
		return errorf(ServerTimeout, "no result within %v: %v; ask for less, or raise Server.CallTimeout", s.set.callTimeout, err)
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{ServerTimeout, err.Error()}
	case errors.Is(err, context.Canceled):
		// What the handler depends on has stopped, ahead of the server.
		return &Error{ServerShutdown, err.Error()}
	}
	return &Error{FailedRequest, err.Error()}
}

// expired asks the clock and not ctx.Err, because a socket that was given the
// same deadline can time out just before ctx does.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}
