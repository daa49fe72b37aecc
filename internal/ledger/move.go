package ledger

import (
	"context"
	"fmt"
	"maps"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A Standing is what a closed lane hands on, and what a new one starts from.
type Standing struct {
	Job     string                `json:"job"` // the id
	TxID    int64                 `json:"txid"`
	At      int64                 `json:"at,omitempty"`
	Streams Streams               `json:"streams"`
	Retired Streams               `json:"retired,omitempty"`
	Open    Streams               `json:"open,omitempty"`
	States  map[string]stateEntry `json:"states"`
}

// leftForGood is the Left of a state that was not in the topology when its job moved.
const leftForGood = -1

// Seal ends the lane at its last commit, for good. It follows a take-over, and may be repeated by any later owner.
func (l *Ledger) Seal(ctx context.Context) (Standing, error) {
	next := l.log
	next.Closed, next.States = true, maps.Clone(next.States)
	for name, entry := range next.States {
		if entry.Left != 0 {
			entry.Left = leftForGood
			next.States[name] = entry
		}
	}
	if err := l.writeLog(ctx, next, true, l.restoredGuards()...); err != nil {
		return Standing{}, err
	}
	if err := l.publishMarks(ctx); err != nil {
		return Standing{}, err
	}
	err := atOnce(ctx, l.shards(), func(ctx context.Context, s *shard) error {
		if s.head.Undo.Segments == 0 {
			return nil
		}
		bare := s.head
		bare.Undo = undoList{}
		return s.write(ctx, bare, s.appendDeletes(nil, 0), 0)
	})
	return Standing{next.Job, next.TxID, next.At, next.Streams, next.Retired, next.Open, next.States}, err
}

// Gather joins the closed lanes of a group, by input, into one standing. It leaves their clocks out.
func (y *Layout) Gather(lanes [][]Standing) Standing {
	all := y.Seed
	all.Streams, all.States = Streams{}, maps.Clone(all.States)
	for name, positions := range y.Seed.Streams {
		if name != Clocks {
			all.Streams[name] = spouts.Positions{}
			maps.Copy(all.Streams[name], positions)
		}
	}
	for i, input := range y.Inputs {
		for _, s := range lanes[i] {
			// A key keeps the txid of the lane that wrote it, so the next lane must start above them all.
			all.TxID, all.At = max(all.TxID, s.TxID), max(all.At, s.At)
			if input.Rows == "" {
				maps.Copy(all.Streams[input.Name], s.Streams[input.Name])
			}
			for name, entry := range s.States {
				if entry.Left != 0 {
					all.States[name] = entry
				}
			}
		}
	}
	return all
}

// firstLog is that of a lane that starts from a standing.
func (l *Ledger) firstLog(from Standing) logRecord {
	log := logRecord{
		Format: format, Job: from.Job, TxID: from.TxID, At: from.At, Streams: from.Streams, Retired: from.Retired, Open: from.Open,
		Stores: map[string][]stamp{}, States: map[string]stateEntry{},
	}
	if !l.cfg.Place.inGroup() {
		maps.Copy(log.States, from.States)
	}
	for _, s := range l.stores {
		s.id = s.states[0].Name
		log.Stores[s.id] = make([]stamp, len(s.shards))
		for _, state := range s.states {
			if entry, known := from.States[state.Name]; known {
				entry.Store = s.id
				log.States[state.Name] = entry
			}
		}
	}
	return log
}

// Fits checks that the topology could go on from a standing, in a lane that is new. It writes nothing.
func (l *Ledger) Fits(ctx context.Context, from Standing) error {
	_, err := l.survey(ctx, l.firstLog(from))
	return err
}

// Seed writes the log, the heads and the marks of a lane that is new. No one knows of it until its layout is stored.
func (l *Ledger) Seed(ctx context.Context, from Standing) error {
	if l.session != nil {
		if err := l.session.Claim(ctx); err != nil {
			return fmt.Errorf("seeding a batch log: %w", err)
		}
	}
	log := l.firstLog(from)
	log.Epoch = epoch{l.cfg.Place.generation(), 1, l.owner}
	if err := l.writeLog(ctx, log, true); err != nil {
		return err
	}
	if err := atOnce(ctx, l.shards(), func(ctx context.Context, s *shard) error { return s.fence(ctx, log) }); err != nil {
		return err
	}
	return l.publishMarks(ctx)
}

// ReadClosed gives values of a state whose lanes are all closed, and so undone.
func ReadClosed(ctx context.Context, m states.Map, keys []string) ([][]byte, error) {
	values, rows := make([][]byte, len(keys)), make([]int, len(keys))
	for i := range rows {
		rows[i] = i
	}
	return values, atOnce(ctx, byShard(keys, rows, m.Store().Info().Shards), func(ctx context.Context, r shardRead) error {
		found, err := m.Store().Get(ctx, r.shard, r.keys(m.Settings().Name, keys))
		for i, stored := range found {
			entry, err := m.Settings().Kind.ParseEntry(stored)
			if err != nil {
				return BadValue(m.Settings().Name, keys[r.rows[i]], err)
			}
			values[r.rows[i]] = entry.Value
		}
		return err
	})
}
