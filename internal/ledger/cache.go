package ledger

import (
	"math/bits"
	"slices"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/internal/keytable"
)

// A cache holds what a state's keys were last set to. Once it is over its budget, it keeps the half that was written
// last. It evicts only between batches, so it also holds the batch's own staged values. It is right for as long as
// every commit succeeds, and is emptied at each take-over.
type cache struct {
	keys    *keytable.Table
	cells   []cell  // by key id
	written []int64 // by key id, if there is a TTL
	values  keytable.Arena
	// likely has the keys that the last getAll found and that have not been set since. They mostly are, in that order.
	// Their text is a copy, because reading the table's again would miss the CPU's cache.
	likely, hits []hit
	hitText      []byte
	found        []int32
	// staged has the id of each key that the batch has set, once that has settled.
	staged []int32
	marks  []uint64
	// The sets that wait to be made together, and their text. Either all have their ids, or all their keys.
	ids       []int32
	newKeys   []string
	newValues [][]byte
	newText   []byte

	budget int
	ttl    time.Duration
	batch  uint32
	// now is the start of the batch. The store's key is written later, and so expires later.
	now int64
}

const setsAtOnce, bytesAtOnce = 256, 64 << 10

type hit struct {
	id         int32
	start, end int // in hitText
}

type cell struct {
	place keytable.Place
	size  int32
	batch uint32
}

// roomFor leaves some to spare, so that a count gains digits in place.
func roomFor(size int) int {
	step := max(8, 1<<bits.Len(uint(size))/8)
	return max(16, (size+step-1)&-step)
}

func newCache(budget int, ttl time.Duration) cache {
	return cache{keys: keytable.New(), budget: budget, ttl: ttl}
}

// get returns nil for a key that it does not know. The value is valid until the key is set.
func (c *cache) get(key string) []byte {
	c.settle()
	return c.unlessExpired(c.keys.Find(key))
}

// getAll sets values[i] to get(keys[i]).
func (c *cache) getAll(keys []string, values [][]byte) {
	c.settle()
	c.found = slices.Grow(c.found[:0], len(keys))[:len(keys)]
	c.keys.FindAll(keys, c.found)
	for i, id := range c.found {
		values[i] = c.unlessExpired(id)
	}
	c.hits, c.hitText = c.hits[:0], c.hitText[:0]
	for i, id := range c.found {
		if start := len(c.hitText); id >= 0 {
			c.hitText = append(c.hitText, keys[i]...)
			c.hits = append(c.hits, hit{id, start, len(c.hitText)})
		}
	}
	c.likely = c.hits
}

func (c *cache) unlessExpired(id int32) []byte {
	if id < 0 || c.ttl > 0 && c.now-c.written[id] >= int64(c.ttl) {
		return nil
	}
	return c.value(id)
}

func (c *cache) value(id int32) []byte { return c.values.At(c.cells[id].place, int(c.cells[id].size)) }

func (c *cache) set(key string, value []byte) {
	known := len(c.likely) > 0 && string(c.hitText[c.likely[0].start:c.likely[0].end]) == key
	if known && len(c.newKeys) > 0 || !known && len(c.ids) > 0 {
		c.settle()
	}
	if known {
		c.ids, c.likely = append(c.ids, c.likely[0].id), c.likely[1:]
	} else {
		c.newKeys = append(c.newKeys, keytable.View(hold(c, key)))
	}
	if c.newValues = append(c.newValues, hold(c, value)); len(c.newValues) == setsAtOnce || len(c.newText) >= bytesAtOnce {
		c.settle()
	}
}

// hold copies text until the sets that wait have been made.
func hold[T string | []byte](c *cache, text T) []byte {
	c.newText = append(c.newText, text...)
	return c.newText[len(c.newText)-len(text):]
}

func (c *cache) settle() {
	if len(c.newValues) == 0 {
		return
	}
	if len(c.newKeys) > 0 {
		c.ids = slices.Grow(c.ids, len(c.newKeys))[:len(c.newKeys)]
		c.keys.AddAll(c.newKeys, c.ids)
	}
	c.prefetch()
	for i, id := range c.ids {
		c.put(id, c.newValues[i])
	}
	c.staged = append(c.staged, c.ids...)
	c.dropWaiting()
}

