package ops_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

func TestSplit(t *testing.T) {
	in := single("the cat", "", " \t\r\n", "  sat\u00a0on\u2003a\xff mat ")
	newWorker(t, ops.Split("text", "word")).want(in, single("the", "cat", "sat", "on", "a\xff", "mat"), 0, 0, 3, 3, 3, 3)
	newWorker(t, ops.Split("text", "word"), "word").want(in, nil, 0, 0, 3, 3, 3, 3)
}

func (w *worker) wantFields(texts ...string) {
	w.t.Helper()
	var words []string
	var from []int32
	for row, text := range texts {
		for _, word := range strings.Fields(text) {
			words, from = append(words, word), append(from, int32(row))
		}
	}
	tuple.SetValues(w.call.In[0], texts)
	w.call.Rows = len(texts)
	err := w.again()
	if got := tuple.Values[string](w.call.Out[0]); err != nil || !slices.Equal(got, words) || !slices.Equal(w.call.From, from) {
		w.t.Fatalf("%q gave %q from %v, %v; want %q from %v", texts, got, w.call.From, err, words, from)
	}
}

// Split reads 8 bytes at a time and decides on 64, so the sizes lie on both sides of those.
func TestSplitWithEveryByteInEveryPlace(t *testing.T) {
	w := newWorker(t, ops.Split("text", "word"))
	for _, size := range []int{1, 7, 8, 9, 64, 65, 131} {
		for _, background := range []string{"x", " "} {
			for at := range size {
				texts := make([]string, 256)
				for b := range texts {
					text := []byte(strings.Repeat(background, size))
					text[at] = byte(b)
					texts[b] = string(text)
				}
				w.wantFields(texts...)
			}
		}
	}
}

func TestSplitAgreesWithStringsFields(t *testing.T) {
	ascii := []string{" ", " ", " ", "\t", "\n", "\v", "\f", "\r", "a", "the", "\x00", "\b", "\x0e", "\x1f", "!", "\x7f",
		strings.Repeat("w", 70), strings.Repeat(" ", 70)}
	wide := []string{"\u0085", "\u00a0", "\u2003", "\u3000", "\u200b", "\ufeff", "é", "\x85", "\xa0", "\xc2", "\xff"}
	random, w := rand.New(rand.NewPCG(1, 2)), newWorker(t, ops.Split("text", "word"))
	for range 2000 {
		texts := make([]string, 1+random.IntN(4))
		for i := range texts {
			for range random.IntN(60) {
				parts := ascii
				if random.IntN(100) == 0 {
					parts = wide
				}
				texts[i] += parts[random.IntN(len(parts))]
			}
		}
		w.wantFields(texts...)
	}
}
