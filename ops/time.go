package ops

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/internal/jsonscan"
	"github.com/gotrident/go-trident/tuple"
)

const unitTagAdvice = `give its member a tag such as unit:"s" or unit:"ms"`

// ParseTime reads a time in RFC 3339, or as a number of units since 1970, which may have a fraction and gives UTC.
// The unit is [time.Second], [time.Millisecond], [time.Microsecond] or [time.Nanosecond]. With 0, a number counts
// seconds or milliseconds, whichever makes it a date from 1973 to 2286. A time may have a space for its T, and an
// offset such as +0530 or +05. Anything else makes the record bad.
func ParseTime(in tuple.Field[string], out tuple.Field[time.Time], unit time.Duration) Function {
	fn := TryMap(in, out, func(s string) (time.Time, error) {
		text := unsafe.Slice(unsafe.StringData(s), len(s))
		t, err := parseTime(text, unit, "give ParseTime a unit")
		if err != nil {
			return t, Reject(fmt.Errorf("field %q: %s %w", in, jsonscan.Excerpt(text), err))
		}
		return t, nil
	})
	fn.Name, fn.Borrows = "ParseTime", true
	switch unit {
	case 0, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond:
	default:
		fn.Err = fmt.Errorf("%v is no unit: give time.Second, time.Millisecond, time.Microsecond, time.Nanosecond or 0", unit)
	}
	return fn
}

func parseTime(text []byte, unit time.Duration, advice string) (time.Time, error) {
	t, err := jsonscan.Time(text, unit)
	if err == nil {
		return t, nil
	}
	if errors.Is(err, jsonscan.ErrUnit) {
		return t, fmt.Errorf("%w: %s", err, advice)
	}
	// Databases and Python put a space for the T, and strftime and Java leave the colon out of the offset.
	loose := strings.Replace(string(text), " ", "T", 1)
	const local = "2006-01-02T15:04:05"
	for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.Parse(local+offset, loose); err == nil {
			return t, nil
		}
	}
	if _, other := time.Parse(local, loose); other == nil {
		err = errors.New("has no time zone: add Z or an offset, or read it as a string and use time.ParseInLocation")
	}
	return t, err
}

// unitOf reads a member's unit tag. Only a time's counts, since other libraries use the same tag on numbers.
func unitOf(member tuple.Member) (time.Duration, error) {
	tag, ok := member.Field.Tag.Lookup("unit")
	if !ok || member.Type != reflect.TypeFor[time.Time]() {
		return 0, nil
	}
	units := map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
	if unit, ok := units[tag]; ok {
		return unit, nil
	}
	return 0, fmt.Errorf("has the unit %q: give s, ms, us or ns", tag)
}
