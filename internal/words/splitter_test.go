package words

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gotrident/go-trident/internal/guarded"
)

func wantFields(t *testing.T, texts ...string) {
	t.Helper()
	want, wantFrom, portable := []string{"earlier"}, []int32{7}, []string{"earlier"}
	for row, text := range texts {
		portable = appendWords(portable, text)
		for word := range strings.FieldsSeq(text) {
			want, wantFrom = append(want, word), append(wantFrom, int32(row))
		}
	}
	got, from := new(Splitter).Append([]string{"earlier"}, []int32{7}, texts)
	if !slices.Equal(got, want) || !slices.Equal(from, wantFrom) || !slices.Equal(portable, want) {
		t.Fatalf("%.200q gave %.200q from %v, and %.200q the portable way", texts, got, from, portable)
	}
}

func FuzzSplit(f *testing.F) {
	for size := range 132 {
		f.Add("é a|\t\x08b\r\x0e||"+strings.Repeat("the cat\n", 20)[:size], uint8(size%3*31))
		f.Add(strings.Repeat("x", size), uint8(0))
	}
	memory := guarded.Memory(f, 8192)
	f.Fuzz(func(t *testing.T, list string, gap uint8) {
		list = list[:min(len(list), len(memory)-256)]
		text := memory[len(memory)-int(gap)-len(list):][:len(list)]
		copy(text, list)
		wantFields(t, strings.Split(unsafe.String(unsafe.SliceData(text), len(text)), "|")...)
	})
}

func TestMoreWordsAndTextsThanTheBuffersHold(t *testing.T) {
	for words := 2010; words < 2055; words++ {
		wantFields(t, "a b", strings.Repeat("a ", words), "c")
	}
	wantFields(t, slices.Repeat([]string{"a b c", "", strings.Repeat("de ", 40)}, 300)...)
	wantFields(t, "a", strings.Repeat("w", 1<<20)+" b", "c")
}

func BenchmarkSplit(b *testing.B) {
	random, texts := rand.New(rand.NewPCG(1, 1)), make([]string, 4096)
	for i := range texts {
		for range 10 {
			texts[i] += "abcdefgh"[:3+random.IntN(6)] + " "
		}
	}
	var words []string
	var from []int32
	for name, split := range map[string]func(*Splitter, []string){
		"fastest": func(s *Splitter, chunk []string) { words, from = s.Append(words[:0], from[:0], chunk) },
		"portable": func(_ *Splitter, chunk []string) {
			words = words[:0]
			for _, text := range chunk {
				words = appendWords(words, text)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for s := new(Splitter); b.Loop(); {
				for chunk := range slices.Chunk(texts, 512) {
					split(s, chunk)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(texts)), "ns/sentence")
		})
	}
}
