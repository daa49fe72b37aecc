package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/states"
)

// Session is where sinks stage a batch's output, between Begin and Commit. It is nil unless the log is in an outbox.
func (l *Ledger) Session() states.Session { return l.session }

// Close gives up any output that has not committed, and releases the log's connections.
func (l *Ledger) Close() {
	if l.session != nil {
		l.session.Close()
	}
}

// claim makes an outbox's log stand still, and reads it again.
func (l *Ledger) claim(ctx context.Context, found foundLog) (foundLog, error) {
	if l.session == nil {
		return found, nil
	}
	switch err := l.session.Claim(ctx); {
	case errors.Is(err, states.ErrFenced):
		return found, fmt.Errorf("%w %q (%w): run one copy of it at a time", ErrReplaced, l.cfg.Topology, err)
	case err != nil:
		return found, fmt.Errorf("taking over the batch log: %w", err)
	}
	return l.readLog(ctx)
}

// commitLog is the write that commits a batch, and the only one that carries its output.
func (l *Ledger) commitLog(ctx context.Context, next logRecord) error {
	if l.session == nil {
		return l.writeLog(ctx, next, true, l.editGuards()...)
	}
	puts := l.logPuts(next, false)
	if err := l.session.Publish(ctx, []states.Guard{l.logGuard()}, puts); err != nil {
		return fmt.Errorf("publishing txid %d: %w", next.TxID, err)
	}
	l.log, l.logData = next, puts[0].Value
	return nil
}
