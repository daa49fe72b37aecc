package spouttest

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// errBroken marks a breach of the contract, as opposed to an error that the spout returned.
var errBroken = errors.New("broken contract")

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errBroken, fmt.Sprintf(format, args...))
}

// await calls into the spout, and turns a panic or a hang into an error.
func await[T any](what string, call func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if p := recover(); p != nil {
				r.err = broken("%s panicked: %v\n%s", what, p, debug.Stack())
			}
			done <- r
		}()
		if r.value, r.err = call(); r.err != nil {
			r.err = fmt.Errorf("%s: %w", what, r.err)
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-time.After(patience):
		var none T
		return none, broken("%s has not returned after %v", what, patience)
	}
}

func awaitErr(what string, call func() error) error {
	_, err := await(what, func() (struct{}, error) { return struct{}{}, call() })
	return err
}
