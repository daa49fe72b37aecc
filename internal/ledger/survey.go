package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// survey checks that the topology can go on from a log and from what its stores hold. It writes nothing, and returns
// the log with the topology's streams, stores and states in it.
func (l *Ledger) survey(ctx context.Context, log logRecord) (logRecord, error) {
	next := log
	next.Stores, next.States = map[string][]stamp{}, map[string]stateEntry{}
	maps.Copy(next.Stores, log.Stores)
	for i, s := range l.stores {
		if err := l.identify(ctx, s, log); err != nil {
			return next, err
		}
		if slices.ContainsFunc(l.stores[:i], func(other *store) bool { return other.id == s.id }) {
			return next, incompatible("state %q reaches the same %s as another state, through another client: give both the same client",
				s.states[0].Name, s.info.Name)
		}
		if next.Stores[s.id] == nil {
			next.Stores[s.id] = make([]stamp, len(s.shards))
		}
	}
	for _, state := range l.states {
		highest, err := l.checkState(ctx, state, log)
		if err != nil {
			return next, err
		}
		next.TxID = max(next.TxID, highest)
	}
	for name, entry := range log.States {
		if entry.Left == 0 {
			entry.Left = next.TxID + 1
		}
		next.States[name] = entry
	}
	for _, state := range l.states {
		entry, known := log.States[state.Name]
		if !known {
			entry = stateEntry{Store: state.store.id, Since: next.TxID + 1}
		}
		entry.Left = 0
		next.States[state.Name] = entry
	}
	if l.cfg.Place.inGroup() {
		return next, nil // Its one input is the layout's.
	}
	return next, l.surveyStreams(ctx, &next)
}

// identify reads a store's heads, and from them its id. A store that the job has not used is named after its
// first state, so that owners who race for it agree.
func (l *Ledger) identify(ctx context.Context, s *store, log logRecord) error {
	if err := atOnce(ctx, s.shards, func(ctx context.Context, s *shard) error { return s.readHead(ctx) }); err != nil {
		return err
	}
	s.id = ""
	for _, shard := range s.shards {
		switch h := shard.head; {
		case h.Job != log.Job && h.Stamp != "":
			return lost("%v holds writes of an earlier job named %q, whose batch log is gone or in another store (if it published to Kafka, name that output with trident.WithFormerOutput)", shard, l.cfg.Topology)
		case h.Job != log.Job:
		case log.Stores[h.Store] == nil && h.Stamp != h.Seed:
			return lost("%v %s", shard, h.howAstray(log.TxID))
		case log.Stores[h.Store] == nil:
			// Take-overs that did not finish, of topologies that differed, may have given each shard another id.
			s.id = cmp.Or(s.id, h.Store)
		case log.Stores[s.id] != nil && s.id != h.Store:
			return incompatible("%v was part of another store: list the servers as before", shard)
		default:
			s.id = h.Store
		}
		if shard.head.Job == log.Job {
			l.highest = max(l.highest, shard.head.Epoch.N)
		}
	}
	if stamps := log.Stores[s.id]; stamps != nil && len(stamps) != len(s.shards) {
		return incompatible("the %s of state %q had %d shards, and now has %d: give it as many as before",
			s.info.Name, s.states[0].Name, len(stamps), len(s.shards))
	}
	if s.id == "" {
		s.id = s.states[0].Name
	}
	return nil
}

// checkState returns the last txid of what a new state inherits.
func (l *Ledger) checkState(ctx context.Context, state *State, log logRecord) (highest int64, err error) {
	key := stateKey(state.Name)
	if state.record, err = getOne(ctx, state.store, 0, key); err != nil {
		return 0, err
	}
	record, err := decodeVersioned[stateRecord](key, state.record)
	if err != nil {
		return 0, err
	}
	if record != nil && record.Topology != l.cfg.Topology {
		return 0, incompatible("state %q belongs to the topology %q: use that name to go on with it, or give the state a new name",
			state.Name, record.Topology)
	}
	entry, known := log.States[state.Name]
	switch {
	case !known:
		return state.inherit(ctx, log, record)
	case entry.Left == leftForGood:
		return 0, incompatible("state %q was not in the topology when the job moved, and may lack records: give it a new name", state.Name)
	case record == nil || record.Job != log.Job || entry.Store != state.store.id:
		return 0, lost("the log is at txid %d, but %s has no record of state %q: it was flushed, restarted without persistence, evicts keys, or is another server",
			log.TxID, state.store.shards[0], state.Name)
	case entry.Left != 0 && entry.Left <= log.TxID:
		return 0, incompatible("state %q was not in the topology for txids %d to %d, and lacks their records: give it a new name",
			state.Name, entry.Left, log.TxID)
	}
	return 0, cmp.Or(record.check(state.Name, state.shape), state.keepInheritance(record))
}
