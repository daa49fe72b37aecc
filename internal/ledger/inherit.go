package ledger

import (
	"context"

	"github.com/gotrident/go-trident/states"
)

// inherit looks for keys under the name of a state that the log does not know, and returns their highest txid.
func (s *State) inherit(ctx context.Context, committed int64) (highest int64, err error) {
	scanner, ok := s.store.Store.(states.Scanner)
	if !ok {
		return 0, nil
	}
	for shard := range s.store.shards {
		for names, err := range scanner.Scan(ctx, shard, s.Name) {
			if err != nil {
				return 0, err
			}
			keys := make([]states.Key, len(names))
			for i, name := range names {
				keys[i] = states.Key{Space: s.Name, Name: name}
			}
			values, err := s.store.Get(ctx, shard, keys)
			if err != nil {
				return 0, err
			}
			for i, value := range values {
				entry, err := s.Kind.ParseEntry(value)
				switch {
				case value == nil:
				case err != nil:
					return 0, BadValue(s.Name, names[i], err)
				case !s.Inherit && s.record != nil:
					return 0, lost("this topology wrote key %.200q, but its batch log does not know the state: the log was lost or rolled back", keys[i])
				case !s.Inherit:
					return 0, incompatible("state %q is new to the job, but key %.200q is there already and may count the same input: "+
						"delete its keys, give it a new name, or add to them with states.WithInheritedKeys", s.Name, keys[i])
				case committed > 0 && entry.TxID > committed:
					return 0, incompatible("key %.200q has txid %d, but the job is at %d: only a job that has not yet committed can inherit it",
						keys[i], entry.TxID, committed)
				}
				highest = max(highest, entry.TxID)
			}
		}
	}
	return highest, nil
}
