package ledger

import (
	"context"

	"github.com/gotrident/go-trident/states"
)

// undo takes a dirty shard back to its stamp at the committed txid. It may stop at any point and be run again: the
// list stays whole until the last write, and a key that is back already stays as it is.
func (s *shard) undo(ctx context.Context, committed int64) error {
	list := s.head.Undo
	for n := range list.Segments {
		data, err := s.get(ctx, []states.Key{s.lane.segment(n)})
		if err != nil {
			return err
		}
		segment, err := parseSegment(data[0])
		if err != nil || segment.first != list.First {
			return lost("%v holds part of txid %d, which never committed, but the key %q that says how to undo it was evicted or changed",
				s, list.TxID, s.lane.segment(n))
		}
		puts := s.puts[:0]
		for _, run := range segment.runs {
			if puts, err = s.appendReverts(ctx, puts, run, committed); err != nil {
				return err
			}
		}
		next := s.head
		next.Undone = max(next.Undone, min(list.TxID, committed+1))
		next.Stamp = next.Epoch.stamp(-int64(n) - 1) // Commits have the positive serials.
		if err := s.write(ctx, next, puts, len(puts)); err != nil {
			return err
		}
	}
	next := s.head
	next.Stamp, next.Undo = list.Base, undoList{}
	return s.write(ctx, next, s.appendDeletes(s.puts[:0], 0), 0)
}

func (s *shard) appendReverts(ctx context.Context, puts []states.Put, run undoRun, committed int64) ([]states.Put, error) {
	keys := make([]states.Key, len(run.keys), len(run.keys)+1)
	for i, key := range run.keys {
		keys[i] = states.Key{Space: run.state, Name: key.name}
	}
	values, err := s.get(ctx, keys)
	if err != nil {
		return nil, err
	}
	for i, key := range run.keys {
		entry, err := run.kind.ParseEntry(values[i])
		if err != nil {
			return nil, BadValue(run.state, key.name, err)
		}
		if entry.TxID != s.head.Undo.TxID {
			continue // It has expired, is back already, or in a store that is not atomic was never written.
		}
		put := states.Put{Key: keys[i], Value: key.prior, TTL: run.ttl}
		if entry.Previous != nil {
			// The txid before is not known. This one is right for readers and for the next batch alike.
			entry = states.Entry{TxID: min(entry.TxID, committed+1), Value: entry.Previous, Previous: entry.Previous}
			put.Value = run.kind.AppendEntry(nil, entry)
		}
		puts = append(puts, put)
	}
	return puts, nil
}
