package keytable

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// A shortSlot holds all of its key.
type shortSlot struct {
	word uint64
	size uint32 // the key's length plus one; 0 in an empty slot
	id   int32
}

// pack is a short key as a little-endian number.
func pack(key string) uint64 {
	b := unsafe.Slice(unsafe.StringData(key), len(key))
	switch n := uint(len(b)); {
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)&63)
	case n > 0:
		return uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)&63) | uint64(b[n-1])<<(8*(n-1)&63)
	}
	return 0
}

// home is even, so that the two slots where a key most likely is share a cache line.
func (t *Table) home(word uint64, size uint32) int {
	hi, lo := bits.Mul64(word^t.salt[0], t.salt[1]+2*uint64(size))
	return int((hi^lo)*0x9e3779b97f4a7c15>>32) & (len(t.short) - 2)
}

// probeShort finds the key's slot, or the empty one where it belongs.
func (t *Table) probeShort(word uint64, size uint32) *shortSlot {
	for i := t.home(word, size); ; i = (i + 1) & (len(t.short) - 1) {
		if s := &t.short[i]; s.word == word && s.size == size || s.size == 0 {
			return s
		}
	}
}

func (t *Table) addShort(key string) int32 {
	word, size := pack(key), uint32(len(key)+1)
	s := t.probeShort(word, size)
	if s.size != 0 {
		return s.id
	}
	id := t.store(key)
	*s = shortSlot{word, size, id}
	if t.shorts++; 2*t.shorts > len(t.short) {
		old := t.short
		t.short = make([]shortSlot, 2*len(old))
		for _, s := range old {
			if s.size != 0 {
				*t.probeShort(s.word, s.size) = s
			}
		}
	}
	return id
}

// lookShortPortable sets the ids of the short keys that it finds at once, and -1 for the others.
func (t *Table) lookShortPortable(keys []string, ids []int32) {
	// Packing a block first leaves a loop so short that the CPU overlaps its cache misses.
	var words [blockKeys]uint64
	for i, key := range keys {
		if len(key) <= maxShort {
			words[i] = pack(key)
		}
	}
	for i, key := range keys {
		size := uint32(min(len(key), maxShort+1) + 1)
		s := &t.short[t.home(words[i], size)]
		if ids[i] = s.id; s.word != words[i] || s.size != size {
			ids[i] = -1
		}
	}
}
