package ops_test

import (
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
)

func TestCalendarWindowsAcrossClockChanges(t *testing.T) {
	for _, test := range []struct {
		why       string
		window    ops.Window
		at, start string
		hours     float64
	}{
		{"spring", ops.Days("Europe/Paris"), "2024-03-31T23:59:59+02:00", "2024-03-31T00:00:00+01:00", 23},
		{"autumn", ops.Days("Europe/Paris"), "2024-10-27T02:30:00+01:00", "2024-10-27T00:00:00+02:00", 25},
		{"no midnight", ops.Days("America/Sao_Paulo"), "2018-11-04T12:00:00-02:00", "2018-11-04T01:00:00-02:00", 23},
		{"two midnights", ops.Days("America/Havana"), "2023-11-05T00:30:00-05:00", "2023-11-05T00:00:00-04:00", 25},
		{"back at midnight", ops.Days("America/Sao_Paulo"), "2018-02-17T23:30:00-03:00", "2018-02-17T00:00:00-02:00", 25},
		{"back across midnight", ops.Days("America/St_Johns"), "2006-10-28T23:30:00-03:30", "2006-10-29T00:00:00-02:30", 25},
		{"before a skipped day", ops.Days("Pacific/Apia"), "2011-12-29T23:59:59-10:00", "2011-12-29T00:00:00-10:00", 24},
		{"after a skipped day", ops.Days("Pacific/Apia"), "2011-12-31T00:00:00+14:00", "2011-12-31T00:00:00+14:00", 24},
		{"half an hour on", ops.Days("Australia/Lord_Howe"), "2023-10-01T12:00:00+11:00", "2023-10-01T00:00:00+10:30", 23.5},
		{"half an hour back", ops.Days("Australia/Lord_Howe"), "2024-04-07T12:00:00+10:30", "2024-04-07T00:00:00+11:00", 24.5},
		{"a far leap year's end", ops.Days("America/New_York"), "2400-12-31T12:00:00-05:00", "2400-12-31T00:00:00-05:00", 24},
		{"a far spring", ops.Days("Europe/Paris"), "9999-03-28T12:00:00+02:00", "9999-03-28T00:00:00+01:00", 23},
		{"before 1970", ops.Days("UTC"), "1969-12-31T23:59:59.999Z", "1969-12-31T00:00:00Z", 24},
		{"March", ops.Months("America/New_York"), "2024-04-01T03:59:59Z", "2024-03-01T00:00:00-05:00", 31*24 - 1},
		{"a leap February", ops.Months("Asia/Kathmandu"), "2024-01-31T18:15:00Z", "2024-02-01T00:00:00+05:45", 29 * 24},
		{"a month with no midnight", ops.Months("America/Asuncion"), "2023-10-15T00:00:00Z", "2023-10-01T01:00:00-03:00", 31*24 - 1},
		{"a month with a skipped day", ops.Months("Pacific/Apia"), "2011-12-31T12:00:00+14:00", "2011-12-01T00:00:00-10:00", 30 * 24},
	} {
		unixMilli := func(text string) int64 {
			at, err := time.Parse(time.RFC3339, text)
			if err != nil {
				t.Fatal(err)
			}
			return at.UnixMilli()
		}
		start, want := test.window.Start(unixMilli(test.at)), unixMilli(test.start)
		if hours := float64(test.window.End(start)-start) / 3_600_000; start != want || hours != test.hours {
			t.Errorf("%s: %v hours from %v, want %v from %s", test.why, hours, time.UnixMilli(start).UTC(), test.hours, test.start)
		}
	}
}

func TestCalendarWindowsFollowEachOther(t *testing.T) {
	for _, zone := range []string{"America/Havana", "America/St_Johns", "America/Santiago", "Pacific/Apia", "Australia/Lord_Howe", "Africa/Casablanca"} {
		location, err := time.LoadLocation(zone)
		if err != nil {
			t.Fatal(err)
		}
		date := func(t int64) string { return time.UnixMilli(t).In(location).Format(time.DateOnly) }
		for _, w := range []ops.Window{ops.Days(zone), ops.Months(zone)} {
			for _, year := range []int{1969, 2006, 2011, 2037, 2096, 9995} {
				start := w.Start(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
				for last := start + 740*86_400_000; start < last; start = w.End(start) {
					if end := w.End(start); end <= start || w.Start(end-1) != start || w.Start(end) != end || date(end-1) >= date(end) {
						t.Fatalf("%s: the window from %v to %v", w.Name, time.UnixMilli(start).In(location), time.UnixMilli(end).In(location))
					}
				}
			}
		}
	}
}
