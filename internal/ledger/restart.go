package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// eagerTries start again at once: commits pass a read only now and then.
	eagerTries = 8
	maxTries   = 64
)

// Restarting calls read, with a count from 0, until it ends with something other than [ErrMoved].
func Restarting(ctx context.Context, read func(try int) error) error {
	for try := 0; ; try++ {
		err := read(try)
		if !errors.Is(err, ErrMoved) {
			return err
		}
		if try == maxTries-1 {
			return fmt.Errorf("gave up after %d tries, each slower than two commits: read fewer keys at once: %w", maxTries, err)
		}
		if try >= eagerTries {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(time.Duration(try) * time.Millisecond):
			}
		}
	}
}
