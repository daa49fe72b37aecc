package ledger

import (
	"context"
	"fmt"

	"github.com/gotrident/go-trident/states"
)

// Prepare comes before effects that the ledger can neither fence nor undo. It announces open, and in any case fails
// if this ledger no longer owns the log.
func (l *Ledger) Prepare(ctx context.Context, open Streams) error {
	if open != nil && l.log.Open == nil {
		return l.Announce(ctx, open)
	}
	return l.checkLog(ctx)
}

// checkLog fails unless the log is as this ledger left it.
func (l *Ledger) checkLog(ctx context.Context) error {
	if err := l.cfg.Log.Write(ctx, 0, []states.Guard{l.logGuard()}, nil); err != nil {
		return fmt.Errorf("checking the batch log: %w", err)
	}
	return nil
}
