package jsonscan

import (
	"errors"
	"time"
)

var (
	// ErrUnit is for a number that is a plausible date neither in seconds nor in milliseconds.
	ErrUnit = errors.New("is no date from 1973 to 2286, in seconds or in milliseconds")

	errNotTime   = errors.New("is neither an RFC 3339 time nor a number")
	errTimeRange = errors.New("is outside the years 0 to 9999")
)

// Time reads RFC 3339, or a JSON number of units since 1970, which gives UTC. The unit is a second, a millisecond, a
// microsecond or a nanosecond, or 0 to tell the first two apart by size. Digits beyond the nanosecond are dropped.
func Time(text []byte, unit time.Duration) (t time.Time, err error) {
	if len(text) > 7 && text[4] == '-' && text[7] == '-' {
		if t.UnmarshalText(text) != nil {
			return time.Time{}, errNotTime
		}
		return t, nil
	}
	if millis, ok := thirteenDigits(text); ok && (unit == 0 || unit == time.Millisecond) {
		return time.UnixMilli(millis).UTC(), nil
	}
	if !IsNumber(text) {
		return t, errNotTime
	}
	digits, power := significant(text)
	switch {
	case unit != 0:
	case text[0] == '-':
		return t, ErrUnit
	case power == 8 || power == 9:
		unit = time.Second
	case power == 11 || power == 12:
		unit = time.Millisecond
	default:
		return t, ErrUnit
	}
	for ; unit < time.Second; unit *= 1000 {
		power -= 3
	}
	if power >= int64(len(powers)) {
		return t, errTimeRange
	}
	var seconds, nanos int64
	for _, b := range digits {
		switch {
		case b == '.':
			continue
		case power >= 0:
			seconds += int64(b-'0') * powers[power]
		case power >= -9:
			nanos += int64(b-'0') * powers[power+9]
		}
		power--
	}
	if text[0] == '-' {
		seconds, nanos = -seconds, -nanos
	}
	// No other year can be written as RFC 3339, in a key or in a state.
	const year0, year10000 = -62167219200, 253402300800
	if t = time.Unix(seconds, nanos).UTC(); t.Unix() < year0 || t.Unix() >= year10000 {
		return time.Time{}, errTimeRange
	}
	return t, nil
}

// thirteenDigits reads the commonest time of all: milliseconds, from 2001 to 2286.
func thirteenDigits(text []byte) (n int64, ok bool) {
	if len(text) != 13 || text[0] == '0' {
		return 0, false
	}
	const zeros = '0' * ones
	high, low := (word(text)^zeros)<<24, word(text[5:])^zeros
	if (high|low|(high+0x76*ones)|(low+0x76*ones))&highs != 0 {
		return 0, false
	}
	return eightDigits(high)*1e8 + eightDigits(low), true
}

// eightDigits takes a digit's value in each byte, the first in the lowest.
func eightDigits(w uint64) int64 {
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return int64(uint32(w*10_000 + w>>32))
}

var powers = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11}

// significant gives a number's digits from the first that is not 0, with any point among them, and the power of ten
// that the first stands for. Zero has none.
func significant(text []byte) (digits []byte, power int64) {
	end, point, first := 0, -1, -1
	for ; end < len(text) && text[end]|0x20 != 'e'; end++ {
		if text[end] == '.' {
			point = end
		} else if first < 0 && text[end] > '0' {
			first = end
		}
	}
	if first < 0 {
		return nil, 0
	}
	if point < 0 {
		point = end
	}
	if power = int64(point-first) + exponent(text[end:]); first < point {
		power--
	}
	return text[first:end], power
}
