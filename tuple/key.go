package tuple

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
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
// backslash before it, and null is \N, so different rows never share a key. A time is written in UTC, and a
// named boolean, number or string as the type beneath it. With an error it returns dst as it was.
func AppendKey(dst []byte, columns []*Column, row int) ([]byte, error) {
	before := dst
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
		if dst, err = c.AppendValue(dst, row); err != nil {
			return before, fmt.Errorf("field %d of the key: %w", i+1, err)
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

// ParseKey appends to the columns the row that [AppendKey] wrote as key. The row does not point into key. With an
// error it appends nothing.
func ParseKey(key string, columns []*Column) error {
	if len(columns) == 0 && key != "" {
		return fmt.Errorf("key %q does not have 0 fields", key)
	}
	rest := key
	for i, c := range columns {
		var field string
		var more bool
		if field, rest, more = cutField(rest); more != (i < len(columns)-1) {
			dropLastRow(columns[:i])
			return fmt.Errorf("key %q does not have %d fields", key, len(columns))
		}
		if field == nullText {
			c.AppendNulls(1)
			continue
		}
		text, err := unescape(field)
		if err == nil {
			err = c.AppendParsed(text)
		}
		if err != nil {
			dropLastRow(columns[:i])
			return fmt.Errorf("field %d of key %q: %w", i+1, key, err)
		}
	}
	return nil
}

// cutField is [strings.Cut] at the first separator that is not escaped.
func cutField(key string) (field, rest string, more bool) {
	for i := 0; i < len(key); i++ {
		switch key[i] {
		case escape:
			i++
		case separator:
			return key[:i], key[i+1:], true
		}
	}
	return key, "", false
}

func unescape(field string) (string, error) {
	if strings.IndexByte(field, escape) < 0 {
		return field, nil
	}
	text := make([]byte, 0, 64)
	for i := 0; i < len(field); i++ {
		if field[i] == escape {
			if i++; i == len(field) || field[i] != separator && field[i] != escape {
				return "", errors.New("a backslash must come before a colon or a backslash")
			}
		}
		text = append(text, field[i])
	}
	return string(text), nil
}

func dropLastRow(columns []*Column) {
	for _, c := range columns {
		c.truncate(c.len - 1)
	}
}
