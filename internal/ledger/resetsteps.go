package ledger

import (
	"context"
	"slices"

	"github.com/gotrident/go-trident/states"
)

func (r *Reset) markedLayout() states.Put {
	y := *r.Job.layout
	y.Reset = r.mark
	return states.Put{Key: layoutKey(r.Job.Topology), Value: encode(y)}
}

// markLayout marks every store for a job that has no layout yet, since any of them may be its home.
func (r *Reset) markLayout(ctx context.Context) error {
	put := r.markedLayout()
	r.layouts = map[states.Store][]byte{}
	for _, store := range r.site.Stores {
		before, err := getOne(ctx, store, 0, put.Key)
		if err != nil {
			return err
		}
		if store == r.Job.home || r.Job.home == nil {
			before = r.Job.layout.data
		} else if !r.Job.Resetting {
			continue
		}
		guards := []states.Guard{{Key: put.Key, Value: before}}
		if store == r.Job.home {
			guards = append(guards, states.Guard{Key: jobKey(r.Job.Topology), Value: r.jobData})
		}
		if err := store.Write(ctx, 0, guards, []states.Put{put}); err != nil {
			return err
		}
		r.layouts[store] = put.Value
	}
	return nil
}

// checkLayout fails if a later reset has begun.
func (r *Reset) checkLayout(ctx context.Context) error {
	for store, data := range r.layouts {
		if err := store.Write(ctx, 0, []states.Guard{{Key: layoutKey(r.Job.Topology), Value: data}}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reset) token() states.Guard {
	return states.Guard{Key: states.Key{Space: space, Name: "reset:" + r.Job.Topology}, Value: []byte(r.mark.ID)}
}

// write is one that only the latest reset can make.
func (r *Reset) write(ctx context.Context, store states.Store, shard int, puts ...states.Put) error {
	for some := range slices.Chunk(puts, MaxKeys) {
		if err := store.Write(ctx, shard, []states.Guard{r.token()}, some); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reset) eachShard(f func(store states.Store, shard int) error) error {
	for _, store := range r.site.Stores {
		for shard := range store.Info().Shards {
			if err := f(store, shard); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reset) plantTokens(ctx context.Context) error {
	err := r.eachShard(func(store states.Store, shard int) error {
		return store.Write(ctx, shard, always, []states.Put{{Key: r.token().Key, Value: r.token().Value}})
	})
	if err != nil {
		return err
	}
	return r.checkLayout(ctx)
}

// records lists the job's own of some sorts.
func (r *Reset) records(ctx context.Context, store states.Store, shard int, sorts ...string) (deletes []states.Put, err error) {
	names, err := recordNames(ctx, store, shard)
	for _, sort := range sorts {
		for _, name := range names {
			if record, owner := splitRecord(name); record == sort && owner == r.Job.Topology {
				deletes = append(deletes, states.Put{Key: states.Key{Space: space, Name: name}})
			}
		}
	}
	return deletes, err
}

// fenceLogs overwrites them without a look, so that a busy job cannot outrun it. They keep the names of the states.
func (r *Reset) fenceLogs(ctx context.Context) error {
	log := logRecord{Format: format, Job: r.Job.id, Resetting: true, States: map[string]stateEntry{}}
	for _, state := range r.Job.States {
		log.States[state.Name] = stateEntry{}
	}
	for _, store := range r.site.Stores {
		puts, err := r.records(ctx, store, 0, "log")
		if err != nil {
			return err
		}
		for i := range puts {
			puts[i].Value = encode(log)
		}
		if err := r.write(ctx, store, 0, puts...); err != nil {
			return err
		}
	}
	return r.writeOutbox(ctx, func(l lane) []states.Put { return []states.Put{{Key: l.log(), Value: encode(log)}} })
}

func (r *Reset) writeOutbox(ctx context.Context, puts func(lane) []states.Put) error {
	for places := range slices.Chunk(r.inOutbox, 16) {
		err := atOnce(ctx, places, func(ctx context.Context, at Place) error {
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
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteHeads scans twice, since a batch may add an undo segment until its head is gone.
func (r *Reset) deleteHeads(ctx context.Context) error {
	return r.eachShard(func(store states.Store, shard int) error {
		for _, sorts := range [][]string{{"mark", "head"}, {"mark", "undo", "pulse"}} {
			deletes, err := r.records(ctx, store, shard, sorts...)
			if err == nil {
				err = r.write(ctx, store, shard, deletes...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Reset) deleteValues(ctx context.Context) (err error) {
	if r.States, err = r.findStates(ctx); err != nil { // The job may have added one before it was fenced.
		return err
	}
	for i := range r.States {
		state := &r.States[i]
		err := state.eachPage(ctx, func(shard int, names []string) error {
			var deletes []states.Put
			for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
				deletes = append(deletes, states.Put{Key: states.Key{Space: state.space, Name: name}})
			}
			state.Keys += len(deletes)
			return r.write(ctx, state.store, shard, deletes...)
		})
		if err != nil {
			return err
		}
	}
	r.mark.Emptied = true
	for store := range r.layouts {
		put := r.markedLayout()
		if err := r.write(ctx, store, 0, put); err != nil {
			return err
		}
		r.layouts[store] = put.Value
	}
	return nil
}

func (r *Reset) deleteLogs(ctx context.Context) error {
	first, job := Place{}.lane(r.Job.Topology), states.Put{Key: jobKey(r.Job.Topology)}
	empty := states.Put{Key: first.log(), Value: encode(logRecord{Format: format, Job: newID()})}
	err := r.writeOutbox(ctx, func(l lane) []states.Put {
		if l == first {
			return []states.Put{job, empty}
		}
		return []states.Put{{Key: l.log()}}
	})
	if err != nil {
		return err
	}
	for _, store := range r.site.Stores {
		puts, err := r.records(ctx, store, 0, "job", "log")
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(puts, func(p states.Put) bool { return p.Key == empty.Key }); at >= 0 {
			puts[at] = empty
		}
		if err := r.write(ctx, store, 0, puts...); err != nil {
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
		if err := r.write(ctx, state.store, 0, puts...); err != nil {
			return err
		}
	}
	// The last write takes a layout and a token together, so that whatever is left over is found again.
	token := states.Put{Key: r.token().Key}
	err := r.eachShard(func(store states.Store, shard int) error {
		if shard == 0 && r.layouts[store] != nil {
			return nil
		}
		return r.write(ctx, store, shard, token)
	})
	if err != nil {
		return err
	}
	for store := range r.layouts {
		if err := r.write(ctx, store, 0, token, states.Put{Key: layoutKey(r.Job.Topology)}); err != nil {
			return err
		}
	}
	return nil
}
