package ledger

import (
	"context"
	"slices"

	"github.com/gotrident/go-trident/states"
)

func (r *Reset) shard(store states.Store, index int) *resetShard {
	return r.shards[slices.IndexFunc(r.shards, func(s *resetShard) bool { return s.store == store && s.index == index })]
}

// marked lists the shards that have the marked layout.
func (r *Reset) marked() []*resetShard {
	return slices.DeleteFunc(slices.Clone(r.shards), func(s *resetShard) bool { return s.layout == nil })
}

func (r *Reset) writeLayout(ctx context.Context, s *resetShard, guards ...states.Guard) error {
	y := *r.Job.layout
	y.Reset = r.mark
	s.layout = encode(y)
	return s.write(ctx, guards, states.Put{Key: layoutKey(r.Job.Topology), Value: s.layout})
}

// markLayout marks every store for a job that has no layout yet, since any of them may be its home.
func (r *Reset) markLayout(ctx context.Context) (err error) {
	for _, store := range r.site.Stores {
		guards := []states.Guard{{Key: layoutKey(r.Job.Topology), Value: r.Job.layout.data}}
		switch {
		case store == r.Job.home:
			guards = append(guards, states.Guard{Key: jobKey(r.Job.Topology), Value: r.jobData})
		case r.Job.Resetting:
			if guards[0].Value, err = getOne(ctx, store, 0, guards[0].Key); err != nil {
				return err
			}
		case r.Job.home != nil:
			continue
		}
		if err := r.writeLayout(ctx, r.shard(store, 0), guards...); err != nil {
			return err
		}
	}
	return nil
}

// checkLayout fails if a later reset has begun.
func (r *Reset) checkLayout(ctx context.Context) error {
	for _, s := range r.marked() {
		if err := s.store.Write(ctx, 0, []states.Guard{{Key: layoutKey(r.Job.Topology), Value: s.layout}}, nil); err != nil {
			return err
		}
	}
	return nil
}

// takeTokens stops earlier resets, also in the shards where this one has nothing to delete.
func (r *Reset) takeTokens(ctx context.Context) error {
	for _, s := range r.shards {
		if err := s.write(ctx, nil); err != nil {
			return err
		}
	}
	return r.checkLayout(ctx)
}

// fenceLogs overwrites them without a look, so that a busy job cannot outrun it. They keep the names of the states.
func (r *Reset) fenceLogs(ctx context.Context) error {
	log := logRecord{Format: format, Job: r.Job.id, Resetting: true, States: map[string]stateEntry{}}
	for _, state := range r.Job.States {
		log.States[state.Name] = stateEntry{}
	}
	for _, store := range r.site.Stores {
		if err := r.shard(store, 0).replace(ctx, func(states.Key) []byte { return encode(log) }, "log"); err != nil {
			return err
		}
	}
	return r.writeOutbox(ctx, func(l lane) []states.Put { return []states.Put{{Key: l.log(), Value: encode(log)}} })
}

// writeOutbox needs no guard: the lane's next claim stops whatever is still on its way.
func (r *Reset) writeOutbox(ctx context.Context, puts func(lane) []states.Put) error {
	return EachLane(ctx, r.inOutbox, func(ctx context.Context, at Place) error {
		l := at.lane(r.Job.Topology)
		session := r.site.Outbox.Open(string(l))
		defer session.Close()
		if err := session.Claim(ctx); err != nil {
			return err
		}
		if err := r.checkLayout(ctx); err != nil {
			return err
		}
		return session.Write(ctx, 0, always, puts(l))
	})
}

// deleteHeads scans twice, since a batch may add an undo segment until its head is gone.
func (r *Reset) deleteHeads(ctx context.Context) error {
	for _, s := range r.shards {
		for _, sorts := range [][]string{{"mark", "head"}, {"mark", "undo", "pulse"}} {
			if err := s.delete(ctx, sorts...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reset) deleteValues(ctx context.Context) (err error) {
	if r.States, err = r.findStates(ctx); err != nil { // The job may have added one before it was fenced.
		return err
	}
	for i := range r.States {
		state := &r.States[i]
		for page, err := range List(ctx, state.store, state.space) {
			if err != nil {
				return err
			}
			var deletes []states.Put
			for _, name := range slices.Compact(slices.Sorted(slices.Values(page.Names))) {
				deletes = append(deletes, states.Put{Key: states.Key{Space: state.space, Name: name}})
			}
			state.Keys += len(deletes)
			if err := r.shard(state.store, page.Shard).writeAll(ctx, deletes); err != nil {
				return err
			}
		}
	}
	r.mark.Emptied = true
	for _, s := range r.marked() {
		if err := r.writeLayout(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reset) deleteLogs(ctx context.Context) error {
	first, empty := Place{}.lane(r.Job.Topology), encode(logRecord{Format: format, Job: newID()})
	left := func(key states.Key) []byte {
		if key == first.log() {
			return empty
		}
		return nil
	}
	err := r.writeOutbox(ctx, func(l lane) []states.Put {
		return []states.Put{{Key: jobKey(r.Job.Topology)}, {Key: l.log(), Value: left(l.log())}}
	})
	if err != nil {
		return err
	}
	for _, store := range r.site.Stores {
		if err := r.shard(store, 0).replace(ctx, left, "job", "log"); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reset) deleteRecords(ctx context.Context) error {
	for _, state := range r.States {
		puts := []states.Put{{Key: stateKey(state.Name)}}
		if state.space != state.Name {
			puts = append(puts, states.Put{Key: ownerKey(state.space)})
		}
		if err := r.shard(state.store, 0).write(ctx, nil, puts...); err != nil {
			return err
		}
	}
	for _, s := range r.marked() {
		if err := s.write(ctx, nil, states.Put{Key: layoutKey(r.Job.Topology)}); err != nil {
			return err
		}
	}
	return nil
}
