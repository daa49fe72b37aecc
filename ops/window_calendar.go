package ops

import (
	"errors"
	"fmt"
	"time"
)

// Days are the calendar days of an IANA time zone, such as "Europe/Paris" or "UTC". A day starts at the first moment
// that has its date, so it has 23 or 25 hours where the clocks change. On a machine with no time zone database, import
// time/tzdata.
func Days(zone string) Window { return calendar("days", zone, 0, 1) }

// Months are the calendar months of a time zone. See [Days].
func Months(zone string) Window { return calendar("months", zone, 1, 0) }

func calendar(unit, zone string, months, days int) Window {
	w := Window{Name: unit + " in " + zone}
	location, err := time.LoadLocation(zone)
	if zone == "" || zone == "Local" {
		err = errors.New(`it must be the same on every machine: name one, such as "UTC"`)
	}
	if err != nil {
		w.Err = fmt.Errorf("the time zone %q: %w", zone, err)
		return w
	}
	// bounds gives where the period of t's date starts, and where the next one does.
	bounds := func(t int64) (start, next int64) {
		year, month, day := time.UnixMilli(t).In(location).Date()
		if months > 0 {
			day = 1
		}
		date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		return firstMoment(date, location), firstMoment(date.AddDate(0, months, days), location)
	}
	w.Start = func(t int64) int64 {
		start, next := bounds(t)
		if next <= t {
			return next // The clocks went back across midnight, and t has the old date again.
		}
		return start
	}
	w.End = func(start int64) int64 {
		_, next := bounds(start)
		return next
	}
	return w
}

// firstMoment is the first at which a zone's clocks show the date, given as midnight in UTC, or a later one.
// [time.Date] makes no promise where midnight is skipped or comes twice.
func firstMoment(date time.Time, location *time.Location) int64 {
	for at := date.Add(-26 * time.Hour).In(location); ; {
		_, offset := at.Zone()
		_, change := at.ZoneBounds()
		first := date.Add(-time.Duration(offset) * time.Second)
		if first.Before(at) {
			first = at
		}
		// Past a zone's listed changes, ZoneBounds can give the end of the year as that of a moment after it.
		if change.IsZero() || first.Before(change) || !change.After(at) {
			return first.UnixMilli()
		}
		at = change
	}
}
