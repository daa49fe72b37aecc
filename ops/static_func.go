package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/tuple"
)

// A CacheOption changes the cache of a [StaticFunc].
type CacheOption func(*cacheSettings)

type cacheSettings struct {
	keys   int
	maxAge time.Duration
}

// WithCacheKeys bounds the keys that each worker's cache holds, misses included. The default is 100,000. A cache that
// outgrows it keeps the half that was used last.
func WithCacheKeys(n int) CacheOption { return func(s *cacheSettings) { s.keys = n } }

// WithMaxAge says for how long a value or a miss is used, counted from before it was loaded. The default is a minute.
// Zero loads the keys of every chunk anew.
func WithMaxAge(age time.Duration) CacheOption { return func(s *cacheSettings) { s.maxAge = age } }

// StaticFunc is a state whose values come from load, through a cache for each worker. Keys are as for [StaticMap].
//
// load gets those keys of a chunk of rows that the cache lacks, each once, and leaves out of its result the ones that
// have no value. Workers call it concurrently. It may keep the keys, and must not change a value that it has given.
// Its error fails the batch, and no older value stands in.
func StaticFunc[K comparable, V any](name string, load func(context.Context, []K) (map[K]V, error), options ...CacheOption) Static {
	settings := cacheSettings{keys: 100_000, maxAge: time.Minute}
	for _, option := range options {
		if option != nil {
			option(&settings)
		}
	}
	static, binding := newStatic[K, V](fmt.Sprintf("%s, at most %v old", name, settings.maxAge))
	static.Err = errors.Join(static.Err, errIfNil(load == nil))
	if settings.keys < 0 || settings.maxAge < 0 {
		static.Err = errors.Join(static.Err, errors.New("its cache has a negative size or age"))
	}
	static.New = func() State {
		return &cache[K, V]{cacheSettings: settings, name: name, load: load, binding: binding, start: time.Now(), ids: keytable.New()}
	}
	return static
}

// A cache is one worker's view of a [StaticFunc]. Between calls it has no more entries than its settings allow.
type cache[K comparable, V any] struct {
	cacheSettings
	name    string
	load    func(context.Context, []K) (map[K]V, error)
	binding tuple.Binding[K]
	start   time.Time

	ids     *keytable.Table
	entries []cacheEntry[V] // by id
	calls   int64

	texts  keyTexts
	rowIDs []int32 // -1 for a key with a null
	wanted []int32 // a row for each key to load
}

type cacheEntry[V any] struct {
	value         V
	loaded, found bool
	at            time.Duration // since start, just before it was loaded
	used          int64         // the last call that asked for it
}

func (c *cache[K, V]) Get(ctx context.Context, key []*tuple.Column, rows int, values *tuple.Column) error {
	defer c.evict()
	now := time.Since(c.start)
	if err := c.probe(key, rows, now); err != nil {
		return err
	}
	if len(c.wanted) > 0 {
		if err := c.fill(ctx, key, now); err != nil {
			return err
		}
	}
	first := values.Len()
	found := tuple.Extend[V](values, rows)
	for row, id := range c.rowIDs {
		if id >= 0 && c.entries[id].found {
			found[row] = c.entries[id].value
		} else {
			values.SetNull(first + row)
		}
	}
	return nil
}

// probe gives each row an entry, and lists those that are new or too old.
func (c *cache[K, V]) probe(key []*tuple.Column, rows int, now time.Duration) error {
	c.calls++
	c.rowIDs, c.wanted = slices.Grow(c.rowIDs[:0], rows)[:rows], c.wanted[:0]
	err := c.number(key)
	c.entries = append(c.entries, make([]cacheEntry[V], c.ids.Len()-len(c.entries))...)
	if err != nil {
		return err
	}
	for row, id := range c.rowIDs {
		if id < 0 {
			continue
		}
		entry := &c.entries[id]
		if (!entry.loaded || now-entry.at >= c.maxAge) && entry.used != c.calls {
			c.wanted = append(c.wanted, int32(row))
		}
		entry.used = c.calls
	}
	return nil
}

func (c *cache[K, V]) number(key []*tuple.Column) error {
	if c.texts.open(key); c.texts.bare != nil && key[0].FirstNull() < 0 {
		c.ids.AddAll(c.texts.bare[:len(c.rowIDs)], c.rowIDs)
		return nil
	}
	for row := range c.rowIDs {
		text, ok, err := c.texts.at(row)
		if err != nil {
			return err
		}
		if c.rowIDs[row] = -1; ok {
			c.rowIDs[row] = c.ids.Add(text)
		}
	}
	return nil
}

func (c *cache[K, V]) fill(ctx context.Context, key []*tuple.Column, now time.Duration) error {
	columns := c.binding.Schema().Columns()
	for i, column := range columns {
		column.Gather(key[i], c.wanted)
		column.Detach(0)
	}
	keys := c.binding.Load(columns, len(c.wanted), new([]K))
	values, err := c.load(ctx, slices.Clone(keys)) // load may sort its own.
	if err != nil {
		return err
	}
	for i, row := range c.wanted {
		entry := &c.entries[c.rowIDs[row]]
		entry.value, entry.found = values[keys[i]]
		entry.loaded, entry.at = true, now
	}
	return nil
}

// evict builds the table anew, since it cannot delete. Halving it spreads that cost over as many misses.
func (c *cache[K, V]) evict() {
	if len(c.entries) <= c.keys {
		return
	}
	old, entries := c.ids, c.entries
	byUse := new(counting).upTo(len(entries))
	slices.SortFunc(byUse, func(a, b int32) int { return cmp.Compare(entries[b].used, entries[a].used) })
	c.ids, c.entries = keytable.New(), make([]cacheEntry[V], 0, c.keys)
	for _, id := range byUse[:(c.keys+1)/2] {
		c.ids.Add(old.Key(id))
		c.entries = append(c.entries, entries[id])
	}
}

func (c *cache[K, V]) Scan(context.Context, []*tuple.Column, *tuple.Column) error {
	return fmt.Errorf("%s cannot list its entries: look keys up with ops.MapGet", c.name)
}
