package simulation

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/states"
)

// A store is atomic as Redis is, or else works key by key as Memcached does.
type store struct {
	world  *world
	shards []*shard
}

// A scanner is an atomic store.
type scanner struct{ *store }

type shard struct {
	name  string
	items map[states.Key]item
}

type item struct {
	value   []byte
	version int // 0 if the key is absent
}

func (s *store) Info() states.StoreInfo {
	return states.StoreInfo{Name: "simulated store", Shards: len(s.shards), Atomic: s.world.Atomic, Durable: true}
}

func (s *store) Get(ctx context.Context, index int, keys []states.Key) ([][]byte, error) {
	shard, values := s.shards[index], make([][]byte, 0, len(keys))
	err := s.world.pass(ctx, &call{what: shard.name + " get " + label(keys[0]), store: true, advance: func() (bool, error) {
		end := len(keys)
		if !s.world.Atomic && s.world.rand.IntN(3) == 0 {
			end = len(values) + 1 + s.world.rand.IntN(end-len(values))
		}
		for _, key := range keys[len(values):end] {
			values = append(values, shard.items[key].value)
		}
		return end == len(keys), nil
	}})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func (s scanner) Scan(ctx context.Context, index int, space string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		var names []string
		err := s.world.pass(ctx, &call{what: s.shards[index].name + " scan " + space, store: true, advance: func() (bool, error) {
			for key := range s.shards[index].items {
				if key.Space == space {
					names = append(names, key.Name)
				}
			}
			slices.Sort(names)
			return true, nil
		}})
		if err != nil || names != nil {
			yield(names, err)
		}
	}
}

func (s *store) Write(ctx context.Context, index int, guards []states.Guard, puts []states.Put) error {
	return s.write(ctx, index, guards, puts, func() bool { return false })
}

func (s *store) write(ctx context.Context, index int, guards []states.Guard, puts []states.Put, fenced func() bool) error {
	// The write may outlive the call, and the caller's buffers.
	w := &write{world: s.world, shard: s.shards[index], actor: ctx.Value(actorKey{}).(*actor), fenced: fenced}
	for _, guard := range guards {
		w.guards = append(w.guards, states.Guard{Key: guard.Key, Value: bytes.Clone(guard.Value)})
	}
	var labels []string
	for _, put := range puts {
		put.Key.Name, put.Value = strings.Clone(put.Key.Name), bytes.Clone(put.Value)
		w.puts, labels = append(w.puts, put), append(labels, label(put.Key))
	}
	w.what = fmt.Sprint(w.shard.name, " write ", slices.Compact(labels))
	return s.world.pass(ctx, &call{what: w.what, store: true, write: w, advance: w.advance})
}

// label names a record by its sort, and any other key by its state: the order of a state's keys differs between runs.
func label(key states.Key) string {
	if key.Space != "_trident" {
		return key.Space
	}
	sort, _, _ := strings.Cut(key.Name, ":")
	return sort
}

// A write is on its way into a shard.
type write struct {
	world  *world
	shard  *shard
	actor  *actor
	what   string
	guards []states.Guard
	puts   []states.Put
	fenced func() bool // by an outbox

	// Where the store is not atomic, each put lands only on the version that was there while the guards held.
	versions []int
	begun    bool
	landed   int

	underway delay // once its caller has moved on
}

func (w *write) again() *write {
	return &write{world: w.world, shard: w.shard, actor: w.actor, what: w.what, guards: w.guards, puts: w.puts, fenced: w.fenced}
}

func (w *write) advance() (done bool, err error) {
	end := len(w.puts)
	if !w.world.Atomic && end > 0 && w.world.rand.IntN(2) == 0 {
		end = w.landed + w.world.rand.IntN(end-w.landed)
	}
	if !w.begun {
		if w.fenced() || !w.check() {
			return true, states.ErrConflict
		}
		w.begun = true
		w.shuffle()
	}
	for ; w.landed < end; w.landed++ {
		put := w.puts[w.landed]
		if w.shard.items[put.Key].version != w.versions[w.landed] && !w.check() {
			return true, states.ErrConflict
		}
		w.world.put(w, put)
	}
	if end == len(w.puts) {
		w.world.judgeCommit()
	}
	return end == len(w.puts), nil
}

// check sees whether the guards hold, or hold what this write has put there, and notes the versions.
func (w *write) check() bool {
	for _, guard := range w.guards {
		if at := slices.IndexFunc(w.puts[:w.landed], func(p states.Put) bool { return p.Key == guard.Key }); at >= 0 {
			guard.Value = w.puts[at].Value
		}
		if !bytes.Equal(w.shard.items[guard.Key].value, guard.Value) {
			return false
		}
	}
	w.noteVersions()
	return true
}

func (w *write) noteVersions() {
	w.versions = w.versions[:0]
	for _, put := range w.puts {
		w.versions = append(w.versions, w.shard.items[put.Key].version)
	}
}

// shuffle takes all the freedom that the contract leaves: any order between two guarded keys.
func (w *write) shuffle() {
	if w.world.Atomic {
		return
	}
	w.puts = slices.Clone(w.puts)
	for rest := w.puts; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(p states.Put) bool {
			return slices.ContainsFunc(w.guards, func(g states.Guard) bool { return g.Key == p.Key })
		})
		if n < 0 {
			n = len(rest)
		}
		slices.SortFunc(rest[:n], func(a, b states.Put) int { return strings.Compare(a.Key.String(), b.Key.String()) })
		w.world.rand.Shuffle(n, func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
		rest = rest[min(n+1, len(rest)):]
	}
	w.noteVersions()
}
