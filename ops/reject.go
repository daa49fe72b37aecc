package ops

import (
	"errors"
	"fmt"
)

// ErrBadRecord is in the chain of every error that comes from a record which can never be processed.
var ErrBadRecord = errors.New("bad record")

// Reject marks err as the fault of the record, not of the moment. A bad record is not retried: it stops the job, unless
// the topology has called SkipBadRecords or DeadLetters. Reject(nil) is nil.
func Reject(err error) error {
	if err == nil || errors.Is(err, ErrBadRecord) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrBadRecord, err)
}

// failed is what a kernel returns, if anything, for an error from a user's function.
func (c *Call) failed(err error) error {
	if errors.Is(err, ErrBadRecord) {
		return c.Reject(err)
	}
	return err
}

func errIfNil(isNil bool) error {
	if isNil {
		return errors.New("its function is nil")
	}
	return nil
}
