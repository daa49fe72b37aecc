package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/states"
)

// A State is one state as the batch at work sees it: what has been committed, and what the batch has staged.
type State struct {
	states.Settings
	shape  Shape
	route  route
	store  *store
	cache  cache
	heir   heir
	record []byte // as last read
	misses []int  // of the last load
	// What the staged keys held, in the order of their staging, if the state is transactional.
	priors    []priorValue
	priorText keytable.Arena
	// Hits and Misses count the keys that the batch at work has loaded from the cache, and from the store.
	Hits, Misses int64
}

// A change is a staged key. Its name and its new value lie in the cache alone.
type change struct {
	state *State
	id    int32 // in the cache
	turn  int32 // its place among the state's priors, if it has any
}

type priorValue struct {
	place keytable.Place
	size  int32
}

func (c change) key() string   { return c.state.cache.keys.Key(c.id) }
func (c change) value() []byte { return unlessPurged(c.state.cache.value(c.id)) }

func (c change) size() int {
	return len(c.key()) + int(c.state.cache.cells[c.id].size) + len(c.prior())
}

func (c change) prior() []byte {
	if c.state.Kind != states.Transactional {
		return nil
	}
	p := c.state.priors[c.turn]
	return c.state.priorText.At(p.place, int(p.size))
}

// Load appends what each key holds to dst, or nil for a key that is absent. A value is valid until its key is staged.
func (s *State) Load(ctx context.Context, dst [][]byte, keys []string) ([][]byte, error) {
	first := len(dst)
	dst = slices.Grow(dst, len(keys))[:first+len(keys)]
	values := dst[first:]
	misses := s.misses[:0]
	s.cache.getAll(keys, values)
	for i, cached := range values {
		if values[i] = unlessPurged(cached); cached == nil {
			misses = append(misses, i)
		}
	}
	s.misses = misses
	s.Hits, s.Misses = s.Hits+int64(len(keys)-len(misses)), s.Misses+int64(len(misses))
	return dst, atOnce(ctx, byShard(keys, misses, len(s.store.shards)), func(ctx context.Context, r shardRead) error {
		shard := s.store.shards[r.shard]
		shard.reads = r.appendKeys(shard.reads[:0], s.space(), keys)
		found, err := shard.get(ctx, shard.reads)
		for i, value := range found {
			values[r.rows[i]] = value
		}
		return err
	})
}

// Stage sets a key, which held prior, to value when the batch commits. A batch stages or purges a key at most once.
func (s *State) Stage(key string, prior, value []byte) {
	if s.Kind == states.Transactional {
		place := s.priorText.Take(len(prior))
		copy(s.priorText.At(place, len(prior)), prior)
		s.priors = append(s.priors, priorValue{place, int32(len(prior))})
	}
	s.cache.set(key, value)
}

// listChanges gives each of the store's shards what is staged for it.
func (s *store) listChanges() {
	for _, shard := range s.shards {
		shard.changes = shard.changes[:0]
	}
	for _, state := range s.states {
		if state.cache.settle(); state.Kind != states.Transactional {
			state.cache.sortStaged()
		}
		for _, shard := range s.shards {
			if share := len(state.cache.staged) / len(s.shards); len(shard.changes)+share > cap(shard.changes) {
				shard.changes = slices.Grow(shard.changes, 2*share) // The next batches are often a little larger.
			}
		}
		for turn, id := range state.cache.staged {
			c, shard := change{state, id, int32(turn)}, s.shards[0]
			if len(s.shards) > 1 {
				shard = s.shards[shardOf(c.key(), len(s.shards))]
			}
			shard.changes = append(shard.changes, c)
		}
	}
}

// purged stands in the cache for a key that is known to be absent.
const purged = "\x00"

func unlessPurged(cached []byte) []byte {
	if string(cached) == purged {
		return nil
	}
	return cached
}

// Purge deletes a key when the batch commits, or earlier: it is not undone. So the key must be one that the last commit
// has made useless already.
func (s *State) Purge(key string) {
	if string(s.cache.get(key)) != purged {
		s.Stage(key, nil, []byte(purged))
	}
}

// Staged lists the keys that the batch has staged.
func (s *State) Staged() (keys []string) {
	s.cache.settle()
	for _, id := range s.cache.staged {
		keys = append(keys, strings.Clone(s.cache.keys.Key(id)))
	}
	return keys
}

// A shardRead is the rows whose keys lie in one shard.
type shardRead struct {
	shard int
	rows  []int
}

// byShard divides some rows of keys among their shards, and leaves out the shards that get none.
func byShard(keys []string, rows []int, shards int) []shardRead {
	if len(rows) == 0 {
		return nil
	}
	if shards == 1 {
		return []shardRead{{0, rows}}
	}
	reads := make([]shardRead, shards)
	for _, row := range rows {
		shard := shardOf(keys[row], shards)
		reads[shard] = shardRead{shard, append(reads[shard].rows, row)}
	}
	return slices.DeleteFunc(reads, func(r shardRead) bool { return r.rows == nil })
}

func (r shardRead) keys(state string, names []string) []states.Key {
	return r.appendKeys(nil, state, names)
}

// appendKeys leaves room for the shard's own records.
func (r shardRead) appendKeys(dst []states.Key, state string, names []string) []states.Key {
	dst = slices.Grow(dst, len(r.rows)+2)
	for _, row := range r.rows {
		dst = append(dst, states.Key{Space: state, Name: names[row]})
	}
	return dst
}
