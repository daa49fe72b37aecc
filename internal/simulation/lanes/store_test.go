package lanes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/states"
)

// A store is one process's client of a store.
type store struct {
	p     *process
	index int
}

func (s *store) Info() states.StoreInfo {
	return states.StoreInfo{Name: "store", Shards: s.p.Shards[s.index], Atomic: true, Durable: true}
}

func (s *store) Get(ctx context.Context, shard int, keys []states.Key) (found [][]byte, err error) {
	err = s.p.call(ctx, call{op: "get", store: s.index + 1, shard: shard, on: keys[0]}, func() (err error) {
		found, err = s.p.data[s.index][shard].Get(context.Background(), 0, keys)
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (s *store) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	// The effect may come after the call has returned.
	guards, puts = slices.Clone(guards), slices.Clone(puts)
	for i, g := range guards {
		guards[i] = states.Guard{Key: cloneKey(g.Key), Value: bytes.Clone(g.Value)}
	}
	for i, put := range puts {
		puts[i] = states.Put{Key: cloneKey(put.Key), Value: bytes.Clone(put.Value)}
	}
	c := call{op: "write", store: s.index + 1, shard: shard, on: guards[0].Key, writes: true}
	if len(puts) > 0 {
		c.on = puts[len(puts)-1].Key
	}
	return s.p.call(ctx, c, func() error {
		w := s.p.world
		w.mu.Lock()
		defer w.mu.Unlock()
		err := w.data[s.index][shard].Write(context.Background(), 0, guards, puts)
		if err == nil {
			w.observe(s, puts)
		} else if w.layout.Moving || strings.HasPrefix(c.on.Name, "layout:") {
			s.p.disturbed = true
		}
		return err
	})
}

func cloneKey(key states.Key) states.Key {
	return states.Key{Space: key.Space, Name: strings.Clone(key.Name)}
}

func (w *world) get(store, shard int, space, name string) []byte {
	found, _ := w.data[store][shard].Get(context.Background(), 0, []states.Key{{Space: space, Name: name}})
	return found[0]
}

// A layout is what the checks need of the job's.
type layout struct {
	ID, Index, Group string
	Moving           bool
	Inputs           []struct{ Outbox bool }
}

// observe follows a write that has landed. A sum counts as committed once its store has its lane's mark of that txid.
func (w *world) observe(s *store, puts []states.Put) {
	var lane string
	for _, put := range puts {
		if name, ok := strings.CutPrefix(put.Key.Name, "head:"); ok {
			lane = name
		}
	}
	for _, put := range puts {
		switch {
		case put.Key.Space == "sums":
			w.written[unescape.Replace(put.Key.Name)] = written{lane, put.Value}
		case strings.HasSuffix(put.Key.Space, ".index") && lane == "" && put.Value != nil:
			w.sweepers[indexOf(put.Key.Name)] = s.p
		case strings.HasPrefix(put.Key.Name, "layout:"):
			w.observeLayout(s.p, put.Value)
		}
	}
	for _, put := range puts {
		if lane, ok := strings.CutPrefix(put.Key.Name, "mark:"); ok && s.index == w.storeOf("sums") {
			w.observeMark(lane, put.Value)
		}
	}
}

type written struct {
	lane  string
	entry []byte
}

func (w *world) observeMark(lane string, data []byte) {
	var mark *struct{ TxID int64 }
	for user, write := range w.written {
		if write.lane != lane {
			continue
		}
		if mark == nil {
			must(json.Unmarshal(data, &mark))
		}
		txid, value := parseEntry(write.entry)
		if txid > mark.TxID {
			continue
		}
		delete(w.written, user)
		switch before := w.lastCommitted(user); {
		case value == before:
		case value&^ones != 0 || value&before != before:
			w.fail(wrongCount, "lane %s commits %x for %q, after %x", lane, value, user, before)
			fallthrough
		default:
			w.committed[user] = append(w.committed[user], value)
		}
	}
}

func (w *world) lastCommitted(user string) int64 {
	if history := w.committed[user]; len(history) > 0 {
		return history[len(history)-1]
	}
	return 0
}

func (w *world) observeLayout(by *process, data []byte) {
	var next layout
	must(json.Unmarshal(data, &next))
	w.tracef("%s stores the layout %+v", by.name, next)
	switch {
	case !w.layout.Moving || w.mover == by:
	case w.mover.over:
		w.counts[finishedByAnother]++
	default:
		w.counts[moversRaced]++
		w.mover.disturbed, by.disturbed = true, true
	}
	if next.Index != w.layout.Index {
		w.sweepers[w.layout.Index] = by
	}
	if next.ID != w.layout.ID {
		w.counts[kindOfMove(w.layout, next)]++
	}
	if next.Moving && w.stormy && w.rand.IntN(4) == 0 {
		by.fuse, by.aimed = 1+w.rand.IntN(oneOf(w.rand, 10, 40, 120)), oneOf(w.rand, killed, paused)
	}
	w.layout, w.mover = next, by
}

func kindOfMove(from, to layout) fault {
	switch {
	case to.Group != "":
		return enteredGroup
	case from.Group != "":
		return leftGroup
	case to.Inputs[0].Outbox:
		return logToOutbox
	}
	return logToStore
}

func must(err error) {
	if err != nil {
		panic(fmt.Sprint("the simulation itself has failed: ", err))
	}
}
