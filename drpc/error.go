package drpc

import (
	"errors"
	"fmt"
)

// ErrUnknownFunction is what a [Handler] wraps when it has no function of the
// name asked for. The protocol has no type for it, so the caller receives an
// [*Error] of type [FailedRequest] with the handler's text.
var ErrUnknownFunction = errors.New("unknown DRPC function")

// ErrorType says why a server did not give a result.
type ErrorType int32

// The first four types have Storm's numbers. Unauthorized has none there: it
// travels as an exception of its own.
const (
	InternalError  ErrorType = iota // the server or its handler is at fault
	ServerShutdown                  // the server stopped before the call ended
	ServerTimeout                   // the call took longer than the server allows
	FailedRequest                   // the function is unknown, or it failed
	Unauthorized                    // the caller may not make this call
)

// String returns the type's name as Storm spells it, such as FAILED_REQUEST.
func (t ErrorType) String() string {
	switch t {
	case InternalError:
		return "INTERNAL_ERROR"
	case ServerShutdown:
		return "SERVER_SHUTDOWN"
	case ServerTimeout:
		return "SERVER_TIMEOUT"
	case FailedRequest:
		return "FAILED_REQUEST"
	case Unauthorized:
		return "UNAUTHORIZED"
	}
	return fmt.Sprintf("ErrorType(%d)", int32(t))
}

// Error is a server's answer to a call that it could not serve.
type Error struct {
	Type    ErrorType
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("drpc: %v: %s", e.Type, e.Message)
}

func errorf(t ErrorType, format string, args ...any) *Error {
	return &Error{Type: t, Message: fmt.Sprintf(format, args...)}
}
