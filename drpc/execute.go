package drpc

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"
)

// execute runs the handler in a goroutine of handlers, so that the caller gets
// its reply in time even if the handler has not returned.
func (s *Server) execute(ctx context.Context, handlers *sync.WaitGroup, c call) (r reply, returned bool) {
	ctx, cancel := context.WithTimeout(ctx, s.CallTimeout)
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
		s.Logger.WarnContext(ctx, "drpc: the handler runs on after its context ended", "function", c.function)
		return reply{failure: s.failure(ctx, ctx.Err())}, false
	}
}

// callHandler sends one reply, however the handler ends.
func (s *Server) callHandler(ctx context.Context, c call, replies chan<- reply) {
	var r *reply
	defer func() {
		if cause := recover(); r == nil {
			// A panic's value may hold anything, so it is not for the caller.
			s.Logger.ErrorContext(ctx, "drpc: the handler panicked", "function", c.function, "panic", cause, "stack", string(debug.Stack()))
			r = &reply{failure: errorf(InternalError, "function %q panicked; see the server's log", c.function)}
		}
		replies <- *r
	}()
	if result, err := s.Handler.Execute(ctx, c.function, c.args); err != nil {
		r = &reply{failure: s.failure(ctx, err)}
	} else {
		r = &reply{result: result}
	}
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
		return errorf(ServerTimeout, "no result within %v: %v; ask for less, or raise Server.CallTimeout", s.CallTimeout, err)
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
