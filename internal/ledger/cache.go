package ledger

import (
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/internal/keytable"
)

// A cache holds what a state's keys were last set to, in two generations: when the young one is full, the old one
// goes. It evicts only between batches, so it also holds the batch's own staged values. It is right for as long as
// every commit succeeds, and is emptied at each take-over.
type cache struct {
	young, old *generation
	budget     int
	ttl        time.Duration
	// now is the start of the batch. The store's key is written later, and so expires later.
	now int64
}

type generation struct {
	keys   *keytable.Table
	cells  []cell // by key id
	values []byte
}

type cell struct {
	start      int
	size, room int32
	written    int64
}

func newCache(budget int, ttl time.Duration) cache {
	return cache{young: &generation{keys: keytable.New()}, old: &generation{keys: keytable.New()}, budget: budget, ttl: ttl}
}

// get returns nil for a key that it does not know. The value is valid until the key is set.
func (c *cache) get(key string) []byte {
	for _, g := range [...]*generation{c.young, c.old} {
		if id := g.keys.Find(key); id >= 0 {
			if c.ttl > 0 && c.now-g.cells[id].written >= int64(c.ttl) {
				return nil
			}
			return g.value(id)
		}
	}
	return nil
}

// set returns the key's id in the young generation.
func (c *cache) set(key string, value []byte) int32 {
	g := c.young
	id := g.keys.Add(key)
	if int(id) == len(g.cells) {
		g.cells = append(g.cells, cell{})
	}
	at := &g.cells[id]
	if int(at.room) < len(value) {
		// The spare room lets a count gain digits in place.
		at.start, at.room = len(g.values), int32(len(value)+len(value)/4+8)
		g.values = append(g.values, make([]byte, at.room)...)
	}
	at.size, at.written = int32(copy(g.values[at.start:], value)), c.now
	return id
}

// nextBatch makes room.
func (c *cache) nextBatch(now time.Time) {
	c.now = now.UnixNano()
	switch size := c.young.bytes(); {
	case size > c.budget:
		c.clear()
	case size+c.old.bytes() > c.budget || size > c.budget/2:
		c.old.clear()
		c.young, c.old = c.old, c.young
	}
}

func (c *cache) clear() {
	c.young.clear()
	c.old.clear()
}

func (g *generation) value(id int32) []byte {
	at := g.cells[id]
	return g.values[at.start : at.start+int(at.size)]
}

func (g *generation) bytes() int {
	return g.keys.Bytes() + len(g.cells)*int(unsafe.Sizeof(cell{})) + len(g.values)
}

func (g *generation) clear() {
	g.keys.Reset()
	g.cells, g.values = g.cells[:0], g.values[:0]
}
