// Package keytable numbers distinct keys. It is the hash table behind grouping and the state cache, and holds no
// pointer per key, so the collector never scans it.
package keytable

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// A Table gives each distinct key an id, counting from 0 in the order of arrival.
type Table struct {
	slots  []slot // open addressing; a power of two, at most half full
	text   []byte // the keys, end to end
	bounds []int  // key i is text[bounds[i]:bounds[i+1]]
	seed   maphash.Seed
	salt   [2]uint64
}

// A slot decides a match by itself for a key of up to 8 bytes, which is most words and numbers.
type slot struct {
	digest uint64 // all of a short key's bytes, or a long key's hash
	size   uint32 // the key's length plus one; 0 in an empty slot
	id     int32
}

const minSlots = 16

// New makes an empty table, with a hash of its own so that no input can be made to collide in it.
func New() *Table {
	return &Table{
		slots: make([]slot, minSlots), bounds: []int{0},
		seed: maphash.MakeSeed(), salt: [2]uint64{rand.Uint64(), rand.Uint64() | 1},
	}
}

// Len is the number of ids given out.
func (t *Table) Len() int { return len(t.bounds) - 1 }

// Bytes is the memory that the keys need.
func (t *Table) Bytes() int { return len(t.text) + t.Len()*int(3*unsafe.Sizeof(slot{})+8) }

// Key is the key with that id. It is valid until Reset.
func (t *Table) Key(id int32) string { return View(t.text[t.bounds[id]:t.bounds[id+1]]) }

// View is b as a string, for as long as b does not change.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Reset forgets every key, and keeps the memory unless it was mostly unused: clearing it would slow small batches.
func (t *Table) Reset() {
	if len(t.slots) > minSlots && t.Len() < len(t.slots)/64 {
		t.slots = make([]slot, len(t.slots)/2)
	} else if t.Len() > 0 {
		clear(t.slots)
	}
	t.text, t.bounds = t.text[:0], t.bounds[:1]
}

// Reserve gives out an id that no key has.
func (t *Table) Reserve() int32 {
	t.bounds = append(t.bounds, len(t.text))
	return int32(t.Len() - 1)
}

// Find returns the key's id, or -1.
func (t *Table) Find(key string) int32 {
	if s := t.probe(key, t.fingerprint(key)); s.size != 0 {
		return s.id
	}
	return -1
}

// Add returns the key's id, after copying the key in if it is new.
func (t *Table) Add(key string) int32 { return t.add(key, t.fingerprint(key)) }

// AddAll sets ids[i] to Add(keys[i]).
func (t *Table) AddAll(keys []string, ids []int32) {
	// Hashing a block first leaves a loop so short that the CPU overlaps its cache misses.
	var digests [128]uint64
	for len(keys) > 0 {
		block := keys[:min(len(keys), len(digests))]
		for i, key := range block {
			if n := len(key); n >= 4 && n <= 8 {
				digests[i] = ends(key)
			} else {
				digests[i] = t.fingerprint(key)
			}
		}
		for i, key := range block {
			s := &t.slots[t.home(digests[i], uint32(len(key)+1))]
			if s.digest == digests[i] && int(s.size) == len(key)+1 && len(key) <= 8 {
				ids[i] = s.id
			} else {
				ids[i] = t.add(key, digests[i])
			}
		}
		keys, ids = keys[len(block):], ids[len(block):]
	}
}

func (t *Table) fingerprint(key string) uint64 {
	switch n := len(key); {
	case n > 8:
		return maphash.String(t.seed, key)
	case n >= 4:
		return ends(key)
	case n > 0:
		return uint64(key[0]) | uint64(key[n/2])<<8 | uint64(key[n-1])<<16
	}
	return 0
}

// ends is the first four bytes and the last four.
func ends(key string) uint64 {
	b := unsafe.Slice(unsafe.StringData(key), len(key))
	return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[len(b)-4:]))<<32
}

func (t *Table) home(digest uint64, size uint32) int {
	hi, lo := bits.Mul64(digest^t.salt[0], t.salt[1]+2*uint64(size))
	return int((hi^lo)*0x9e3779b97f4a7c15>>32) & (len(t.slots) - 1)
}

// probe finds the key's slot, or the empty one where it belongs.
func (t *Table) probe(key string, digest uint64) *slot {
	size := uint32(len(key) + 1)
	for i := t.home(digest, size); ; i = (i + 1) & (len(t.slots) - 1) {
		s := &t.slots[i]
		if s.size == 0 || s.digest == digest && s.size == size && (len(key) <= 8 || t.Key(s.id) == key) {
			return s
		}
	}
}

func (t *Table) add(key string, digest uint64) int32 {
	s := t.probe(key, digest)
	if s.size != 0 {
		return s.id
	}
	t.text = append(t.text, key...)
	id := t.Reserve()
	*s = slot{digest, uint32(len(key) + 1), id}
	if 2*t.Len() > len(t.slots) {
		t.grow()
	}
	return id
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	for _, s := range old {
		if s.size == 0 {
			continue
		}
		i := t.home(s.digest, s.size)
		for t.slots[i].size != 0 {
			i = (i + 1) & (len(t.slots) - 1)
		}
		t.slots[i] = s
	}
}
