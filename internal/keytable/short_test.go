package keytable

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/guarded"
)

// Either way of looking may give a key up, but none may give a wrong id, or miss a key that is in its first slot.
func FuzzLookShort(f *testing.F) {
	for gap := range uint8(10) {
		f.Add("a,ab,,a\x00,abcdefgh,abcdefghi,\x00,a,abcdefg,"+strings.Repeat("a", 33)+",abc,ab", gap)
	}
	memory := guarded.Memory(f, 1024)
	f.Fuzz(func(t *testing.T, list string, gap uint8) {
		list = list[:min(len(list), blockKeys-1)]
		text := memory[len(memory)-int(gap)-len(list):][:len(list)]
		copy(text, list)
		table, keys := New(), strings.Split(View(text), ",")
		for _, key := range keys[:(len(keys)+1)/2] {
			table.Add(key)
		}
		fast, portable := make([]int32, len(keys)), make([]int32, len(keys))
		table.lookShort(keys, fast)
		table.lookShortPortable(keys, portable)
		for i, key := range keys {
			mayGiveUp := portable[i] == -1 || key == "" || gap < 8
			if want := table.Find(key); fast[i] != want && (fast[i] != -1 || !mayGiveUp) || portable[i] != want && portable[i] != -1 {
				t.Errorf("%q has the id %d, but got %d, and %d the portable way", key, want, fast[i], portable[i])
			}
		}
	})
}

func BenchmarkAddAll(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	zipf := rand.NewZipf(random, 1.01, 1, 49_999)
	for _, bench := range []struct {
		name string
		key  func() string
	}{
		{"50,000 words", func() string { n := zipf.Uint64(); return fmt.Sprintf("%0*x", 3+n%6, n) }},
		{"1,000 UUIDs", func() string { return fmt.Sprintf("%036d", random.IntN(1000)) }},
		{"1,000,000 UUIDs", func() string { return fmt.Sprintf("%036d", random.IntN(1_000_000)) }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			table, keys, ids := New(), make([]string, 1<<21), make([]int32, 4096)
			for i := range keys {
				keys[i] = bench.key()
			}
			keys = strings.Fields(strings.Join(keys, " ")) // In a row, as in a fetch.
			table.AddAll(keys, make([]int32, len(keys)))
			for at := 0; b.Loop(); at = (at + len(ids)) % len(keys) {
				table.AddAll(keys[at:at+len(ids)], ids)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(ids)), "ns/key")
		})
	}
}
