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
