package keytable

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// randomKey draws on few bytes, so that keys often differ in one place only, or only in length.
func randomKey(random *rand.Rand) string {
	key := make([]byte, random.IntN(13))
	for i := range key {
		key[i] = "\x00\x00\x00a\xff"[random.IntN(5)]
	}
	if random.IntN(20) == 0 {
		return strings.Repeat("x", 100) + string(key) + strings.Repeat("x", 100)
	}
	return string(key)
}

// A model is what a table must agree with.
type model struct {
	ids  map[string]int32
	keys []string
}

func (m *model) add(key string) int32 {
	if _, ok := m.ids[key]; !ok {
		m.ids[key], m.keys = int32(len(m.keys)), append(m.keys, key)
	}
	return m.ids[key]
}

func (m *model) find(key string) int32 {
	if id, ok := m.ids[key]; ok {
		return id
	}
	return -1
}

func TestAgreesWithAMap(t *testing.T) {
	for seed := range uint64(10) {
		random, table := rand.New(rand.NewPCG(seed, 0)), New()
		same := func(call, key string, got, want int32) {
			if got != want {
				t.Fatalf("seed %d: %s(%q) = %d, want %d", seed, call, key, got, want)
			}
		}
		for range 12 {
			want := model{ids: map[string]int32{}}
			for range 1 << random.IntN(11) {
				switch key, choice := randomKey(random), random.IntN(20); {
				case choice == 0:
					same("Reserve", "", table.Reserve(), int32(len(want.keys)))
					want.keys = append(want.keys, "")
				case choice == 1:
					keys := make([]string, random.IntN(300))
					for i := range keys {
						keys[i] = randomKey(random)
					}
					ids := make([]int32, len(keys))
					table.AddAll(keys, ids)
					for i, key := range keys {
						same("AddAll", key, ids[i], want.add(key))
					}
				case choice < 10:
					same("Find", key, table.Find(key), want.find(key))
				default:
					same("Add", key, table.Add(key), want.add(key))
				}
			}
			same("Len", "", int32(table.Len()), int32(len(want.keys)))
			for key, id := range want.ids {
				if same("Find", key, table.Find(key), id); table.Key(id) != key {
					t.Fatalf("seed %d: Key(%d) = %q, want %q", seed, id, table.Key(id), key)
				}
			}
			table.Reset()
		}
	}
}

func TestEveryByteOfAKeyCounts(t *testing.T) {
	table := New()
	for size := range 20 {
		for at := -1; at < size; at++ {
			key := make([]byte, size)
			if at >= 0 {
				key[at] = 1
			}
			if want := int32(table.Len()); table.Add(string(key)) != want {
				t.Errorf("%q was taken for %q", key, table.Key(table.Find(string(key))))
			}
		}
	}
}

func TestLongKeysWithOneHashStayApart(t *testing.T) {
	table := New()
	for range 2 {
		for i := range int32(100) {
			if id := table.addLong("a long key "+strconv.Itoa(int(100+i)), 7); id != i {
				t.Fatalf("key %d got id %d", i, id)
			}
		}
	}
}

func TestKeysAreCopiedAndOutliveGrowth(t *testing.T) {
	table, buffer := New(), []byte("a key of some length")
	held := table.Key(table.Add(View(buffer)))
	clear(buffer)
	for i := range 1000 {
		table.Add(strconv.Itoa(i))
	}
	if held != "a key of some length" || table.Find(held) != 0 {
		t.Errorf("the key has become %q, with id %d", held, table.Find(held))
	}
}

func numbers(n int) (keys []string, ids []int32) {
	for i := range n {
		keys = append(keys, strconv.Itoa(i*i*i))
	}
	return keys, make([]int32, n)
}

func TestBytesFollowsTheMemoryInUse(t *testing.T) {
	for _, n := range []int{1000, 1024, 1025, 50_000} {
		table := New()
		table.AddAll(numbers(n))
		used := 16*len(table.short) + 8*len(table.long) + table.text.Size() + 8*len(table.ends)
		if got := table.Bytes(); got < used*2/3 || got > used*3/2 {
			t.Errorf("%d keys use %d bytes, but Bytes is %d", n, used, got)
		}
	}
}

func TestSlotsShrinkAfterABurst(t *testing.T) {
	table := New()
	table.AddAll(numbers(50_000))
	for range 20 {
		table.Reset()
		table.AddAll(numbers(3))
	}
	if len(table.short)+len(table.long) > 256 {
		t.Errorf("3 keys keep %d slots", len(table.short)+len(table.long))
	}
}

func TestRefillingDoesNotAllocate(t *testing.T) {
	table := New()
	keys, ids := numbers(5000)
	if got := testing.AllocsPerRun(10, func() { table.Reset(); table.AddAll(keys, ids) }); got > 0 {
		t.Errorf("%v allocations for each refill", got)
	}
}

func TestManyLongKeysAgreeWithAMap(t *testing.T) {
	random, table, want := rand.New(rand.NewPCG(1, 0)), New(), model{ids: map[string]int32{}}
	keys, found, added := make([]string, 1000), make([]int32, 1000), make([]int32, 1000)
	for range 30 {
		for i := range keys {
			keys[i] = strconv.Itoa(random.IntN(4*cachedKeys) * 30_000) // Some are short.
		}
		table.FindAll(keys, found)
		table.AddAll(keys, added)
		for i, key := range keys {
			if found[i] != want.find(key) {
				t.Fatalf("FindAll gave %q the id %d, want %d", key, found[i], want.find(key))
			}
		}
		for i, key := range keys {
			if added[i] != want.add(key) {
				t.Fatalf("AddAll gave %q the id %d, want %d", key, added[i], want.find(key))
			}
		}
	}
	if table.longs < 2*cachedKeys || table.shorts == 0 {
		t.Errorf("only %d long keys and %d short ones", table.longs, table.shorts)
	}
}

func TestKeep(t *testing.T) {
	keys, ids := numbers(3000)
	for i := 1; i < len(keys); i += 97 {
		keys[i] += strings.Repeat("x", i*i%(2*maxPage))
	}
	for _, share := range []int{0, 1, 50, 100} {
		random, table, kept := rand.New(rand.NewPCG(1, 0)), New(), []int32{}
		table.AddAll(keys, ids)
		want := model{ids: map[string]int32{}}
		for id, key := range keys {
			if random.IntN(100) < share {
				kept = append(kept, int32(id))
				want.add(key)
			}
		}
		table.Keep(kept)
		for _, key := range keys {
			if id := table.Find(key); id != want.find(key) || id >= 0 && table.Key(id) != key || table.Len() != len(kept) {
				t.Fatalf("keeping %d%%: %.20q has the id %d of %d, want %d of %d", share, key, id, table.Len(), want.find(key), len(kept))
			}
		}
	}
}
