package ops

import (
	"errors"
	"fmt"
)

// ErrBadRecord is in the chain of every error that comes from a record which can never be processed.
var ErrBadRecord = errors.New("bad record")

var errNilFunc = errors.New("its function is nil")

// Reject marks err as the fault of the record, not of the moment. A bad record is not retried: it stops the job.
// Reject(nil) is nil.
func Reject(err error) error {
	if err == nil || errors.Is(err, ErrBadRecord) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrBadRecord, err)
}
