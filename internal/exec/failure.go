package exec

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/gotrident/go-trident/internal/commit"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// failed blames the node, unless a step after it has been blamed.
func (n *node) failed(place string, err error) error {
	if _, blamed := errors.AsType[*report.OperatorError](err); blamed || err == nil {
		return err
	}
	return &report.OperatorError{Operator: n.String(), Site: n.Site, Place: place, Err: err}
}

// catch, when deferred, turns a panic into an error.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = &panicError{cause, debug.Stack()}
	}
}

func safely(f func() error) (err error) {
	defer catch(&err)
	return f()
}

type panicError struct {
	cause any
	stack []byte
}

func (p *panicError) Error() string { return fmt.Sprintf("panic: %v", p.cause) }

func faultOf(err error) commit.Fault {
	fault := commit.Fault{Err: err}
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	switch {
	case is(ops.ErrBadRecord, ErrTooManyBad, ledger.ErrReplaced, ledger.ErrDataLost, ledger.ErrIncompatible):
		fault.Remedy = commit.None
	case is(states.ErrUnavailable, states.ErrConflict, spouts.ErrUnavailable):
		fault.Remedy = commit.Wait
	}
	if step, ok := errors.AsType[*report.OperatorError](err); ok {
		fault.Culprit = step.Place
	}
	return fault
}

// logAttrs adds a panic's stack, which is too long for an error's text.
func logAttrs(err error, more ...any) []any {
	attrs := append([]any{"error", err}, more...)
	if p, ok := errors.AsType[*panicError](err); ok {
		attrs = append(attrs, "stack", string(p.stack))
	}
	return attrs
}
