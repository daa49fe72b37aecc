package ledger

import (
	"context"
	"slices"
	"strconv"

	"github.com/gotrident/go-trident/states"
)

// A resetShard is a shard as one reset sees it. Every write requires the shard's token to be as the reset last saw it,
// and gives it a value that it has never had. So no write takes effect twice, or after one of a later reset. The token
// is never deleted: a write that requires it to be absent could then land under the next job.
type resetShard struct {
	store           states.Store
	index           int
	topology, reset string
	token           []byte
	serial          int // of the last write
	// layout is the marked one as it was last written here, or nil.
	layout []byte
}

// readTokens gives every shard of a site, for the reset with that id.
func (s Site) readTokens(ctx context.Context, topology, reset string) (shards []*resetShard, err error) {
	for _, store := range s.Stores {
		for index := range store.Info().Shards {
			shard := &resetShard{store: store, index: index, topology: topology, reset: reset}
			if shard.token, err = getOne(ctx, store, index, shard.tokenKey()); err != nil {
				return nil, err
			}
			shards = append(shards, shard)
		}
	}
	return shards, nil
}

func (s *resetShard) tokenKey() states.Key {
	return states.Key{Space: space, Name: "reset:" + s.topology}
}

func (s *resetShard) write(ctx context.Context, guards []states.Guard, puts ...states.Put) error {
	s.serial++
	key, next := s.tokenKey(), []byte(s.reset+"."+strconv.Itoa(s.serial))
	guards, puts = append(guards, states.Guard{Key: key, Value: s.token}), append(slices.Clip(puts), states.Put{Key: key, Value: next})
	if err := s.store.Write(ctx, s.index, guards, puts); err != nil {
		return err
	}
	s.token = next
	return nil
}

// writeAll takes any number of puts, in as many writes as they need.
func (s *resetShard) writeAll(ctx context.Context, puts []states.Put) error {
	for some := range slices.Chunk(puts, MaxKeys) {
		if err := s.write(ctx, nil, some...); err != nil {
			return err
		}
	}
	return nil
}

// replace gives each of the job's records of some sorts a value, or where that is nil deletes it.
func (s *resetShard) replace(ctx context.Context, value func(states.Key) []byte, sorts ...string) error {
	names, err := recordNames(ctx, s.store, s.index)
	if err != nil {
		return err
	}
	var puts []states.Put
	for _, sort := range sorts {
		for _, name := range names {
			if record, owner := splitRecord(name); record == sort && owner == s.topology {
				key := states.Key{Space: space, Name: name}
				puts = append(puts, states.Put{Key: key, Value: value(key)})
			}
		}
	}
	return s.writeAll(ctx, puts)
}

func (s *resetShard) delete(ctx context.Context, sorts ...string) error {
	return s.replace(ctx, func(states.Key) []byte { return nil }, sorts...)
}
