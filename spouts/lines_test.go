package spouts_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"unicode/utf16"

	"github.com/gotrident/go-trident/spouts"
)

func utf16Text(text string, bigEndian bool) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestTextBecomesLines(t *testing.T) {
	long, wide := strings.Repeat("x", 1<<20), strings.Repeat("語😀", 100_000)
	many := numbered(6000)
	for i := range many {
		many[i] += long[:100] // three blocks in all
	}
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"empty":                {"", nil},
		"one byte":             {"a", []string{"a"}},
		"LF":                   {"a b\nc\n", []string{"a b", "c"}},
		"CRLF":                 {"a b\r\nc\r\n", []string{"a b", "c"}},
		"no last newline":      {"a b\nc", []string{"a b", "c"}},
		"half a CRLF":          {"a\r\nc\r", []string{"a", "c"}},
		"empty lines":          {"\n\r\na\n\n", []string{"", "", "a", ""}},
		"CR inside":            {"a\rb\r\r\n", []string{"a\rb\r"}},
		"not UTF-8":            {"a\xff\x00\n", []string{"a\xff\x00"}},
		"mark only":            {"\ufeff", nil},
		"UTF-8 mark":           {"\ufeffa\n\ufeffb\xff", []string{"a", "\ufeffb\xff"}},
		"UTF-16 little-endian": {utf16Text("é😀\r\n\u010a\u0a01", false), []string{"é😀", "\u010a\u0a01"}},
		"UTF-16 big-endian":    {utf16Text("é😀\r\nb\n", true), []string{"é😀", "b"}},
		"UTF-16 over blocks":   {utf16Text(wide+"\nb", false), []string{wide, "b"}},
		"long line":            {"a\n" + long + "\r\nb", []string{"a", long, "b"}},
		"many blocks":          {strings.Join(many, "\r\n"), many},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, "", c.text)
			var places []string
			for i := range c.want {
				places = append(places, fmt.Sprintf("%s:%d", path, i+1))
			}
			all := []spouts.Spout{
				spouts.Files(line, path),
				spouts.Lines(line, path, iotest.DataErrReader(strings.NewReader(c.text))),
			}
			if len(c.text) < 100 {
				all = append(all, spouts.Lines(line, path, iotest.OneByteReader(strings.NewReader(c.text))))
			}
			for _, spout := range all {
				d := mustRead(t, spout, nil, nil)
				equal(t, "lines", strings.Join(append(d.records, ""), "\n"), strings.Join(append(c.want, ""), "\n"))
				equal(t, "places", strings.Join(d.places, " "), strings.Join(places, " "))
				equal(t, "lines after the end", mustRead(t, spout, d.at, nil).records, nil)
			}
		})
	}
}

func TestLinesNeverTakesAFailedReadForTheEnd(t *testing.T) {
	for _, failing := range []io.Reader{
		iotest.TimeoutReader(strings.NewReader("whole\nhalf")),
		io.MultiReader(strings.NewReader("whole\nhalf"), iotest.ErrReader(fmt.Errorf("connection lost: %w", io.EOF))),
	} {
		spout := spouts.Lines(line, "stdin", failing)
		for range 2 {
			d, err := read(t, spout, nil, nil)
			failsWith(t, err, "read stdin")
			equal(t, "lines", d.records, []string{"whole"})
		}
	}
}

func TestLinesClosesDuringABlockedReadAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		spout := spouts.Lines(line, "stdin", r)
		d := mustOpen(t, spout, nil)
		go io.WriteString(w, "first\nsec") //nolint:errcheck // The lines that arrive are checked.
		if piece := d.mustStep(t, noLimit); piece.Behind {
			t.Error("the piece says that more is waiting")
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			synctest.Wait()
			cancel()
		}()
		if err := d.step(ctx, noLimit); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want the context's error", err)
		}
		d.source.Close()

		fmt.Fprint(w, "ond\n")
		w.Close()
		equal(t, "lines", mustRead(t, spout, d.at, nil).records, []string{"second"})
	})
}
