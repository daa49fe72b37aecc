package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gotrident/go-trident/states"
)

// A Planter writes keys of a state for lanes that no one runs, outside any batch. A write may arrive late or a second
// time, when the lanes run or the job has been made again. So it requires the lanes' heads to be as they were.
type Planter struct {
	state states.Map
	lanes []Place
	from  Standing
	heads map[int][]states.Guard // by shard, once they are read
}

// NewPlanter is for lanes that were seeded from a standing, or were closed to give it. It does no I/O.
func NewPlanter(state states.Map, lanes []Place, from Standing) *Planter {
	return &Planter{state, lanes, from, map[int][]states.Guard{}}
}

// Plant sets keys of lanes that are new.
func (p *Planter) Plant(ctx context.Context, values map[string][]byte) error {
	return p.write(ctx, slices.Sorted(maps.Keys(values)), func(key string) []byte {
		return p.state.Settings().Kind.AppendEntry(nil, states.Entry{TxID: p.from.TxID, Value: values[key]})
	})
}

// Uproot deletes keys of lanes that are closed.
func (p *Planter) Uproot(ctx context.Context, keys []string) error {
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(keys))), MaxKeys) {
		for races := 0; ; races++ {
			err := p.write(ctx, some, func(string) []byte { return nil })
			if err == nil {
				break
			}
			if !errors.Is(err, states.ErrConflict) || races == raceLimit {
				return err
			}
			clear(p.heads) // A process that has lost the race to move the job may be closing the lanes again.
		}
	}
	return nil
}

func (p *Planter) write(ctx context.Context, keys []string, value func(key string) []byte) error {
	puts := make([][]states.Put, p.state.Store().Info().Shards)
	for _, key := range keys {
		shard := shardOf(key, len(puts))
		puts[shard] = append(puts[shard], states.Put{Key: states.Key{Space: p.state.Settings().Name, Name: key}, Value: value(key)})
	}
	for shard, puts := range puts {
		if len(puts) == 0 {
			continue
		}
		guards, err := p.guards(ctx, shard)
		if err == nil {
			err = p.state.Store().Write(ctx, shard, guards, puts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// guards hold until one of the lanes is taken over, or the job is reset.
func (p *Planter) guards(ctx context.Context, shard int) ([]states.Guard, error) {
	if guards := p.heads[shard]; guards != nil {
		return guards, nil
	}
	lanes, keys := make([]lane, len(p.lanes)), make([]states.Key, len(p.lanes))
	for i, at := range p.lanes {
		lanes[i] = at.lane(at.Layout.topology)
		keys[i] = lanes[i].head()
	}
	data, err := p.state.Store().Get(ctx, shard, keys)
	if err != nil {
		return nil, err
	}
	guards := make([]states.Guard, len(keys))
	for i, key := range keys {
		h, err := parseHead(lanes[i], data[i])
		if err != nil {
			return nil, err
		}
		if h.Job != p.from.Job {
			return nil, fmt.Errorf("%w, or its store has lost writes: key %q is no longer as the move left it", ErrReplaced, key)
		}
		guards[i] = states.Guard{Key: key, Value: data[i]}
	}
	p.heads[shard] = guards
	return guards, nil
}
