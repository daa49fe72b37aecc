package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/states"
)

// Resume is where a job goes on after a take-over. The caller does not change its maps.
type Resume struct {
	// TxID is the last committed batch, and Positions are those after it.
	TxID      int64
	Positions Streams
	// Open, if not nil, is what was announced for the next batch.
	Open Streams
	// Unbroken says that the log is as this ledger left it, so what it knew of later batches still holds.
	Unbroken bool
	// Closed says that the lane has been sealed, and must take no batch.
	Closed bool
}

// TakeOver makes this ledger the log's owner, and brings every shard back to the log's last commit.
func (l *Ledger) TakeOver(ctx context.Context) (Resume, error) {
	for _, state := range l.states {
		state.cache.clear()
	}
	found, err := l.readLog(ctx)
	if err != nil {
		return Resume{}, err
	}
	if l.logData == nil {
		// A job that does not fit what is stored must not stop the one that is running.
		if _, err := l.surveyTwice(ctx, found.log); err != nil {
			return Resume{}, err
		}
	}
	if found, err = l.claim(ctx, found); err != nil {
		return Resume{}, err
	}
	if err := l.raise(ctx, found); err != nil {
		return Resume{}, err
	}
	if err := l.restore(ctx); err != nil {
		return Resume{}, l.unlessOvertaken(ctx, l.log, err)
	}
	unbroken := l.log.samePlace(l.told) || l.log.samePlace(l.tried)
	l.told, l.tried = l.log, l.log
	return Resume{l.log.TxID, l.log.Streams, l.log.Open, unbroken, l.log.Closed}, nil
}

// A foundLog is the job's two main records as they were read. Where there is no data, the record is a new one.
type foundLog struct {
	job              jobRecord
	log              logRecord
	jobData, logData []byte
}

// readLog fails if this ledger may not take the log over.
func (l *Ledger) readLog(ctx context.Context) (found foundLog, err error) {
	keys, info := []states.Key{jobKey(l.cfg.Topology), l.lane.log()}, l.cfg.Log.Info()
	first := l.cfg.Place.isFirst()
	if !first {
		keys[0] = always[0].Key // The layout stands for the job record.
	}
	data, err := l.cfg.Log.Get(ctx, 0, keys)
	if err != nil {
		return found, fmt.Errorf("reading the batch log: %w", err)
	}
	job, err := decodeVersioned[jobRecord](keys[0], data[0])
	if err != nil {
		return found, err
	}
	log, err := decodeVersioned[logRecord](keys[1], data[1])
	switch {
	case err != nil:
		return found, err
	case log == nil && (job != nil || l.log.TxID > 0 || !first):
		return found, lost("the batch log, key %q, is gone from %s: it was flushed, restarted without persistence, or evicts keys", keys[1], info.Name)
	case log == nil:
		log = &logRecord{Format: format, Job: newID()}
	case log.Resetting:
		return found, resetting(l.cfg.Topology)
	case log.Closed && !l.cfg.Closing:
		return found, fmt.Errorf("job %q: %w", l.cfg.Topology, ErrClosed)
	case l.logData != nil && log.Epoch.N == 0 && log.Job != l.log.Job:
		return found, fmt.Errorf("%w %q, and has reset it: start it again to count from the start", ErrReplaced, l.cfg.Topology)
	case l.logData != nil && log.Epoch.Owner != l.owner && (log.Epoch.N >= l.log.Epoch.N || log.Job != l.log.Job):
		// An earlier owner's epoch is no replacement: the store has lost our take-over.
		return found, fmt.Errorf("%w %q, as owner %s: run one copy of it at a time", ErrReplaced, l.cfg.Topology, log.Epoch.Owner)
	}
	want := jobRecord{format, log.Job, l.cfg.Place.generation(), origin{Mode: "alone", Log: info.Name, Hash: keyHash, Lanes: 1, Shards: info.Shards}}
	if job != nil && *job != want {
		return found, incompatible("job %q is stored as %s, but would now be %s: run it on the store that it was made on", l.cfg.Topology, data[0], encode(want))
	}
	return foundLog{want, *log, data[0], data[1]}, nil
}

