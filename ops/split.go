package ops

import (
	"context"
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/gotrident/go-trident/tuple"
)

// Split makes a row for each word of the field in, as [strings.Fields] finds them.
func Split(in, out tuple.Field[string]) Function {
	return Function{
		Name: "Split", In: tuple.SchemaOf(in), Out: tuple.SchemaOf(out), Pure: true, Borrows: true,
		New: func() Kernel {
			var unread []string
			return func(_ context.Context, call *Call) error {
				words, from := unread[:0], call.From
				if call.Out[0] != nil {
					words = tuple.Values[string](call.Out[0])
				}
				for row, text := range tuple.Values[string](call.In[0]) {
					for words = appendWords(words, text); len(from) < len(words); {
						from = append(from, int32(row))
					}
				}
				if call.From = from; call.Out[0] != nil {
					tuple.SetValues(call.Out[0], words)
				} else {
					unread = words
				}
				return nil
			}
		},
	}
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x80 * lowBits
)

// appendWords finds the words' edges from a bit mask of the white space, 64 bytes at a time. A loop over bytes would
// mispredict a branch at the end of every word.
func appendWords(words []string, text string) []string {
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	if len(data) < 8 {
		return appendFields(words, text)
	}
	first, start, inWord := len(words), 0, uint64(0)
	for base := 0; base < len(data); base += 64 {
		var letters, seen uint64
		for at := base; at < min(base+64, len(data)); at += 8 {
			// The last load overlaps the one before it, so that none reads past the text.
			from := min(at, len(data)-8)
			eight := binary.LittleEndian.Uint64(data[from:])
			seen |= eight
			letters |= letterMask(eight) >> (uint(at-from) & 63) << (uint(at-base) & 63)
		}
		if seen&highBits != 0 {
			return appendFields(words[:first], text)
		}
		before := letters<<1 | inWord
		starts, ends := letters&^before, before&^letters
		if inWord != 0 && ends != 0 {
			words = append(words, text[start:base+bits.TrailingZeros64(ends)])
			ends &= ends - 1
		}
		for ; ends != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
			words = append(words, text[base+bits.TrailingZeros64(starts):base+bits.TrailingZeros64(ends)])
		}
		if starts != 0 {
			start = base + bits.TrailingZeros64(starts)
		}
		inWord = letters >> 63
	}
	if inWord != 0 {
		words = append(words, text[start:])
	}
	return words
}

// letterMask has a bit for each of eight ASCII bytes that is not white space: a space, or 9 to 13.
func letterMask(eight uint64) uint64 {
	notSpace := (eight ^ ' '*lowBits) + 0x7f*lowBits
	control := (eight + (0x80-9)*lowBits) &^ (eight + (0x80-14)*lowBits)
	return (notSpace &^ control & highBits) >> 7 * 0x0102040810204080 >> 56
}

func appendFields(words []string, text string) []string {
	for word := range strings.FieldsSeq(text) {
		words = append(words, word)
	}
	return words
}
