// Package keytable numbers distinct keys. It is the hash table behind grouping and the state cache, and holds no
// pointer per key, so the collector never scans it.
package keytable

import (
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"unsafe"
)

// A Table gives each distinct key an id, counting from 0 in the order of arrival.
//
// It has one index for keys of up to 8 bytes, which is most words and numbers, and one for the rest. Each is open
// addressing over a power of two of slots, at most half full.
type Table struct {
	short         []shortSlot
	long          []longSlot
	shorts, longs int // the slots in use
	text          Arena
	ends          []Place // key i ends at ends[i+1], and starts at ends[i] or else with its page
	seed          maphash.Seed
	salt          [2]uint64
}

const (
	minSlots = 16
	maxShort = 8
	// blockKeys is how many keys are looked up together.
	blockKeys = 256
)

// New makes an empty table, with a hash of its own so that no input can be made to collide in it.
func New() *Table {
	return &Table{
		short: make([]shortSlot, minSlots), long: make([]longSlot, minSlots), ends: []Place{{}},
		seed: maphash.MakeSeed(), salt: [2]uint64{rand.Uint64(), rand.Uint64() | 1},
	}
}

// Len is the number of ids given out.
func (t *Table) Len() int { return len(t.ends) - 1 }

// Bytes is the memory that the keys need.
func (t *Table) Bytes() int {
	return t.text.Size() + 8*t.Len() + 3*(t.shorts*int(unsafe.Sizeof(shortSlot{}))+t.longs*int(unsafe.Sizeof(longSlot{})))
}

// Key is the key with that id. It is valid until Reset or Keep.
func (t *Table) Key(id int32) string { return t.text.between(t.ends[id], t.ends[id+1]) }

// View is b as a string, for as long as b does not change.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Reset forgets every key, and keeps the memory unless it was mostly unused: clearing it would slow small batches.
func (t *Table) Reset() {
	t.short, t.long = emptied(t.short, t.shorts), emptied(t.long, t.longs)
	t.shorts, t.longs, t.ends = 0, 0, t.ends[:1]
	t.text.Reset()
}

func emptied[S shortSlot | longSlot](slots []S, used int) []S {
	if len(slots) > minSlots && used < len(slots)/64 {
		return make([]S, len(slots)/2)
	} else if used > 0 {
		clear(slots)
	}
	return slots
}

// Keep forgets all keys but those with the given ids, which must rise and not be reserved, and numbers them anew from 0.
// It takes no more memory.
func (t *Table) Keep(ids []int32) {
	old, ends := Arena{pages: slices.Clone(t.text.pages)}, t.ends
	t.Reset()
	var start Place // ends[id], which the key before may have overwritten by then
	for i, id := range ids {
		if i == 0 || ids[i-1] != id-1 {
			start = ends[id]
		}
		key := old.between(start, ends[id+1])
		start = ends[id+1]
		t.Add(key) // It overwrites only text that has been read.
	}
}

// Reserve gives out an id that no key has.
func (t *Table) Reserve() int32 {
	return t.store("")
}

func (t *Table) store(key string) int32 {
	copy(t.text.At(t.text.Take(len(key)), len(key)), key)
	if len(t.ends) == cap(t.ends) {
		t.ends = slices.Grow(t.ends, len(t.ends)) // append would grow it by a quarter, and so copy it five times over.
	}
	t.ends = append(t.ends, t.text.end)
	return int32(t.Len() - 1)
}

// Find returns the key's id, or -1.
func (t *Table) Find(key string) int32 {
	if len(key) > maxShort {
		return t.probeLong(key, t.hash(key)).next - 1
	}
	if s := t.probeShort(pack(key), uint32(len(key)+1)); s.size != 0 {
		return s.id
	}
	return -1
}

// Add returns the key's id, after copying the key in if it is new.
func (t *Table) Add(key string) int32 {
	if len(key) > maxShort {
		return t.addLong(key, t.hash(key))
	}
	return t.addShort(key)
}

// AddAll sets ids[i] to Add(keys[i]).
func (t *Table) AddAll(keys []string, ids []int32) { t.all(keys, ids, true) }

// FindAll sets ids[i] to Find(keys[i]).
func (t *Table) FindAll(keys []string, ids []int32) { t.all(keys, ids, false) }

func (t *Table) all(keys []string, ids []int32, add bool) {
	var hashes [blockKeys]uint32
	for len(keys) > 0 {
		block := keys[:min(len(keys), blockKeys)]
		found := ids[:len(block)]
		keys, ids = keys[len(block):], ids[len(block):]
		if t.shorts > 0 {
			t.lookShort(block, found)
		} else {
			for i := range found {
				found[i] = -1
			}
		}
		hashed := t.longs > cachedKeys
		if hashed {
			t.prefetchLong(block, &hashes)
		}
		for i, id := range found {
			if id >= 0 {
				continue
			}
			switch key := block[i]; {
			case hashed && len(key) > maxShort && add:
				found[i] = t.addLong(key, hashes[i])
			case hashed && len(key) > maxShort:
				found[i] = t.probeLong(key, hashes[i]).next - 1
			case add:
				found[i] = t.Add(key)
			default:
				found[i] = t.Find(key)
			}
		}
	}
}
