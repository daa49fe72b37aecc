package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// none fills a cell that has nothing to show.
const none = "-"

// A table takes its cells as they are, so any text from a server goes through [shown] or [harmless] first.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) print(w io.Writer) error {
	var text bytes.Buffer
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	aligned.Flush()
	_, err := text.WriteTo(w)
	return err
}

// shown quotes a name or a key, unless it can be read and copied as it is.
func shown(text string) string {
	quoted := strconv.Quote(text)
	if text == "" || text == none || strings.ContainsAny(text, ` "`) || harmless(text) != text {
		return quoted
	}
	return text
}

// harmless escapes whatever a terminal might act on. JSON on one line stays JSON of the same meaning.
func harmless(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) && r != utf8.RuneError {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}

// printJSON writes one line.
func printJSON[T any](w io.Writer, value T) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, harmless(strings.TrimSuffix(line.String(), "\n")))
	return err
}

// shownValue takes a stored value, which is nil if there is none.
func shownValue(value []byte) string {
	if value == nil {
		return none
	}
	return harmless(string(value))
}

func shownTime(at time.Time) string {
	if at.IsZero() {
		return none
	}
	return fmt.Sprintf("%s (%v ago)", at.UTC().Format(time.RFC3339), time.Since(at).Round(time.Second))
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
