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

// prior gives the committed value of a transactional key that holds the txid of the undo list.
func (r *read) prior(ctx context.Context, shard int, list undoList, key string) ([]byte, error) {
	for {
		stored, found, fetched := r.findPrior(shard, list.First, key)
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
		r.addPriors(shard, fetched, r.space(), segment)
	}
}

func (r *Reader) findPrior(shard int, first stamp, key string) (stored []byte, found bool, fetched int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &r.priors[shard]
	if p.first != first {
		*p = priors{first: first, entries: map[string][]byte{}}
	}
	stored, found = p.entries[key]
	return stored, found, p.segments
}

func (r *Reader) addPriors(shard, n int, space string, s segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &r.priors[shard]
	if p.first != s.first || p.segments != n {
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
