package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	topWords = 10
	// wordWidth keeps a very long word from filling the screen.
	wordWidth = 60
)

func printTop(ctx context.Context, out io.Writer, state states.Map) error {
	reader, err := trident.NewReader[string, int64](state)
	if err != nil {
		return err
	}
	var top []trident.Entry[string, int64]
	var words, distinct int64
	for entry, err := range reader.Scan(ctx) {
		if err != nil {
			return err
		}
		words, distinct = words+entry.Value, distinct+1
		at, _ := slices.BinarySearchFunc(top, entry, func(a, b trident.Entry[string, int64]) int {
			return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key))
		})
		top = slices.Insert(top, at, entry)
		top = top[:min(len(top), topWords)]
	}
	fmt.Fprintf(out, "%d words, %d distinct\n", words, distinct)
	for _, entry := range top {
		fmt.Fprintf(out, "%10d  %s\n", entry.Value, shown(entry.Key))
	}
	return nil
}

// shown quotes a word that a terminal would not show as it is.
func shown(word string) string {
	if utf8.RuneCountInString(word) > wordWidth {
		word = fmt.Sprintf("%.*s...", wordWidth, word)
	}
	if !utf8.ValidString(word) || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(word)
	}
	return word
}
