package states

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Memory is a [Store] in the process's own memory. Its zero value is an empty store, ready for use.
type Memory struct {
	mu      sync.RWMutex
	spaces  map[string]map[string]*cell
	toSweep int // puts with a TTL that are left until the next sweep
}

type cell struct {
	value   []byte // replaced, never changed, since readers hold on to it
	expires time.Time
}

func (c *cell) live(now time.Time) bool {
	return c != nil && (c.expires.IsZero() || now.Before(c.expires))
}

// Info implements [Store].
func (m *Memory) Info() StoreInfo { return StoreInfo{Name: "memory", Shards: 1, Atomic: true} }

// Get implements [Store].
func (m *Memory) Get(ctx context.Context, _ int, keys []Key) ([][]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	now, values := time.Now(), make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = m.value(key, now)
	}
	return values, nil
}

func (m *Memory) value(key Key, now time.Time) []byte {
	if c := m.spaces[key.Space][key.Name]; c.live(now) {
		return c.value
	}
	return nil
}

// Write implements [Store].
func (m *Memory) Write(ctx context.Context, _ int, guards []Guard, puts []Put) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, guard := range guards {
		if !bytes.Equal(m.value(guard.Key, now), guard.Value) {
			return ErrConflict
		}
	}
	for _, put := range puts {
		if put.Value == nil {
			delete(m.spaces[put.Key.Space], put.Key.Name)
			continue
		}
		c := m.cell(put.Key)
		*c = cell{value: bytes.Clone(put.Value)}
		if put.TTL > 0 {
			c.expires = now.Add(put.TTL)
			m.toSweep--
		}
	}
	if m.toSweep < 0 {
		m.sweep(now)
	}
	return nil
}

func (m *Memory) cell(key Key) *cell {
	space := m.spaces[key.Space]
	if space == nil {
		if m.spaces == nil {
			m.spaces = map[string]map[string]*cell{}
		}
		space = map[string]*cell{}
		m.spaces[key.Space] = space
	}
	c := space[key.Name]
	if c == nil {
		c = new(cell)
		space[strings.Clone(key.Name)] = c
	}
	return c
}

// sweep frees expired keys. It runs once in as many puts as there are keys, so its cost per put is constant.
func (m *Memory) sweep(now time.Time) {
	m.toSweep = 0
	for _, space := range m.spaces {
		maps.DeleteFunc(space, func(_ string, c *cell) bool { return !c.live(now) })
		m.toSweep += len(space)
	}
}

// Scan implements [Scanner].
func (m *Memory) Scan(ctx context.Context, _ int, space string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for page := range slices.Chunk(m.names(space), 1024) {
			if err := ctx.Err(); err != nil {
				yield(nil, err)
				return
			}
			if !yield(page, nil) {
				return
			}
		}
	}
}

func (m *Memory) names(space string) []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	now, names := time.Now(), make([]string, 0, len(m.spaces[space]))
	for name, c := range m.spaces[space] {
		if c.live(now) {
			names = append(names, name)
		}
	}
	return names
}
