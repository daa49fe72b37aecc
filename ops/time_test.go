package ops_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

type times struct {
	Any    time.Time
	Sec    time.Time  `unit:"s"`
	Milli  *time.Time `unit:"ms"`
	Micro  time.Time  `unit:"us"`
	Nano   time.Time  `unit:"ns"`
	Preset time.Time  `default:"2020-01-01T00:00:00Z"`
}

func TestTimes(t *testing.T) {
	keys := map[time.Duration]string{0: "any", time.Second: "sec", time.Millisecond: "milli", time.Microsecond: "micro", time.Nanosecond: "nano"}
	const ambiguous, outside, neither = "is no date from 1973 to 2286", "outside the years", "neither an RFC 3339 time nor a number"
	const zoneless = "has no time zone"
	decode := ops.JSON[times](tuple.Field[string]("value"))
	for _, test := range []struct {
		unit       time.Duration
		text, want string
	}{
		{0, "2024-02-29T23:59:59.5Z", "2024-02-29T23:59:59.5Z"},
		{time.Millisecond, "2024-03-01T00:00:00+05:30", "2024-03-01T00:00:00+05:30"},
		{0, "1700000000", "2023-11-14T22:13:20Z"},
		{0, "1700000000.123456789999", "2023-11-14T22:13:20.123456789Z"},
		{0, "1700000000123", "2023-11-14T22:13:20.123Z"},
		{0, "1700000000123.5", "2023-11-14T22:13:20.1235Z"},
		{0, "1.7e9", "2023-11-14T22:13:20Z"},
		{0, "0.0017E+15", "2023-11-14T22:13:20Z"},
		{0, "100000000", "1973-03-03T09:46:40Z"},
		{0, "9999999999999", "2286-11-20T17:46:39.999Z"},
		{0, "0", ambiguous}, {0, "20240229", ambiguous}, {0, "10000000000", ambiguous}, {0, "99999999999", ambiguous},
		{0, "1700000000123456", ambiguous}, {0, "-1700000000", ambiguous},
		{time.Second, "0", "1970-01-01T00:00:00Z"},
		{time.Second, "-1.25", "1969-12-31T23:59:58.75Z"},
		{time.Second, "1.0e-5", "1970-01-01T00:00:00.00001Z"},
		{time.Second, "1e-99999999999999999999", "1970-01-01T00:00:00Z"},
		{time.Second, "253402300799", "9999-12-31T23:59:59Z"},
		{time.Second, "253402300800", outside}, {time.Second, "-62167219200.1", outside},
		{time.Second, "1700000000123", outside}, {time.Nanosecond, "1e99999999999999999999", outside},
		{time.Millisecond, "1500", "1970-01-01T00:00:01.5Z"},
		{time.Microsecond, "1700000000123456", "2023-11-14T22:13:20.123456Z"},
		{time.Nanosecond, "1700000000123456789", "2023-11-14T22:13:20.123456789Z"},
		{0, "", neither}, {0, "true", neither}, {0, "2024-02-29", neither}, {0, "2023-02-29T00:00:00Z", neither},
		{0, "+1700000000", neither}, {0, "2024-02-29 00:00:00 +0100", neither}, {0, "2024-02-29T00:00:00+1", neither},
		{0, "2024-02-29T00:00:00", zoneless}, {0, "2024-02-29 00:00:00.5", zoneless},
		{0, "2024-02-29 23:59:59.5Z", "2024-02-29T23:59:59.5Z"},
		{0, "2024-02-29 23:59:59-05:30", "2024-02-29T23:59:59-05:30"},
		{0, "2024-02-29T23:59:59.123+0530", "2024-02-29T23:59:59.123+05:30"},
		{0, "2024-02-29 23:59:59-08", "2024-02-29T23:59:59-08:00"},
	} {
		check := func(w *worker, in string, at int, advice string) {
			t.Helper()
			err := w.run(single(in))
			if err == nil {
				wantSame(t, in, test.want, tuple.Values[time.Time](w.call.Out[at])[0].Format(time.RFC3339Nano))
			} else if !errors.Is(err, ops.ErrBadRecord) || !strings.Contains(err.Error(), " "+test.want) || test.want == ambiguous && !strings.Contains(err.Error(), advice) {
				t.Errorf("%s: got %v, want %s", in, err, test.want)
			}
		}
		check(newWorker(t, ops.ParseTime("text", "at", test.unit)), test.text, 0, "give ParseTime a unit")
		key := keys[test.unit]
		check(newWorker(t, decode), fmt.Sprintf(`{%q:%q}`, key, test.text), decode.Out.Index(key), `unit:"ms"`)
		if test.want != neither && !strings.Contains(test.text, ":") {
			check(newWorker(t, decode), fmt.Sprintf(`{%q:%s}`, key, test.text), decode.Out.Index(key), `unit:"ms"`)
		}
	}
	newWorker(t, decode).want(single(`{"any":null}`), rows{{nil, nil, nil, nil, nil, time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}})
}

func TestNumericTimesAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for unit, of := range map[time.Duration]func(int64) time.Time{time.Millisecond: time.UnixMilli, time.Microsecond: time.UnixMicro} {
		var in, want rows
		for range 500 {
			n := (random.Int64N(1<<46) - 1<<45) >> random.IntN(46)
			in, want = append(in, []any{strconv.FormatInt(n, 10)}), append(want, []any{of(n)})
		}
		newWorker(t, ops.ParseTime("text", "at", unit)).want(in, want)
	}
}

func TestUnknownUnitsAreMistakes(t *testing.T) {
	type hours struct {
		At time.Time `unit:"h"`
	}
	for _, fn := range []ops.Function{ops.ParseTime("text", "at", time.Hour), ops.JSON[hours](tuple.Field[string]("value"))} {
		if fn.Err == nil || !strings.Contains(fn.Err.Error(), "unit") {
			t.Errorf("%s: got %v", fn.Name, fn.Err)
		}
	}
}

func TestTimesAllocateNothing(t *testing.T) {
	for _, test := range []struct {
		fn ops.Function
		in rows
	}{
		{ops.JSON[times](tuple.Field[string]("value")), single(`{"any":"2024-02-29T23:59:59.5Z","sec":1700000000.5,"milli":"1700000000123"}`)},
		{ops.ParseTime("text", "at", 0), single("2024-02-29T23:59:59.5Z", "1700000000123")},
	} {
		w := newWorker(t, test.fn)
		err := w.run(slices.Repeat(test.in, 100))
		if got := testing.AllocsPerRun(5, func() { err = w.again() }); got > 0 || err != nil {
			t.Errorf("%s allocates %v times: %v", test.fn.Name, got, err)
		}
	}
}
