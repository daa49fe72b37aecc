package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/gotrident/go-trident/states"
)

// The ways in which a state inherits, as its record names them.
const (
	inPlace = "in place"
	byCopy  = "by copy"
)

// inherit checks a state that the log does not know, and returns the last txid of what it inherits. It writes nothing.
// The record, if there is one, was left by a take-over that did not finish.
func (s *State) inherit(ctx context.Context, log logRecord, record *stateRecord) (txid int64, err error) {
	if err := s.checkSpace(ctx); err != nil {
		return 0, err
	}
	s.heir.pending, s.heir.way = s.Inherit != nil, ""
	if s.Inherit != nil {
		if s.heir.way = byCopy; s.Inherit.From == nil {
			s.heir.way = inPlace
		}
	}
	s.heir.begun = record != nil && record.Job == log.Job && record.Inherited != ""
	switch {
	case s.heir.begun && record.Inherited != s.heir.way:
		return 0, incompatible("state %q has inherited part of its values %s: give it the same states.WithInheritedKeys until it has them all",
			s.Name, record.Inherited)
	case s.Inherit == nil:
		return 0, s.checkEmpty(ctx)
	case len(log.States) > 0 || len(log.Streams) > 0:
		return 0, incompatible("state %q cannot inherit values in a job that has run before, whose input starts elsewhere than theirs ends: "+
			"give the state a topology of its own", s.Name)
	case CanList(s.store.Store) != nil:
		return 0, incompatible("state %q cannot inherit values, because %w: keep it in another store", s.Name, CanList(s.store.Store))
	case s.heir.begun:
		err = record.check(s.Name, s.shape)
	case s.heir.way == byCopy:
		err = s.checkEmpty(ctx)
	}
	if err != nil {
		return 0, err
	}
	return s.Inherit.TxID, s.checkLegacy(ctx)
}

// keepInheritance checks a state that the log knows.
func (s *State) keepInheritance(record *stateRecord) error {
	if s.heir = (heir{way: record.Inherited}); s.Inherit != nil && record.Inherited == "" {
		return incompatible("state %q was made empty, and cannot inherit values now: drop states.WithInheritedKeys, "+
			"or give the topology and the state new names", s.Name)
	}
	return nil
}

// checkEmpty refuses keys in a new state's place.
func (s *State) checkEmpty(ctx context.Context) error {
	if CanList(s.store.Store) != nil {
		return nil //nolint:nilerr // Such a store's state is taken on trust.
	}
	for page, err := range s.pages(ctx) {
		if err != nil {
			return err
		}
		for name := range page.values {
			switch key := s.key(name); {
			case s.Inherit != nil:
				return incompatible("state %q is to have a copy of the inherited values, but key %.200q is in its place already: "+
					"give the state another name, or leave From out to take those keys over in place", s.Name, key)
			case s.record != nil:
				return lost("this topology wrote key %.200q, but its batch log does not know the state: the log was lost or rolled back", key)
			default:
				return incompatible("state %q is new to the job, but key %.200q is there already and may count the same input: "+
					"delete its keys, give it a new name, or add to them with states.WithInheritedKeys", s.Name, key)
			}
		}
	}
	return nil
}

// A page is some values by name, of one shard of a state or of a source.
type page struct {
	shard  int
	values map[string][]byte
}

// pages yields what lies in the state's own place.
func (s *State) pages(ctx context.Context) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		for listed, err := range List(ctx, s.store.Store, s.space()) {
			p := page{shard: listed.Shard}
			if err == nil {
				p.values, err = s.getAll(ctx, p.shard, listed.Names)
			}
			if !yield(p, err) || err != nil {
				return
			}
		}
	}
}

func (s *State) getAll(ctx context.Context, shard int, names []string) (map[string][]byte, error) {
	keys := make([]states.Key, len(names))
	for i, name := range names {
		keys[i] = s.key(name)
	}
	values, err := s.store.Get(ctx, shard, keys)
	found := make(map[string][]byte, len(values))
	for i, value := range values {
		if value != nil {
			found[names[i]] = value
		}
	}
	return found, err
}

