package tuple

import (
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

// hexBytes has both text methods, on its pointer.
type hexBytes []byte

func (h *hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, *h), nil }

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// maskedBytes has text that cannot be read back.
type maskedBytes []byte

func (maskedBytes) MarshalText() ([]byte, error) { return []byte("***"), nil }

type unwritable struct{}

var errUnwritable = errors.New("unwritable")

func (unwritable) MarshalText() ([]byte, error) { return nil, errUnwritable }
func (*unwritable) UnmarshalText([]byte) error  { return nil }

func nullOf[T any]() *Column {
	c := columnOf[T]()
	c.AppendNulls(1)
	return c
}

func emptyLike(columns []*Column) []*Column {
	empty := make([]*Column, len(columns))
	for i, c := range columns {
		empty[i] = NewColumn(c.Type())
	}
	return empty
}

func keyOf(t *testing.T, columns []*Column, row int) string {
	t.Helper()
	const prefix = `a:\`
	key, err := AppendKey([]byte(prefix), columns, row)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "what the buffer held", prefix, string(key[:len(prefix)]))
	return string(key[len(prefix):])
}

// checkRoundTrip parses a row's key, and expects the row.
func checkRoundTrip(t *testing.T, key string, columns []*Column, row int) {
	t.Helper()
	parsed := emptyLike(columns)
	if err := ParseKey(key, parsed); err != nil {
		t.Fatal(err)
	}
	for i, c := range columns {
		what := fmt.Sprintf("field %d of %q", i+1, key)
		equal(t, what+" is null", c.IsNull(row), parsed[i].IsNull(0))
		if !c.IsNull(row) {
			equal(t, what, c.Value(row).Interface(), parsed[i].Value(0).Interface())
		}
	}
}

func TestKeyText(t *testing.T) {
	type name string
	instant := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	for _, c := range []struct {
		want    string
		columns []*Column
	}{
		{``, nil},
		{``, []*Column{columnOf("")}},
		{`\N`, []*Column{nullOf[string]()}},
		{`\\N`, []*Column{columnOf(`\N`)}},
		{`:0:false:\N:\N`, []*Column{columnOf(""), columnOf(0), columnOf(false), nullOf[int](), nullOf[bool]()}},
		{`a\:b:c`, []*Column{columnOf("a:b"), columnOf[name]("c")}},
		{`a:b\:c`, []*Column{columnOf("a"), columnOf("b:c")}},
		{`a\\:\:\\:`, []*Column{columnOf(`a\`), columnOf(`:\`), columnOf("")}},
		{"\xff\x00:\xfe\\:", []*Column{columnOf("\xff\x00"), columnOf([]byte("\xfe:"))}},
		{`9007199254740993:-9223372036854775808`, []*Column{columnOf[int64](1<<53 + 1), columnOf[int64](math.MinInt64)}},
		{`18446744073709551615:255:65535`, []*Column{columnOf[uint64](math.MaxUint64), columnOf[uint8](255), columnOf[uint16](65535)}},
		{`-128:-2:-3:4`, []*Column{columnOf[int8](-128), columnOf[int16](-2), columnOf[int32](-3), columnOf[uintptr](4)}},
		{`0.1:0.1:0:-Inf`, []*Column{columnOf(0.1), columnOf[float32](0.1), columnOf(math.Copysign(0, -1)), columnOf(math.Inf(-1))}},
		{`1000000000:4`, []*Column{columnOf(time.Second), columnOf(slog.LevelWarn)}},
		{`2026-01-02T03\:04\:05.000000006Z`, []*Column{columnOf(instant)}},
		{`2026-01-02T03\:04\:05.000000006Z`, []*Column{columnOf(instant.In(time.FixedZone("", 3600)))}},
		{`\:\:1:10.0.0.1`, []*Column{columnOf(netip.IPv6Loopback()), columnOf(net.IPv4(10, 0, 0, 1))}},
		{`00ff`, []*Column{columnOf(hexBytes{0, 255})}},
		{`secret`, []*Column{columnOf(maskedBytes("secret"))}},
	} {
		t.Run(c.want, func(t *testing.T) {
			for _, column := range c.columns {
				equal(t, "CanKey of "+column.Type().String(), true, CanKey(column.Type()))
			}
			equal(t, "key", c.want, keyOf(t, c.columns, 0))
			checkRoundTrip(t, c.want, c.columns, 0)
		})
	}
}

func TestCannotKey(t *testing.T) {
	for _, c := range []*Column{columnOf([]string{}), columnOf(struct{ N int }{}), columnOf([2]byte{}), columnOf[any](1), columnOf(1i)} {
		if _, err := AppendKey(nil, []*Column{c}, 0); err == nil || CanKey(c.Type()) {
			t.Errorf("%v: got %v and CanKey = %t, want an error and false", c.Type(), err, CanKey(c.Type()))
		}
	}
}

func TestKeyOfAValueWithoutText(t *testing.T) {
	for want, c := range map[string]*Column{
		"year outside of range": columnOf(time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)),
		"unwritable":            columnOf(unwritable{}),
		"invalid IP address":    columnOf(net.IP{1}),
	} {
		got, err := AppendKey([]byte("before"), []*Column{columnOf("a"), c}, 0)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "field 2") {
			t.Errorf("%v: got %v, want an error with %q in field 2", c.Type(), err, want)
		}
		equal(t, "the buffer", "before", string(got))
	}
}

func TestParseKeyRefusesAndAppendsNothing(t *testing.T) {
	for key, want := range map[string]string{
		`a`:      "does not have 2 fields",
		`a\:1`:   "does not have 2 fields",
		`a:1:`:   "does not have 2 fields",
		`a:`:     "field 2",
		`\N:128`: "out of range",
		`\a:1`:   "backslash",
		`a\N:1`:  "backslash",
		`a:1\`:   "backslash",
	} {
		columns := []*Column{columnOf("kept"), columnOf[int8](1)}
		if err := ParseKey(key, columns); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", key, err, want)
		}
		if got := []int{columns[0].Len(), columns[1].Len(), columns[0].FirstNull()}; !reflect.DeepEqual(got, []int{1, 1, -1}) {
			t.Errorf("%s: the lengths and the first null are %v, want them unchanged", key, got)
		}
	}
	if ParseKey("a", nil) == nil {
		t.Error("a key with a field was parsed into no columns")
	}
}

// The pieces are few and short, so that rows come as close to each other as they can.
func TestKeysAreDistinctAndRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	text := func() (s string) {
		for range rng.IntN(4) {
			s += []string{":", `\`, "N", "0", "\xff"}[rng.IntN(5)]
		}
		return s
	}
	columns := []*Column{columnOf[string](), columnOf[[]byte](), columnOf[string](), columnOf[int64]()}
	rows := map[string]string{}
	for row := range 10_000 {
		var described string
		for i, value := range []any{text(), []byte(text()), text(), rng.Int64N(2) * (1<<53 + 1)} {
			columns[i].AppendZeros(1)
			columns[i].Value(row).Set(reflect.ValueOf(value))
			if rng.IntN(5) == 0 {
				columns[i].SetNull(row)
				value = nil
			}
			described += fmt.Sprintf("%#v ", value)
		}
		key := keyOf(t, columns, row)
		if other, ok := rows[key]; ok && other != described {
			t.Fatalf("%s and %s share the key %q", other, described, key)
		}
		rows[key] = described
		checkRoundTrip(t, key, columns, row)
	}
}
