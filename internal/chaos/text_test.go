//go:build integration || chaos

package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	partitions = 4
	vocabulary = 5000
	// A partition repeats its sentences after this many, so that a tally needs little memory.
	sentencesEach = 2003
	wordsEach     = 50
)

// A text is what a topic holds at every offset. Each sentence starts with its partition's marker, so the markers'
// counts say how far a job has read, and from that follows what every other word's count must be.
type text struct {
	sentences [partitions][]string
	words     []string // the markers first
	// places has, for each word and partition, the index of the sentence of each occurrence.
	places map[string]*[partitions][]int32
}

// A prefix is a number of records of each partition.
type prefix [partitions]int64

func everywhere(records int64) prefix { return prefix{records, records, records, records} }

func newText(random *rand.Rand) *text { return newMarkedText(random, [partitions][]string{}) }

// newMarkedText gives each partition's sentences more markers. They come last among the words.
func newMarkedText(random *rand.Rand, more [partitions][]string) *text {
	t := &text{places: map[string]*[partitions][]int32{}}
	for p := range partitions {
		t.words = append(t.words, fmt.Sprint("partition", p))
	}
	for i := range vocabulary {
		t.words = append(t.words, fmt.Sprint("w", i))
	}
	t.words = append(t.words, slices.Concat(more[:]...)...)
	for _, word := range t.words {
		t.places[word] = new([partitions][]int32)
	}
	for p := range partitions {
		for i := range int32(sentencesEach) {
			sentence := slices.Concat([]string{t.words[p]}, more[p], t.sample(random, wordsEach))
			for _, word := range sentence {
				t.places[word][p] = append(t.places[word][p], i)
			}
			t.sentences[p] = append(t.sentences[p], strings.Join(sentence, " "))
		}
	}
	return t
}

func (t *text) markers() []string { return t.words[:partitions:partitions] }

func (t *text) sample(random *rand.Rand, n int) []string {
	words := make([]string, n)
	for i := range words {
		words[i] = t.words[partitions+random.IntN(vocabulary)]
	}
	return words
}

func (t *text) sentence(partition int, offset int64) string {
	return t.sentences[partition][offset%sentencesEach]
}

// count is how often the word comes in a prefix.
func (t *text) count(word string, in prefix) (n int64) {
	for p, places := range t.places[word] {
		rest, _ := slices.BinarySearch(places, int32(in[p]%sentencesEach))
		n += in[p]/sentencesEach*int64(len(places)) + int64(rest)
	}
	return n
}

// value is what one of the worker's states holds for the word after a prefix.
func (t *text) value(state, word string, in prefix) int64 {
	if state == "letters" {
		return t.count(word, in) * int64(len(word))
	}
	return t.count(word, in)
}
