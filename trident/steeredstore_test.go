package trident_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gotrident/go-trident/states"
)

// A steeredStore is shards in memory, whose writes to states a test can hold up or fail.
type steeredStore struct {
	shards  []states.Memory
	durable bool
	// around, if set, stands in for each write that puts a key of a state.
	around func(ctx context.Context, write func() error) error
	// held, if set, is what those writes wait for first.
	held atomic.Pointer[chan struct{}]
	// reads counts the keys of states that were read.
	reads atomic.Int64
}

func newSteeredStore(shards int) *steeredStore {
	return &steeredStore{shards: make([]states.Memory, shards)}
}

// holdWrites makes the writes wait until release is called. A job may be running.
func (s *steeredStore) holdWrites() (release func()) {
	released := make(chan struct{})
	s.held.Store(&released)
	return func() { close(released) }
}

func (s *steeredStore) opaque(name string, options ...states.Option) states.Map {
	return states.NewMap(s, states.Opaque, name, options...)
}

func (s *steeredStore) Info() states.StoreInfo {
	return states.StoreInfo{Name: "steered", Shards: len(s.shards), Atomic: true, Durable: s.durable}
}

func ofState(key states.Key) bool { return !strings.HasPrefix(key.Space, "_trident") }

func (s *steeredStore) Get(ctx context.Context, shard int, keys []states.Key) ([][]byte, error) {
	for _, key := range keys {
		if ofState(key) {
			s.reads.Add(1)
		}
	}
	return s.shards[shard].Get(ctx, 0, keys)
}

func (s *steeredStore) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	write := func() error { return s.shards[shard].Write(ctx, 0, guards, puts) }
	if !slices.ContainsFunc(puts, func(put states.Put) bool { return ofState(put.Key) }) {
		return write()
	}
	if held := s.held.Load(); held != nil {
		select {
		case <-*held:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if s.around != nil {
		return s.around(ctx, write)
	}
	return write()
}

func (s *steeredStore) Scan(ctx context.Context, shard int, space string) iter.Seq2[[]string, error] {
	return s.shards[shard].Scan(ctx, 0, space)
}
