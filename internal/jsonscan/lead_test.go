package jsonscan

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/guarded"
)

// The first document teaches the scanner its leads, and the second meets them.
func FuzzScan(f *testing.F) {
	for size := range 70 {
		key, text := strings.Repeat("k", size%36), strings.Repeat("v", size)
		doc := `{"a":"` + text + `", "` + key + `": "x","b":"` + text + `"}`
		f.Add(doc, doc, uint8(size%2*size))
		f.Add(doc, doc[:len(doc)-size/8], uint8(0))
		for _, b := range []string{`"`, `\`, "\x1f", "\x7f", "\x80"} {
			f.Add(doc, doc[:min(size, len(doc)-1)]+b+doc[min(size+1, len(doc)):], uint8(40))
		}
	}
	memory := guarded.Memory(f, 8192)
	f.Fuzz(func(t *testing.T, first, second string, gap uint8) {
		second = second[:min(len(second), len(memory)-256)]
		copy(memory[len(memory)-256:], strings.Repeat(`"}`, 128)) // What lies past the end must not count.
		doc := memory[len(memory)-int(gap)-len(second):][:len(second)]
		copy(doc, second)
		paths := [][]string{{"a"}, {"b"}}
		taught, got := New(paths)
		fresh, want := New(paths)
		_ = taught.Scan([]byte(first))

		if len(doc) > 0 {
			// Either may stop early near the end, but they must agree on what both have read.
			_, fast := plainStrings(doc, 1, taught.root.leads)
			_, portable := plainStringsPortable(doc, 1, taught.root.leads)
			if both := taught.root.leads[:min(fast, portable)]; len(both) > 0 {
				end, _ := plainStrings(doc, 1, both)
				if want, _ := plainStringsPortable(doc, 1, both); end != want {
					t.Errorf("%d strings end at %d, but at %d the portable way", len(both), end, want)
				}
			}
			if gap >= 32 && fast < portable {
				t.Errorf("it read %d strings, but %d the portable way", fast, portable)
			}
		}

		text := bytes.TrimPrefix(doc, []byte(byteOrderMark))
		valid := json.Valid(text) && bytes.TrimSpace(text)[0] == '{'
		err, freshErr := taught.Scan(doc), fresh.Scan(doc)
		if (err == nil) != valid || (freshErr == nil) != valid {
			t.Fatalf("encoding/json finds it valid: %v, but the errors are %v and %v", valid, err, freshErr)
		}
		if valid && (*got[0] != *want[0] || *got[1] != *want[1]) {
			t.Errorf("found %v and %v, but with no leads %v and %v", *got[0], *got[1], *want[0], *want[1])
		}
	})
}

func TestMillisecondsWithEveryByteInEveryPlace(t *testing.T) {
	for at := range 13 {
		for b := range 256 {
			text := []byte("1767293845061")
			text[at] = byte(b)
			want, err := strconv.ParseUint(string(text), 10, 64)
			if got, ok := thirteenDigits(text); ok != (err == nil && text[0] != '0') || ok && got != int64(want) {
				t.Fatalf("%q gave %d, %v", text, got, ok)
			} else if slow, _ := Time(append(text, ".0"...), 0); ok && slow != time.UnixMilli(got).UTC() {
				t.Fatalf("%q is %v the slow way", text, slow)
			}
		}
	}
}
