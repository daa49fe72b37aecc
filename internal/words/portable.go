package words

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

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
