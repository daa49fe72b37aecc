package kafkagroup

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/assign"
)

const listEvery = 2 * time.Second

// A lister keeps asking for the job's lanes, apart from the heartbeats, which a slow answer must not hold up.
type lister struct {
	offer   groups.Offer
	all     atomic.Pointer[[]groups.Lane] // that were ever listed, in order
	trouble trouble
}

func (l *lister) lanes() []groups.Lane {
	if all := l.all.Load(); all != nil {
		return *all
	}
	return nil
}

func (l *lister) list(ctx context.Context) error {
	lanes, err := l.offer.Lanes(ctx)
	if err == nil {
		l.all.Store(new(assign.Sorted(l.lanes(), lanes)))
	}
	return err
}

// first waits out servers that are down, but not a mistake such as a missing topic.
func (l *lister) first(ctx context.Context, retry time.Duration) error {
	for {
		err := l.list(ctx)
		switch {
		case err == nil || ctx.Err() != nil:
			return nil
		case !unavailable(err):
			return fmt.Errorf("listing the job's lanes: %w", err)
		}
		l.trouble.warn(l.offer.Logger, "waiting to list the job's lanes", err)
		pause(ctx, retry)
	}
}

func (l *lister) run(ctx context.Context) {
	for pause(ctx, listEvery) {
		if err := l.list(ctx); err != nil && ctx.Err() == nil {
			l.trouble.warn(l.offer.Logger, "the job's lanes cannot be listed, so added ones have to wait", err)
		}
	}
}
