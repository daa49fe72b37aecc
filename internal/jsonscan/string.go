package jsonscan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// encoding/json puts U+FFFD in the place of both, which would make different strings equal.
var (
	errNotUTF8   = errors.New("is not valid UTF-8")
	errSurrogate = errors.New("has half of a UTF-16 surrogate pair")
)

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones

	escapes   = `"\/bfnrt`
	unescaped = "\"\\/\b\f\n\r\t"
)

// stops sets the high bit of the first byte of w that is a quote, a backslash, a control character or not ASCII.
// The bits after it mean nothing. Flipping bit 1 moves the quote next to the control characters.
func stops(w uint64) uint64 {
	return (((w ^ 0x02*ones) - 0x21*ones) | ((w ^ 0x5c*ones) - ones)) & highs
}

func word(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }

// nextStop finds the first of the [stops] from i on, or gives up within a word of the document's end.
func nextStop(doc []byte, i int) int {
	for ; i <= len(doc)-8; i += 8 {
		if found := stops(word(doc[i : i+8 : i+8])); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	return i
}

// skipString reads the string whose opening quote is at i.
func skipString(doc []byte, i int) (end int, plain bool) {
	if i = nextStop(doc, i+1); has(doc, i, '"') {
		return i + 1, true
	}
	return skipRest(doc, i)
}

// skipRest goes on with a string that nears the end of the document, or may not be plain.
func skipRest(doc []byte, i int) (end int, plain bool) {
	for plain = true; i < len(doc); {
		switch b := doc[i]; {
		case b == '"':
			return i + 1, plain
		case b < ' ':
			return ^i, false
		case b != '\\':
			plain = plain && b < utf8.RuneSelf
			i++
		case i+1 == len(doc):
			return ^len(doc), false
		case strings.IndexByte(escapes, doc[i+1]) >= 0:
			i, plain = i+2, false
		case codeUnit(doc[i:]) >= 0:
			i, plain = i+6, false
		default:
			return ^i, false
		}
		for !plain && i <= len(doc)-8 {
			w := word(doc[i:])
			if found := stops(w) &^ w; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
			i += 8
		}
	}
	return ^i, false
}

// codeUnit is the number in the \uXXXX that text starts with, or -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var r rune
	for _, b := range text[2:6] {
		switch lower := b | 0x20; {
		case '0' <= b && b <= '9':
			r = r<<4 | rune(b-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// Text undoes the escapes in a piece of valid JSON, such as the inside of a string. The result is raw itself if
// it has none, and else is appended to *scratch. Text that is not Unicode is an error.
func Text(raw []byte, scratch *[]byte) ([]byte, error) {
	if !utf8.Valid(raw) {
		return nil, errNotUTF8
	}
	i := bytes.IndexByte(raw, '\\')
	if i < 0 {
		return raw, nil
	}
	text, start := *scratch, len(*scratch)
	for ; i >= 0; i = bytes.IndexByte(raw, '\\') {
		text, raw = append(text, raw[:i]...), raw[i:]
		switch r := codeUnit(raw); {
		case r < 0:
			text, raw = append(text, unescaped[strings.IndexByte(escapes, raw[1])]), raw[2:]
		case !utf16.IsSurrogate(r):
			text, raw = utf8.AppendRune(text, r), raw[6:]
		default:
			if r = utf16.DecodeRune(r, codeUnit(raw[6:])); r == utf8.RuneError {
				return nil, errSurrogate
			}
			text, raw = utf8.AppendRune(text, r), raw[12:]
		}
	}
	text = append(text, raw...)
	*scratch = text
	return text[start:], nil
}