// raceLimit bounds how often a take-over reads a record again because the owner before has written it in between.
const raceLimit = 64

// raise writes a new epoch to the log.
func (l *Ledger) raise(ctx context.Context, found foundLog) error {
	for races := 0; ; races++ {
		next := found.log
		l.highest = max(l.highest, next.Epoch.N) + 1
		next.Epoch, next.Member = epoch{found.job.Generation, l.highest, l.owner}, l.cfg.Member
		guards, puts := []states.Guard{{Key: l.lane.log(), Value: found.logData}}, l.logPuts(next, false)
		if job := jobKey(l.cfg.Topology); l.cfg.Place.isFirst() {
			if guards = append(guards, states.Guard{Key: job, Value: found.jobData}); found.jobData == nil {
				// It follows the log, so that a job record with no log always means a loss.
				puts = append(puts, states.Put{Key: job, Value: encode(found.job)})
			}
		}
		err := l.cfg.Log.Write(ctx, 0, guards, puts)
		if err == nil {
			l.log, l.logData, l.serial = next, puts[0].Value, 0
			return nil
		}
		if !errors.Is(err, states.ErrConflict) || races == raceLimit {
			return fmt.Errorf("taking over the batch log: %w", err)
		}
		if found, err = l.readLog(ctx); err != nil {
			return err
		}
	}
}

// restore fences every shard, undoes those that are dirty, and records what is new in the topology.
func (l *Ledger) restore(ctx context.Context) error {
	next, err := l.surveyTwice(ctx, l.log)
	if err != nil {
		return err
	}
	for _, s := range l.stores {
		if err := atOnce(ctx, s.shards, func(ctx context.Context, s *shard) error { return s.fence(ctx, l.log) }); err != nil {
			return err
		}
	}
	var toUndo []*shard
	for _, s := range l.shards() {
		switch verdict := s.head.against(next.Stores[s.store.id][s.index]); {
		case verdict == astray || max(s.head.Undone, s.head.Purged) > l.log.TxID+1:
			return lost("%v %s", s, s.head.howAstray(l.log.TxID))
		case verdict == dirty:
			toUndo = append(toUndo, s)
		}
	}
	if len(toUndo) > 0 {
		// If a rollback took our epoch out of the log before the fence landed, the old owner has gone on, and what looks
		// dirty may have committed.
		if err := l.checkLog(ctx); err != nil {
			return err
		}
	}
	if err := atOnce(ctx, toUndo, func(ctx context.Context, s *shard) error { return s.undo(ctx, l.log.TxID) }); err != nil {
		return err
	}
	if err := l.claimStates(ctx, next); err != nil {
		return err
	}
	if err := l.adopt(ctx, &next); err != nil {
		return err
	}
	if err := l.writeLog(ctx, next, true, l.restoredGuards()...); err != nil {
		return err
	}
	if err := l.readMarks(ctx); err != nil {
		return err
	}
	return l.publishMarks(ctx)
}

// fence raises a shard's epoch to the log's, after which no earlier owner can write to it.
func (s *shard) fence(ctx context.Context, log logRecord) error {
	surveyed := s.head
	for races := 0; ; races++ {
		next := s.head
		renamed := next.Store != surveyed.Store && next.Store != s.store.id
		remade := next.Job != surveyed.Job && next.Job != log.Job // after a reset
		if renamed || remade || next.Job == log.Job && next.Epoch.N >= log.Epoch.N {
			// Either we have been replaced, or the log has lost a take-over. The next one finds out which.
			return fmt.Errorf("%v has seen another take-over: %w", s, states.ErrConflict)
		}
		next.Job, next.Store, next.Epoch = log.Job, s.store.id, log.Epoch
		if err := s.write(ctx, next, s.puts[:0], 0); !errors.Is(err, states.ErrConflict) || races == raceLimit {
			return err
		}
		if err := s.readHead(ctx); err != nil {
			return err
		}
	}
}