func (c *cache) dropWaiting() {
	c.ids, c.newKeys, c.newValues, c.newText = c.ids[:0], c.newKeys[:0], c.newValues[:0], c.newText[:0]
}

// sortStaged puts many staged keys in the order in which they came into the cache. That is how they lie in its memory,
// and mostly in the store's too.
func (c *cache) sortStaged() {
	if len(c.staged) <= max(MaxKeys, len(c.cells)/64) {
		return
	}
	c.marks = append(c.marks[:0], make([]uint64, len(c.cells)/64+1)...)
	for _, id := range c.staged {
		c.marks[id/64] |= 1 << (id & 63)
	}
	c.staged = c.staged[:0]
	for i, word := range c.marks {
		for ; word != 0; word &= word - 1 {
			c.staged = append(c.staged, int32(64*i+bits.TrailingZeros64(word)))
		}
	}
}

// prefetch reads what put will write, in loops so short that the CPU overlaps the cache misses. The result only keeps
// the reads from being dropped.
//
//go:noinline
func (c *cache) prefetch() (sum byte) {
	var places [setsAtOnce]keytable.Place
	known := 0
	for _, id := range c.ids {
		if int(id) < len(c.cells) {
			places[known] = c.cells[id].place
			known++
		}
	}
	for _, place := range places[:known] {
		sum += c.values.At(place, 1)[0]
	}
	return sum
}

func (c *cache) put(id int32, value []byte) {
	if int(id) == len(c.cells) {
		if len(c.cells) == cap(c.cells) {
			c.cells = slices.Grow(c.cells, len(c.cells))
			c.staged = slices.Grow(c.staged, cap(c.cells)-len(c.staged))
		}
		c.cells = append(c.cells, cell{place: c.values.Take(roomFor(len(value)))})
	} else if len(value) > roomFor(int(c.cells[id].size)) {
		c.cells[id].place = c.values.Take(roomFor(len(value)))
	}
	c.cells[id].size, c.cells[id].batch = int32(len(value)), c.batch
	copy(c.value(id), value)
	if c.ttl > 0 {
		c.written = append(c.written, make([]int64, len(c.cells)-len(c.written))...)
		c.written[id] = c.now
	}
}

// nextBatch makes room.
func (c *cache) nextBatch(now time.Time) {
	c.settle()
	c.staged = c.staged[:0]
	if c.now, c.batch = now.UnixNano(), c.batch+1; c.bytes() > c.budget {
		c.keep(c.youngest(c.budget / 2))
	}
}

// youngest lists the keys written last that fit in so many bytes. Ages within a factor of two count as the same.
func (c *cache) youngest(budget int) (ids []int32) {
	const mostPerKey = 80 // in the table, the cell and the time
	size := func(id int) int { return mostPerKey + len(c.keys.Key(int32(id))) + roomFor(int(c.cells[id].size)) }
	var byAge [33]int
	for id, cell := range c.cells {
		byAge[bits.Len32(c.batch-cell.batch)] += size(id)
	}
	for age, need := range byAge {
		byAge[age] = min(need, budget)
		budget -= byAge[age]
	}
	for id, cell := range c.cells {
		if left := &byAge[bits.Len32(c.batch-cell.batch)]; *left > 0 && *left >= size(id) {
			ids, *left = append(ids, int32(id)), *left-size(id)
		}
	}
	return ids
}

func (c *cache) keep(ids []int32) {
	old := c.values
	c.values, c.likely = keytable.Arena{}, nil
	c.keys.Keep(ids)
	for id, from := range ids {
		was := c.cells[from]
		c.cells[id] = cell{c.values.Take(roomFor(int(was.size))), was.size, was.batch}
		copy(c.value(int32(id)), old.At(was.place, int(was.size)))
		if c.ttl > 0 {
			c.written[id] = c.written[from]
		}
	}
	c.cells, c.written = c.cells[:len(ids)], c.written[:min(len(c.written), len(ids))]
}

func (c *cache) clear() {
	c.dropWaiting()
	c.staged = c.staged[:0]
	c.keep(nil)
}

func (c *cache) bytes() int {
	return c.keys.Bytes() + len(c.cells)*int(unsafe.Sizeof(cell{})) + 8*len(c.written) + c.values.Size()
}
