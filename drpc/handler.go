package drpc

import "context"

// A Handler answers DRPC calls, many at a time.
//
// Execute should return soon after ctx ends, which happens when the call times
// out, when the caller resets its connection, and when a stopping server has
// waited long enough. The caller sees the text of any error. To choose the
// error's type as well, return or wrap an [*Error].
type Handler interface {
	Execute(ctx context.Context, function, args string) (string, error)
}

// HandlerFunc lets an ordinary function serve as a [Handler].
type HandlerFunc func(ctx context.Context, function, args string) (string, error)

// Execute calls f.
func (f HandlerFunc) Execute(ctx context.Context, function, args string) (string, error) {
	return f(ctx, function, args)
}
