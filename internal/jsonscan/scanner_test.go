package jsonscan

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// Every byte takes every place in the words that the scanner compares, in keys that it expects and in values.
func TestScanJudgesEveryByteAtEveryPlace(t *testing.T) {
	good := []byte(`{"first_key": "seventeen letters", "a_key_of_17_bytes": "é and \n, then more", "n":-1.5e+3,"k":"end"}`)
	s, values := New([][]string{{"first_key"}})
	for at := range good {
		for b := range 256 {
			if err := s.Scan(good); err != nil {
				t.Fatal(err)
			}
			doc := slices.Clip(slices.Clone(good))
			doc[at] = byte(b)
			err := s.Scan(doc)
			if json.Valid(doc) != (err == nil) {
				t.Fatalf("%q: got %v, and encoding/json disagrees", doc, err)
			}
			if err != nil {
				continue
			}
			raw := string(doc[values[0].Start:values[0].End])
			plain := !strings.ContainsFunc(raw, func(r rune) bool { return r == '\\' || r > 0x7f })
			if raw != "" && values[0].Plain != plain {
				t.Fatalf("%q: Plain is %t, want %t", doc, values[0].Plain, plain)
			}
		}
	}
}
