package ledger

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/states"
)

// A shard is what a store writes in one step, as its owner sees it.
type shard struct {
	store *store
	lane  lane
	index int

	head     head // as last read or written
	headData []byte
	changes  []change // of the commit at work, those of one state together

	// The buffers of one load, and of one write.
	reads   []states.Key
	puts    []states.Put
	segment []byte
}

func (s *shard) String() string { return shardName(s.store.info, s.index) }

func shardName(info states.StoreInfo, index int) string {
	if info.Shards == 1 {
		return info.Name
	}
	return fmt.Sprintf("shard %d of %s", index, info.Name)
}

// readHead gives the zero head for a shard that has none.
func (s *shard) readHead(ctx context.Context) (err error) {
	if s.headData, err = getOne(ctx, s.store, s.index, s.lane.head()); err == nil {
		s.head, err = parseHead(s.lane, s.headData)
	}
	return err
}

func parseHead(l lane, data []byte) (head, error) {
	h, err := decode[head](l.head(), data)
	if h == nil {
		return head{}, err
	}
	if n := h.Undo.Segments; n < 0 || n > maxSegments {
		return head{}, incompatible("key %q counts %d undo segments, which no batch has: restore it with the rest of the store", l.head(), n)
	}
	return *h, nil
}

// maxSegments is more than a batch of 256 GiB needs.
const maxSegments = 1 << 20

// get reads keys together with the head, so that no value comes from a copy of the shard that has fallen behind.
func (s *shard) get(ctx context.Context, keys []states.Key) ([][]byte, error) {
	values, err := s.store.Get(ctx, s.index, append(keys, s.lane.head()))
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(values[len(keys)], s.headData) {
		return nil, s.explain(states.ErrConflict)
	}
	return values[:len(keys)], nil
}

// write moves the head to next. In a store that is not atomic, the puts before puts[at] land ahead of it, and the
// others after it.
func (s *shard) write(ctx context.Context, next head, puts []states.Put, at int, guards ...states.Guard) error {
	data := encode(next)
	s.puts = slices.Insert(puts, at, states.Put{Key: s.lane.head(), Value: data})
	if err := s.store.Write(ctx, s.index, append(guards, s.guard()), s.puts); err != nil {
		return s.explain(err)
	}
	s.head, s.headData = next, data
	return nil
}

func (s *shard) guard() states.Guard { return states.Guard{Key: s.lane.head(), Value: s.headData} }

func (s *shard) explain(err error) error {
	if err == states.ErrConflict { //nolint:errorlint // A store that wrapped it has said more already.
		return fmt.Errorf("%v is not as this process left it: %w", s, err)
	}
	return err
}

// appendDeletes removes the undo list's segments from the given one on.
func (s *shard) appendDeletes(puts []states.Put, from int) []states.Put {
	for n := from; n < s.head.Undo.Segments; n++ {
		puts = append(puts, states.Put{Key: s.lane.segment(n)})
	}
	return puts
}
