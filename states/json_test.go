package states_test

import (
	"math"
	"math/big"
	"net/netip"
	"testing"
	"time"
)

type (
	cents  int64
	totals struct {
		Orders int64 `json:"orders"`
		Cents  cents
		Memo   func() `json:"-"`
	}
	tree  struct{ Kids []tree }
	inner struct{ N int }

	writeOnly int
)

func (writeOnly) MarshalText() ([]byte, error) { return []byte("level"), nil }

func TestJSONValues(t *testing.T) {
	wantStored(t, int64(0), "integer", "0")
	wantStored(t, int64(1<<53+1), "integer", "9007199254740993")
	wantStored(t, int64(math.MaxInt64), "integer", "9223372036854775807")
	wantStored(t, int64(math.MinInt64), "integer", "-9223372036854775808")
	wantStored(t, uint64(math.MaxUint64), "integer", "18446744073709551615")
	wantStored(t, cents(1<<53+1), "integer", "9007199254740993")
	wantStored(t, math.Nextafter(0.3, 1), "number", "0.30000000000000004")
	wantStored(t, math.MaxFloat64, "number", "1.7976931348623157e+308")
	wantStored(t, float32(0.1), "number", "0.1")
	wantStored(t, false, "boolean", "false")
	wantStored(t, "", "string", `""`)
	wantStored(t, "null", "string", `"null"`)
	wantStored(t, "日本\x00\ufffd", "string", "\"日本\\u0000\ufffd\"")
	wantStored(t, `\ufffd`, "string", `"\\ufffd"`)
	wantStored(t, []byte("\xff"), "string", `"/w=="`)
	wantStored(t, []int64{1<<53 + 1}, "array", "[9007199254740993]")
	wantStored(t, [2]bool{true}, "array", "[true,false]")
	wantStored(t, map[int]string{2: "b", 1: "a"}, "object", `{"1":"a","2":"b"}`)
	wantStored(t, map[netip.Addr]int{netip.IPv6Loopback(): 1}, "object", `{"::1":1}`)
	wantStored(t, totals{Orders: 1, Cents: 1<<53 + 1}, "object", `{"orders":1,"Cents":9007199254740993}`)
	wantStored(t, tree{[]tree{{}}}, "object", `{"Kids":[{"Kids":null}]}`)
	wantStored(t, struct{ inner }{inner{1}}, "object", `{"N":1}`)
	wantStored(t, time.Unix(1, 5).UTC(), "custom", `"1970-01-01T00:00:01.000000005Z"`)
	wantStored(t, struct{ time.Time }{time.Unix(1, 0).UTC()}, "custom", `"1970-01-01T00:00:01Z"`)
	wantStored(t, *new(big.Int).Lsh(big.NewInt(1), 70), "custom", "1180591620717411303424")
}

func errorOf[V any](_ V, err error) error { return err }

func TestJSONRefusesValuesThatWouldChange(t *testing.T) {
	for _, test := range []struct {
		err  error
		want string
	}{
		{errorOf(encode(t, math.NaN())), "NaN"},
		{errorOf(encode(t, math.Inf(1))), "+Inf"},
		{errorOf(encode(t, float32(math.Inf(-1)))), "-Inf"},
		{errorOf(encode(t, struct{ Mean []float64 }{[]float64{math.NaN()}})), "NaN"},
		{errorOf(encode(t, "a\xffb")), "not UTF-8"},
		{errorOf(encode(t, "\\\xff")), "not UTF-8"},
		{errorOf(encode(t, "\xed\xa0\x80")), "not UTF-8"},
		{errorOf(encode(t, struct{ Names []string }{[]string{"ok", "\xc3"}})), "not UTF-8"},
		{errorOf(encode(t, map[string]int{"\xff": 1})), "not UTF-8"},
	} {
		wantError(t, test.err, test.want)
	}
}

func TestJSONRefusesTypesThatWouldChange(t *testing.T) {
	type lastSeen struct {
		time.Time
		Count int
	}
	type huge struct {
		*big.Int
		Count int
	}
	for _, test := range []struct {
		err  error
		want string
	}{
		{errorOf(tryCodec[any]()), "interface {} would not come back"},
		{errorOf(tryCodec[map[string][]any]()), "interface {} would not come back"},
		{errorOf(tryCodec[complex128]()), "complex128 would not come back"},
		{errorOf(tryCodec[struct{ C chan int }]()), "chan int would not come back"},
		{errorOf(tryCodec[blob]()), "field bytes is not exported"},
		{errorOf(tryCodec[[]*blob]()), "field bytes is not exported"},
		{errorOf(tryCodec[struct{ *inner }]()), "field inner is not exported"},
		{errorOf(tryCodec[map[float64]int]()), "float64 cannot be the key"},
		{errorOf(tryCodec[writeOnly]()), "none to unmarshal"},
		{errorOf(tryCodec[map[writeOnly]int]()), "none to unmarshal"},
		{errorOf(tryCodec[lastSeen]()), "embeds a time.Time"},
		{errorOf(tryCodec[[]huge]()), "embeds a *big.Int"},
	} {
		wantError(t, test.err, test.want, "states.WithCodec")
	}
}

func TestJSONRefusesStoredValuesOfAnotherType(t *testing.T) {
	for _, test := range []struct {
		err  error
		want string
	}{
		{errorOf(decode[int64](t, "1.5")), `"1.5" is no int64`},
		{errorOf(decode[int64](t, `"5"`)), "is no int64"},
		{errorOf(decode[int64](t, "[1,5]")), `"[1,5]" is no int64`},
		{errorOf(decode[int64](t, "9223372036854775808")), "out of range"},
		{errorOf(decode[int8](t, "128")), `"128" is no int8`},
		{errorOf(decode[uint64](t, "-1")), `"-1" is no uint64`},
		{errorOf(decode[float64](t, "NaN")), `"NaN" is no float64`},
		{errorOf(decode[string](t, "5")), `"5" is no string`},
		{errorOf(decode[totals](t, `{"orders":"many"}`)), "is no states_test.totals"},
		{errorOf(decode[totals](t, `{"orders":1`)), "is no states_test.totals"},
	} {
		wantError(t, test.err, test.want)
	}
}
