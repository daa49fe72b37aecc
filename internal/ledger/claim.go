package ledger

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gotrident/go-trident/states"
)

// claimStates writes the records of states that are new, or are new to this layout. next has the streams' positions.
func (l *Ledger) claimStates(ctx context.Context, next logRecord) error {
	for _, state := range l.states {
		record := stateRecord{Format: format, Topology: l.cfg.Topology, Job: l.log.Job, Inherited: state.heir.way, Shape: state.shape, TTL: state.TTL, Route: state.route}
		stored, _ := decode[stateRecord](stateKey(state.Name), state.record) // The survey has checked it.
		_, known := l.log.States[state.Name]
		switch {
		case stored != nil && stored.Job == record.Job && stored.Route.Generation > record.Route.Generation:
			continue // This lane is closed, and a later one has the state.
		case known:
			record.Began = stored.Began
		default:
			record.Began = maps.Clone(next.Streams)
			delete(record.Began, Clocks)
		}
		if err := state.claim(ctx, encode(record)); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) claim(ctx context.Context, record []byte) error {
	if bytes.Equal(record, s.record) {
		return nil
	}
	first, key := s.store.shards[0], stateKey(s.Name)
	err := s.store.Write(ctx, 0, []states.Guard{{Key: key, Value: s.record}, first.guard()}, []states.Put{{Key: key, Value: record}})
	if errors.Is(err, states.ErrConflict) && s.route.Lanes > 1 {
		// The state's other lanes write the same.
		if now, _ := getOne(ctx, s.store, 0, key); bytes.Equal(now, record) {
			err = nil
		}
	}
	if err != nil {
		return first.explain(err)
	}
	s.record = record
	return nil
}

// restoredGuards require what a take-over has written to the log's own shard. A rollback may lose that, and leave the
// log as it is.
func (l *Ledger) restoredGuards() (guards []states.Guard) {
	if at := slices.IndexFunc(l.stores, l.holdsLog); at >= 0 {
		guards = append(guards, l.stores[at].shards[0].guard())
		for _, state := range l.stores[at].states {
			guards = append(guards, states.Guard{Key: stateKey(state.Name), Value: state.record})
		}
	}
	return guards
}
