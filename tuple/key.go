package tuple

import (
	"bytes"
	"fmt"
	"reflect"
)

const (
	separator = ':'
	escape    = '\\'
	nullText  = `\N`
)

// CanKey reports whether a field of type t can be part of a group key: a boolean, a number, a string, a byte slice,
// or a type that marshals and unmarshals itself as text.
func CanKey(t reflect.Type) bool { return isScalar(t) || isBytes(t) || isText(t) }

// AppendKey writes one row as a key: its fields as text, joined by colons. A colon or a backslash in a field gets a
// backslash before it, and null is \N, so different rows never share a key. A time is written in UTC.
func AppendKey(dst []byte, columns []*Column, row int) ([]byte, error) {
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, separator)
		}
		if c.IsNull(row) {
			dst = append(dst, nullText...)
			continue
		}
		start := len(dst)
		var err error
		if dst, err = c.appendText(dst, row); err != nil {
			return dst[:start], fmt.Errorf("field %d of the key: %w", i+1, err)
		}
		dst = escapeFrom(dst, start)
	}
	return dst, nil
}

func escapeFrom(text []byte, start int) []byte {
	if bytes.IndexByte(text[start:], separator) < 0 && bytes.IndexByte(text[start:], escape) < 0 {
		return text
	}
	end := len(text)
	for _, b := range text[start:end] {
		if b == separator || b == escape {
			text = append(text, escape)
		}
		text = append(text, b)
	}
	return append(text[:start], text[end:]...)
}

// ParseKey appends to the columns the row that [AppendKey] wrote as key.
func ParseKey(key string, columns []*Column) error {
	rest := key
	for i, c := range columns {
		var text []byte
		end := 0
		for ; end < len(rest) && rest[end] != separator; end++ {
			if rest[end] == escape && end+1 < len(rest) {
				end++
			}
			text = append(text, rest[end])
		}
		if last := i == len(columns)-1; last != (end == len(rest)) {
			return fmt.Errorf("key %q does not have %d fields", key, len(columns))
		}
		if rest[:end] == nullText {
			c.AppendNulls(1)
		} else if err := c.appendParsed(string(text)); err != nil {
			return fmt.Errorf("field %d of key %q: %w", i+1, key, err)
		}
		rest = rest[min(end+1, len(rest)):]
	}
	return nil
}
