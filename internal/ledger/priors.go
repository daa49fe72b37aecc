package ledger

import (
	"context"

	"github.com/gotrident/go-trident/states"
)

// priors is what a reader has fetched of a shard's undo list. A transactional state keeps no previous value in its
// keys, so that is where the committed value of a key lies while its next txid is being written.
type priors struct {
	first    stamp
	segments int
	entries  map[string][]byte
}

type shardOfLane struct {
	lane  lane
	shard int
}

// prior gives the committed value of a transactional key that holds the txid of the undo list.
func (r *read) prior(ctx context.Context, shard int, list undoList, key string) ([]byte, error) {
	for {
		stored, found, fetched := r.findPrior(shardOfLane{r.lane, shard}, list.First, key)
		if found {
			entry, err := r.kind.ParseEntry(stored)
			return entry.Value, err
		}
		if fetched >= list.Segments {
			return nil, ErrMoved // The head was read before the key.
		}
		data, err := getOne(ctx, r.store, shard, r.lane.segment(fetched))
		if err != nil {
			return nil, err
		}
		segment, err := parseSegment(data)
		if err != nil || segment.first != list.First {
			return nil, ErrMoved
		}
		r.addPriors(shardOfLane{r.lane, shard}, fetched, r.space(), segment)
	}
}

func (r *Reader) findPrior(shard shardOfLane, first stamp, key string) (stored []byte, found bool, fetched int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.priors[shard]
	if p == nil || p.first != first {
		p = &priors{first: first, entries: map[string][]byte{}}
		r.priors[shard] = p
	}
	stored, found = p.entries[key]
	return stored, found, p.segments
}

func (r *Reader) addPriors(shard shardOfLane, n int, space string, s segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.priors[shard]
	if p == nil || p.first != s.first || p.segments != n {
		return
	}
	p.segments++
	for _, run := range s.runs {
		if run.state == space && run.kind == states.Transactional {
			for _, key := range run.keys {
				p.entries[key.name] = key.prior
			}
		}
	}
}
