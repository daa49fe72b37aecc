package ledger

import (
	"cmp"
	"context"

	"github.com/gotrident/go-trident/states"
)

// space is where the state's values lie.
func (s *State) space() string { return cmp.Or(s.shape.Space, s.Name) }

func (s *State) key(name string) states.Key { return states.Key{Space: s.space(), Name: name} }

func (r *read) space() string { return cmp.Or(r.record.Space, r.name) }

// ownerKey holds the name of the state that has a space other than its name. It lies in shard 0.
func ownerKey(stateSpace string) states.Key {
	return states.Key{Space: space, Name: "space:" + stateSpace}
}

// checkSpace refuses a new state whose space belongs to another.
func (s *State) checkSpace(ctx context.Context) error {
	if s.shape.Space == "" {
		return nil
	}
	owner, err := getOne(ctx, s.store, 0, ownerKey(s.space()))
	if err != nil {
		return err
	}
	for _, other := range s.store.states {
		if other != s && other.space() == s.space() {
			owner = []byte(other.Name)
		}
	}
	if owner != nil && string(owner) != s.Name {
		return incompatible("state %q would share %s with state %q: give it a hash of its own", s.Name, s.space(), owner)
	}
	return nil
}

func (s *State) claimSpace(ctx context.Context) error {
	if s.shape.Space == "" {
		return nil
	}
	first, key := s.store.shards[0], ownerKey(s.space())
	owner, err := getOne(ctx, s.store, 0, key)
	if err != nil || string(owner) == s.Name {
		return err
	}
	if owner != nil {
		return s.checkSpace(ctx)
	}
	return first.explain(s.store.Write(ctx, 0, []states.Guard{{Key: key}, first.guard()}, []states.Put{{Key: key, Value: []byte(s.Name)}}))
}
