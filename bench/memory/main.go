// Memory times word counts that touch no server: against a loop over a Go map, on one core and on two, and with a
// user's own functions in the place of the built-in ones.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	line, word trident.Field[string] = "line", "word"
	count      trident.Field[int64]  = "count"

	distinctLines, repeats, rounds = 500_000, 12, 3
)

type (
	withLine struct{ Line string }
	withWord struct{ Word string }
)

// A variant is a way to count the words. Its time is held against that of an earlier one.
type variant struct {
	title   string
	cores   int
	count   func(lines []string) (result func() (map[string]int64, error), err error)
	against int
	target  string
}

func variants() []variant {
	split, counter := ops.Split(line, word), ops.Count(count)
	fields := func(_ context.Context, in withLine, emit func(withWord)) error {
		for w := range strings.FieldsSeq(in.Line) {
			emit(withWord{w})
		}
		return nil
	}
	own := ops.Combine(word, count, func(string) int64 { return 1 }, func(a, b int64) int64 { return a + b })
	ownOverStruct := ops.CombineFunc(count, func(withWord) (int64, error) { return 1, nil }, func(a, b int64) (int64, error) { return a + b, nil })
	return []variant{
		{"A loop over a Go map", 1, loop, 0, ""},
		{"`Split`, `Count`", 1, job(counter, split), 0, "1"},
		{"`Split`, `Count` on two cores", 2, job(counter, split), 1, "0.59"},
		{"`FlatMap` of `strings.Fields`", 1, job(counter, ops.FlatMap(line, word, strings.Fields)), 1, "1.3"},
		{"`FlatFunc` of `strings.FieldsSeq`, over structs", 1, job(counter, ops.FlatFunc(fields)), 1, "1.3"},
		{"`Combine`", 1, job(own, split), 1, "1.3"},
		{"`CombineFunc`, over a struct", 1, job(ownOverStruct, split), 1, "1.3"},
		{"`FilterNull` on each word", 1, job(counter, split, ops.FilterNull(word)), 1, ""},
		{"`Filter`", 1, job(counter, split, ops.Filter(word, func(w string) bool { return w != "" })), 7, "1.3"},
		{"`FilterFunc`, over a struct", 1, job(counter, split, ops.FilterFunc(func(w withWord) (bool, error) { return w.Word != "", nil })), 7, "1.3"},
	}
}

func main() {
	lines, all := sentences(), variants()
	var want map[string]int64
	times := make([][]float64, len(all))
	for range rounds {
		for i, v := range all {
			runtime.GOMAXPROCS(v.cores)
			runtime.GC()
			start := time.Now()
			result, err := v.count(lines)
			times[i] = append(times[i], float64(time.Since(start))/(distinctLines*repeats))
			if err != nil {
				log.Fatalf("%s: %v", v.title, err)
			}
			got, err := result()
			if want == nil {
				want = got
			}
			if err != nil || !maps.Equal(got, want) {
				log.Fatalf("%s: its counts are not the loop's (%v)", v.title, err)
			}
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[rounds/2] }
	fmt.Println("\n| Word count in memory | ns a sentence | Against | Ratio of times | Target |\n|---|--:|---|--:|--:|")
	fmt.Printf("| %s | %.0f | | | |\n", all[0].title, median(0))
	for i := 1; i < len(all); i++ {
		v := all[i]
		fmt.Printf("| %s | %.0f | %s | %.2f | %s |\n", v.title, median(i), all[v.against].title, median(i)/median(v.against), v.target)
	}
}

func loop(lines []string) (func() (map[string]int64, error), error) {
	counts := map[string]int64{}
	for range repeats {
		for _, text := range lines {
			for w := range strings.FieldsSeq(text) {
				counts[w]++
			}
		}
	}
	return func() (map[string]int64, error) { return counts, nil }, nil
}

func job(combiner ops.Combiner, steps ...ops.Function) func([]string) (func() (map[string]int64, error), error) {
	return func(lines []string) (func() (map[string]int64, error), error) {
		state, top := new(states.Memory).Opaque("counts"), trident.NewTopology("words")
		stream := top.NewStream("lines", &backlog{all: lines, repeats: repeats})
		for _, step := range steps {
			stream = stream.Each(step)
		}
		stream.GroupBy(word).PersistAggregate(state, combiner)
		return func() (map[string]int64, error) { return read(state) }, top.Run(context.Background(), trident.WithLogger(nil))
	}
}

func read(state states.Map) (map[string]int64, error) {
	reader, err := trident.NewReader[string, int64](state)
	if err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for entry, err := range reader.Scan(context.Background()) {
		if err != nil {
			return nil, err
		}
		counts[entry.Key] = entry.Value
	}
	return counts, nil
}

// sentences are drawn as for the race's words.
func sentences() []string {
	random := rand.New(rand.NewPCG(1, 1))
	vocabulary := make([]string, 50_000)
	for i := range vocabulary {
		letters := make([]byte, 3+random.IntN(6))
		for j := range letters {
			letters[j] = 'a' + byte(random.IntN(26))
		}
		vocabulary[i] = string(letters)
	}
	zipf, lines, words := rand.NewZipf(random, 1.01, 1, uint64(len(vocabulary)-1)), make([]string, distinctLines), make([]string, 10)
	for i := range lines {
		for j := range words {
			words[j] = vocabulary[zipf.Uint64()]
		}
		lines[i] = strings.Join(words, " ")
	}
	return lines
}
