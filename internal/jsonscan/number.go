package jsonscan

import (
	"errors"
	"math"
	"strconv"
	"unsafe"
)

var (
	errNotNumber = errors.New("is not a number")
	errFraction  = errors.New("is not a whole number")
	errRange     = errors.New("is out of range")
)

func skipNumber(doc []byte, i int) int {
	if has(doc, i, '-') {
		i++
	}
	if has(doc, i, '0') {
		i++
	} else {
		i = skipDigits(doc, i)
	}
	if has(doc, i, '.') {
		i = skipDigits(doc, i+1)
	}
	if has(doc, i, 'e') || has(doc, i, 'E') {
		if i++; has(doc, i, '+') || has(doc, i, '-') {
			i++
		}
		i = skipDigits(doc, i)
	}
	return i
}

// skipDigits reads at least one digit.
func skipDigits(doc []byte, i int) int {
	start := i
	for uint(i) < uint(len(doc)) && doc[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

// IsNumber reports whether text is a JSON number and nothing more.
func IsNumber(text []byte) bool { return skipNumber(text, 0) == len(text) }

// Float reads text, which should be a JSON number, as the nearest F.
func Float[F float32 | float64](text []byte) (F, error) {
	if !IsNumber(text) {
		return 0, errNotNumber
	}
	f, err := strconv.ParseFloat(unsafe.String(&text[0], len(text)), 8*int(unsafe.Sizeof(F(0))))
	if err != nil {
		return 0, errRange
	}
	return F(f), nil
}

// Integer is any of Go's integer types.
type Integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64 | uintptr
}

// Int reads text, which should be a JSON number whose value is exactly an I, however it is written.
func Int[I Integer](text []byte) (I, error) {
	size, err := magnitude(text)
	if err != nil {
		return 0, err
	}
	negative := text[0] == '-' && size > 0
	if negative {
		size = -size
	}
	if n := I(size); uint64(n) == size && n < 0 == negative {
		return n, nil
	}
	return 0, errRange
}

func magnitude(text []byte) (uint64, error) {
	const safeDigits = 19 // No more can overflow.
	if len(text) == 0 || len(text) > safeDigits || text[0] == '0' {
		return anyMagnitude(text)
	}
	var n uint64
	for _, b := range text {
		if b-'0' > 9 {
			return anyMagnitude(text)
		}
		n = n*10 + uint64(b-'0')
	}
	return n, nil
}

// anyMagnitude works in decimal, since a float would round, and takes time in step with the text, not the exponent.
func anyMagnitude(text []byte) (uint64, error) {
	if !IsNumber(text) {
		return 0, errNotNumber
	}
	end, point, last := 0, -1, -1 // The end of the digits, the point, and the last digit that is not 0.
	for ; end < len(text) && text[end]|0x20 != 'e'; end++ {
		if text[end] == '.' {
			point = end
		} else if text[end] > '0' {
			last = end
		}
	}
	if last < 0 {
		return 0, nil
	}
	if point < 0 {
		point = end
	}
	zeros := int64(point-last) + exponent(text[end:])
	if last < point {
		zeros--
	}
	if zeros < 0 {
		return 0, errFraction
	}
	var n uint64
	for _, b := range text[:last+1] {
		if digit := uint64(b - '0'); digit <= 9 {
			if n > (math.MaxUint64-digit)/10 {
				return 0, errRange
			}
			n = n*10 + digit
		}
	}
	for range zeros {
		if n > math.MaxUint64/10 {
			return 0, errRange
		}
		n *= 10
	}
	return n, nil
}

// exponent reads the likes of "e-12", or nothing. It stops growing where no run of digits could make up for it.
func exponent(text []byte) int64 {
	var n int64
	for _, b := range text {
		if b-'0' <= 9 {
			n = min(n*10+int64(b-'0'), 1<<50)
		}
	}
	if has(text, 1, '-') {
		return -n
	}
	return n
}
