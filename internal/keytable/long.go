package keytable

import "hash/maphash"

type longSlot struct {
	hash uint32
	next int32 // the key's id plus one; 0 in an empty slot
}

// cachedKeys is about as many long keys as the CPU's own caches hold.
const cachedKeys = 4096

func (t *Table) hash(key string) uint32 { return uint32(maphash.String(t.seed, key)) }

// probeLong finds the key's slot, or the empty one where it belongs.
func (t *Table) probeLong(key string, hash uint32) *longSlot {
	mask := uint32(len(t.long) - 1)
	for i := hash; ; i++ {
		if s := &t.long[i&mask]; s.next == 0 || s.hash == hash && t.Key(s.next-1) == key {
			return s
		}
	}
}

func (t *Table) addLong(key string, hash uint32) int32 {
	s := t.probeLong(key, hash)
	if s.next != 0 {
		return s.next - 1
	}
	id := t.store(key)
	*s = longSlot{hash, id + 1}
	if t.longs++; 2*t.longs > len(t.long) {
		t.growLong()
	}
	return id
}

func (t *Table) growLong() {
	old := t.long
	t.long = make([]longSlot, 2*len(old))
	mask := uint32(len(t.long) - 1)
	for _, s := range old {
		if s.next == 0 {
			continue
		}
		i := s.hash
		for t.long[i&mask].next != 0 {
			i++
		}
		t.long[i&mask] = s
	}
}

// prefetchLong hashes the long keys, and reads what probing for them will: a slot, then its end, then its text. In
// a loop for each, the CPU overlaps the cache misses of many keys. The result only keeps the reads from being dropped.
//
//go:noinline
func (t *Table) prefetchLong(keys []string, hashes *[blockKeys]uint32) (sum byte) {
	var wanted [blockKeys]uint32
	var slots [blockKeys]longSlot
	var ids [blockKeys]int32
	var ends [blockKeys]Place
	n, mask := 0, uint32(len(t.long)-1)
	for i, key := range keys {
		if len(key) > maxShort {
			hashes[i] = t.hash(key)
			wanted[n] = hashes[i]
			n++
		}
	}
	for i, hash := range wanted[:n] {
		slots[i] = t.long[hash&mask]
	}
	known := 0
	for _, hash := range wanted[:n] {
		s := t.long[hash&mask]
		for i := hash + 1; s.next != 0 && s.hash != hash; i++ {
			s = t.long[i&mask]
		}
		if s.next != 0 {
			ids[known] = s.next - 1
			known++
		}
	}
	for i, id := range ids[:known] {
		ends[i] = t.ends[id+1]
	}
	for _, end := range ends[:known] {
		page := t.text.pages[end.page]
		sum += page[end.offset-1] + page[max(end.offset, 40)-40]
	}
	return sum + byte(slots[n/2].hash)
}