// adopt gives new states their places and what they inherit, and puts the stamps of those writes in the next log. It
// comes after the fence and the states' records, and may stop at any point and be run again: nothing is committed, or
// shown to a reader, until that log is written.
func (l *Ledger) adopt(ctx context.Context, next *logRecord) error {
	for _, state := range l.states {
		if err := state.claimSpace(ctx); err != nil {
			return err
		}
		if state.heir.pending {
			if err := l.adoptState(ctx, state); err != nil {
				return err
			}
		}
	}
	for _, state := range l.states {
		if state.heir.pending {
			if err := state.checkLegacy(ctx); err != nil {
				return err
			}
		}
	}
	for _, s := range l.stores {
		stamps := append([]stamp(nil), next.Stores[s.id]...)
		for i, shard := range s.shards {
			if stamps[i] == "" {
				stamps[i] = shard.head.Stamp
			}
		}
		next.Stores[s.id] = stamps
	}
	return nil
}

func (l *Ledger) adoptState(ctx context.Context, s *State) error {
	l.cfg.Logger.Info("inheriting values", "state", s.Name, "way", s.heir.way, "keys", len(s.heir.seen))
	if s.heir.begun && s.heir.way == byCopy {
		// The source may have moved on since the copy that was cut short.
		for page, err := range s.pages(ctx) {
			var stale []legacy
			for name, value := range page.values {
				stale = append(stale, legacy{name: name, before: value})
			}
			if err == nil {
				err = l.seed(ctx, s, page.shard, stale)
			}
			if err != nil {
				return err
			}
		}
	}
	s.heir.begun = true
	for page, err := range s.legacies(ctx) {
		if err != nil {
			return err
		}
		changes := make([][]legacy, len(s.store.shards))
		for _, old := range page {
			if err := s.checkUnchanged(old); err != nil {
				return err
			}
			if shard := shardOf(old.name, len(changes)); !bytes.Equal(old.before, old.after) {
				changes[shard] = append(changes[shard], old)
			}
		}
		for shard, changes := range changes {
			if err := l.seed(ctx, s, shard, changes); err != nil {
				return err
			}
		}
	}
	return nil
}

// Redis takes time in the square of the number of keys that one client watches.
const (
	maxSeeds  = 1024
	maxGuards = 128
)

// seed writes keys outside any batch. A key that was there must be as it was read, so that no INCRBY is lost unseen.
func (l *Ledger) seed(ctx context.Context, s *State, index int, changes []legacy) error {
	shard := s.store.shards[index]
	for len(changes) > 0 {
		var guards []states.Guard
		puts := shard.puts[:0]
		for size := 0; len(changes) > 0 && len(puts) < maxSeeds && len(guards) < maxGuards && size < maxWriteBytes; changes = changes[1:] {
			c := changes[0]
			if c.before != nil {
				guards = append(guards, states.Guard{Key: s.key(c.name), Value: c.before})
			}
			puts = append(puts, states.Put{Key: s.key(c.name), Value: c.after, TTL: s.TTL})
			size += len(c.name) + len(c.after)
		}
		next := shard.head
		l.serial++
		next.Stamp = next.Epoch.stamp(l.serial)
		next.Seed = next.Stamp
		if err := shard.write(ctx, next, puts, len(puts), guards...); err != nil {
			return err
		}
	}
	return nil
}

// notInherited is what a reader gets in place of values that are not all there yet.
func notInherited(state string) error {
	return fmt.Errorf("%w: state %q has not inherited its values yet: ask again once its job has started", states.ErrUnavailable, state)
}

// unlessInheriting is the outcome of reading a state that has a record, but is in no mark.
func (r *Reader) unlessInheriting(ctx context.Context, view *View, record *stateRecord) error {
	err := r.absent(ctx, view)
	if record.Inherited != "" && !errors.Is(err, ErrDataLost) && !errors.Is(err, ErrMoved) {
		return notInherited(r.name)
	}
	return err
}
