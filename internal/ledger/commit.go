package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gotrident/go-trident/states"
)

// A write is small enough that a Redis server's other clients wait a few milliseconds at most.
const (
	MaxKeys       = 4096
	maxWriteBytes = 512 << 10
)

// Begin starts the batch after the last committed one, with nothing staged.
func (l *Ledger) Begin() {
	now := time.Now()
	for _, state := range l.states {
		state.cache.nextBatch(now)
		state.priors = state.priors[:0]
		state.priorText.Reset()
		state.Hits, state.Misses = 0, 0
	}
	if l.session != nil {
		l.session.Discard()
	}
}

// Announce logs where the batch at work ends in its transactional streams, so that any later owner replays exactly
// that. It must come before the batch has any effect. Nil announces nothing.
func (l *Ledger) Announce(ctx context.Context, open Streams) error {
	if open == nil || l.log.Open != nil {
		return nil
	}
	next := l.log
	next.Open = open
	l.tried = next
	if err := l.writeLog(ctx, next, false); err != nil {
		return err
	}
	l.told = next
	return nil
}

// Commit writes what is staged, and then logs the batch with the positions after it. It announces open first, unless
// all of that is one atomic write.
func (l *Ledger) Commit(ctx context.Context, positions, open Streams) error {
	next := l.log
	next.TxID, next.Streams, next.Open, next.Stores = l.log.TxID+1, positions, nil, maps.Clone(l.log.Stores)
	next.At = time.Now().UnixMilli()

	var work []*shardCommit
	for _, s := range l.stores {
		s.listChanges()
		stamps := slices.Clone(next.Stores[s.id])
		for i, shard := range s.shards {
			if err := l.checkOwned(shard.changes); err != nil {
				return err
			}
			if len(shard.changes) > 0 {
				work = append(work, l.planCommit(shard, next.TxID))
				stamps[i] = work[len(work)-1].lastStamp()
			}
		}
		next.Stores[s.id] = stamps
	}

	// The last write to the log's own shard can carry the log.
	var last *shardCommit
	besideLog := func(c *shardCommit) bool { return c.index == 0 && l.holdsLog(c.store) }
	if at := slices.IndexFunc(work, besideLog); at >= 0 {
		last = work[at].takeLast()
	}
	oneStep := len(work) == 0 || len(work) == 1 && len(work[0].writes) == 0 && last.store.info.Atomic
	if !oneStep {
		if err := l.Announce(ctx, open); err != nil {
			return err
		}
		err := atOnce(ctx, work, func(ctx context.Context, c *shardCommit) error {
			if besideLog(c) {
				return c.run(ctx, nil, l.logGuard()) // A rollback may lose the log's last write, and leave the head as it is.
			}
			return c.run(ctx, nil)
		})
		if err != nil {
			return err
		}
	}
	if l.tried = next; last == nil {
		if err := l.commitLog(ctx, next); err != nil {
			return err
		}
	} else {
		puts := l.logPuts(next, true)
		if err := last.run(ctx, puts, l.logGuard()); err != nil {
			return err
		}
		l.log, l.logData = next, puts[0].Value
	}
	l.told = next
	return l.publishMarks(ctx)
}

func (l *Ledger) logGuard() states.Guard { return states.Guard{Key: l.lane.log(), Value: l.logData} }

// logPuts gives the log and, if asked for and the log's store has states, that store's mark.
func (l *Ledger) logPuts(next logRecord, withMark bool) []states.Put {
	puts := []states.Put{{Key: l.lane.log(), Value: encode(next)}}
	if withMark && slices.ContainsFunc(l.stores, l.holdsLog) {
		puts = append(puts, l.markPut(next))
	}
	return puts
}

func (l *Ledger) holdsLog(s *store) bool { return s.Store == l.cfg.Log }

func (l *Ledger) writeLog(ctx context.Context, next logRecord, withMark bool, guards ...states.Guard) error {
	puts := l.logPuts(next, withMark)
	if err := l.cfg.Log.Write(ctx, 0, append(guards, l.logGuard()), puts); err != nil {
		return fmt.Errorf("writing the batch log: %w", err)
	}
	l.log, l.logData = next, puts[0].Value
	return nil
}
