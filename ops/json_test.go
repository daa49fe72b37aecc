package ops_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

const jsonValue tuple.Field[[]byte] = "value"

// A jsonWorker keeps one kernel and its columns from call to call, as the engine does.
type jsonWorker struct {
	tb     testing.TB
	schema tuple.Schema
	kernel ops.Kernel
	call   ops.Call
}

// jsonRow has a value for each output that is not null.
type jsonRow = map[string]any

func newJSONWorker[T any](tb testing.TB, pruned ...string) *jsonWorker {
	tb.Helper()
	f := ops.JSON[T](jsonValue)
	if f.Err != nil {
		tb.Fatal(f.Err)
	}
	w := &jsonWorker{tb, f.Out, f.New(), ops.Call{In: f.In.Columns(), Out: f.Out.Columns()}}
	for _, name := range pruned {
		w.call.Out[f.Out.Index(name)] = nil
	}
	return w
}

func (w *jsonWorker) run(docs ...[]byte) error {
	w.call.Rows, w.call.Row = len(docs), -1
	tuple.SetValues(w.call.In[0], docs)
	for _, column := range w.call.Out {
		if column != nil {
			column.Reset()
		}
	}
	return w.kernel(w.tb.Context(), &w.call)
}

func (w *jsonWorker) row(i int) jsonRow {
	row := jsonRow{}
	for j, column := range w.call.Out {
		if column != nil && !column.IsNull(i) {
			row[w.schema[j].Name] = column.Value(i).Interface()
		}
	}
	return row
}

type jsonCase struct {
	doc  string
	want jsonRow
	err  string // a part of the message
}

// check decodes each case twice, because the second time the scanner expects the keys.
func (w *jsonWorker) check(cases []jsonCase) {
	w.tb.Helper()
	for _, c := range cases {
		for range 2 {
			switch err := w.run(slices.Clip([]byte(c.doc))); {
			case c.err != "":
				if !errors.Is(err, ops.ErrBadRecord) || !strings.Contains(err.Error(), c.err) || len(err.Error()) > 400 {
					w.tb.Errorf("%.80s: got %.500v, want a bad record and a short message with %q", c.doc, err, c.err)
				}
			case err != nil:
				w.tb.Errorf("%.80s: %v", c.doc, err)
			default:
				if diff := cmp.Diff(c.want, w.row(0), cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{})); diff != "" {
					w.tb.Errorf("%.80s (-want +got):\n%s", c.doc, diff)
				}
			}
		}
	}
}

func TestJSONKeys(t *testing.T) {
	type base struct{ Kind string }
	type record struct {
		base
		UnitPrice int
		Tagged    int `json:"tag,omitempty"`
		Renamed   int `json:"from" trident:"to"`
		Column    int `trident:"other"`
		Dotted    int `json:"a.b"`
		Lower     int `json:"x"`
		Upper     int `json:"X"`
		Street    int `json:"größe"`
		Skipped   int `json:"-"`
	}
	newJSONWorker[record](t).check([]jsonCase{
		{doc: `{}`},
		{doc: `{"unit_price": 1, "kind": "k"}`, want: jsonRow{"unit_price": 1, "kind": "k"}},
		{doc: `{"UnitPrice": 2}`, want: jsonRow{"unit_price": 2}},
		{doc: `{"unitPrice": 3}`, want: jsonRow{"unit_price": 3}},
		{doc: `{"UNIT_PRICE": 4, "TAG": 5, "GRÖßE": 6, "\u212aind": "k"}`, want: jsonRow{"unit_price": 4, "tag": 5, "größe": 6, "kind": "k"}},
		{doc: `{"Tagged": 1, "to": 2, "Skipped": 3, "-": 4, "a": {"b": 5}}`},
		{doc: `{"from": 1, "other": 2, "a.b": 3}`, want: jsonRow{"to": 1, "other": 2, "a.b": 3}},
		{doc: `{"column": 2}`, want: jsonRow{"other": 2}},
		{doc: `{"X": 1}`, want: jsonRow{"X": 1}},
		{doc: `{"t\u0061g": 1, "\ud800": 2}`, want: jsonRow{"tag": 1}},
		{doc: `{"tag": 1, "tag": 2}`, want: jsonRow{"tag": 2}},
		{doc: `{"tag": "wrong", "Tag": 2}`, want: jsonRow{"tag": 2}},
		{doc: `{"tag": 1, "tag": null}`},
		{doc: `{"unit_price": 1, "unitPrice": 2}`, want: jsonRow{"unit_price": 2}},
		{doc: `{"unitPrice": 1, "unit_price": 2}`, want: jsonRow{"unit_price": 2}},
		{doc: `{"unknown": {"tag": 1}, "list": [{"tag": 2}]}`},
		{doc: `{` + strings.Repeat(`"a": "b", `, 200) + `"` + strings.Repeat("k", 200) + `": 0, "tag": 7}`, want: jsonRow{"tag": 7}},
	})
	newJSONWorker[record](t, "X").check([]jsonCase{{doc: `{"X": 1}`}})
}

func TestJSONPaths(t *testing.T) {
	type record struct {
		City     string `path:"customer.address.city"`
		ID       int    `path:"customer.id" json:"customer_id"`
		Second   int    `path:"items.1.n"`
		Customer json.RawMessage
	}
	newJSONWorker[record](t, "customer").check([]jsonCase{
		{doc: `{"customer": {"id": 1, "Address": {"city": "Oslo"}}}`, want: jsonRow{"customer_id": 1, "city": "Oslo"}},
		{doc: `{"customer_id": 1, "city": "Oslo", "id": 2}`},
		{doc: `{"customer": null, "items": []}`},
		{doc: `{"customer": 5, "items": "no"}`},
		{doc: `{"items": [{"n": 1}, {"n": 2}, {"n": 3}]}`, want: jsonRow{"second": 2}},
		{doc: `{"items": {"1": {"n": 4}}}`, want: jsonRow{"second": 4}},
		{doc: `{"customer": {"id": 1}, "customer": {"address": {"city": "Oslo"}}}`, want: jsonRow{"city": "Oslo"}},
		{doc: `{"customer": {"id": 1}, "customer": "a string, and a long one"}`},
	})
	newJSONWorker[record](t).check([]jsonCase{
		{doc: `{"customer": {"id": 1} }`, want: jsonRow{"customer_id": 1, "customer": json.RawMessage(`{"id": 1}`)}},
	})
}

func TestJSONNullsAndDefaults(t *testing.T) {
	type record struct {
		N    int
		P    *int
		Q    int        `default:"1"`
		S    string     `default:"none"`
		B    bool       `default:"true"`
		Addr netip.Addr `default:"::1"`
	}
	f := ops.JSON[record](jsonValue)
	if got, want := f.Out.String(), "(n int?, p int?, q int, s string, b bool, addr netip.Addr)"; got != want {
		t.Errorf("outputs are %s, want %s", got, want)
	}
	defaults := jsonRow{"q": 1, "s": "none", "b": true, "addr": netip.IPv6Loopback()}
	newJSONWorker[record](t).check([]jsonCase{
		{
			doc:  `{"n": 0, "p": 0, "q": 0, "s": "", "b": false, "addr": ""}`,
			want: jsonRow{"n": 0, "p": 0, "q": 0, "s": "", "b": false, "addr": netip.Addr{}},
		},
		{doc: `{}`, want: defaults},
		{doc: `{"n": null, "p": null, "q": null, "s": null, "b": null, "addr": null}`, want: defaults},
	})
}

func TestJSONNumbers(t *testing.T) {
	type cents int64
	type record struct {
		I int64
		U uint64
		B int8
		C cents
		F float64
		G float32
	}
	zeros := strings.Repeat("0", 5000)
	newJSONWorker[record](t).check([]jsonCase{
		{doc: `{"i": 9007199254740993, "c": "-5"}`, want: jsonRow{"i": int64(1<<53 + 1), "c": cents(-5)}},
		{doc: `{"i": 9223372036854775807, "u": 18446744073709551615}`, want: jsonRow{"i": int64(math.MaxInt64), "u": uint64(math.MaxUint64)}},
		{doc: `{"i": -9223372036854775808, "b": -128, "u": -0}`, want: jsonRow{"i": int64(math.MinInt64), "b": int8(-128), "u": uint64(0)}},
		{doc: `{"i": 1.0, "u": 1e3, "b": "1200E-2"}`, want: jsonRow{"i": int64(1), "u": uint64(1000), "b": int8(12)}},
		{doc: `{"i": 9.007199254740993e15, "u": 0e99999999999999999999}`, want: jsonRow{"i": int64(1<<53 + 1), "u": uint64(0)}},
		{doc: `{"i": 0.` + zeros + `7e5001, "u": 3` + zeros + `e-5000}`, want: jsonRow{"i": int64(7), "u": uint64(3)}},
		{doc: `{"i": "\u0031", "f": "2.5", "g": 0.1}`, want: jsonRow{"i": int64(1), "f": 2.5, "g": float32(0.1)}},
		{doc: `{"i": 1.5}`, err: "field \"i\" (int64), at byte 6 of \"value\": `1.5` is not a whole number"},
		{doc: `{"i": "1.5"}`, err: "not a whole number"},
		{doc: `{"i": 1.` + zeros + `1}`, err: "`... is not a whole number"},
		{doc: `{"i": 1e-99999999999999999999}`, err: "not a whole number"},
		{doc: `{"i": 1e99999999999999999999}`, err: "out of range"},
		{doc: `{"i": 9223372036854775808}`, err: "out of range"},
		{doc: `{"i": -9223372036854775809}`, err: "out of range"},
		{doc: `{"u": 18446744073709551616}`, err: "out of range"},
		{doc: `{"u": -1}`, err: "out of range"},
		{doc: `{"b": 128}`, err: "out of range"},
		{doc: `{"f": 1e309}`, err: "out of range"},
		{doc: `{"g": 1e39}`, err: "out of range"},
		{doc: `{"i": ""}`, err: "not a number"},
		{doc: `{"i": "007"}`, err: "not a number"},
		{doc: `{"i": "+7"}`, err: "not a number"},
		{doc: `{"i": " 7"}`, err: "not a number"},
		{doc: `{"i": "null"}`, err: "not a number"},
		{doc: `{"i": true}`, err: "not a number"},
		{doc: `{"f": ""}`, err: "not a number"},
		{doc: `{"f": "NaN"}`, err: "not a number"},
		{doc: `{"f": "0x10"}`, err: "not a number"},
		{doc: `{"f": [1]}`, err: "not a number"},
	})
}

func TestJSONEveryKindOfInteger(t *testing.T) {
	type record struct {
		A int
		B int8
		C int16
		D int32
		E uint
		F uint8
		G uint16
		H uint32
		I uintptr
	}
	newJSONWorker[record](t).check([]jsonCase{{
		doc: `{"a": -1, "b": 127, "c": 32767, "d": 2147483647, "e": 1, "f": 255, "g": 65535, "h": 4294967295, "i": 2}`,
		want: jsonRow{
			"a": -1, "b": int8(127), "c": int16(32767), "d": int32(2147483647),
			"e": uint(1), "f": uint8(255), "g": uint16(65535), "h": uint32(4294967295), "i": uintptr(2),
		},
	}})
}

func TestJSONStringsAndBooleans(t *testing.T) {
	type name string
	type flag bool
	type record struct {
		S  string
		N  name
		B  flag
		QB bool   `json:"qb,string"`
		QS string `json:"qs,string"`
	}
	newJSONWorker[record](t).check([]jsonCase{
		{doc: `{"s": "null", "n": "é😀", "b": true}`, want: jsonRow{"s": "null", "n": name("é😀"), "b": flag(true)}},
		{doc: `{"s": "\"\\\/\b\f\n\r\t\u0000", "n": "\uD83D\ude00\u00e9\ufffd"}`, want: jsonRow{"s": "\"\\/\b\f\n\r\t\x00", "n": name("😀é\ufffd")}},
		{doc: `{"s": "\\ud800"}`, want: jsonRow{"s": `\ud800`}},
		{doc: `{"qb": "true", "qs": "\"a\""}`, want: jsonRow{"qb": true, "qs": "a"}},
		{doc: "{\"unread\": \"\xff\\ud800\"}"},
		{doc: "{\"s\": \"id\xff\"}", err: `"\"id\xff\"" is not valid UTF-8`},
		{doc: "{\"s\": \"\xed\xa0\x80\"}", err: "not valid UTF-8"},
		{doc: `{"s": "\ud800"}`, err: "surrogate"},
		{doc: `{"s": "\ud800\u0041"}`, err: "surrogate"},
		{doc: `{"s": "\ude00\ud83d"}`, err: "surrogate"},
		{doc: `{"qs": "\"\\ud800\""}`, err: "surrogate"},
		{doc: `{"qs": "\\q"}`, err: "does not fit"},
		{doc: `{"qs": "null"}`, err: "a null in quotes"},
		{doc: `{"s": 1}`, err: "`1` is not a string"},
		{doc: `{"b": "true"}`, err: "not true or false"},
		{doc: `{"b": 0}`, err: "not true or false"},
	})
}

// jsonKeeper holds on to the bytes that it is given.
type jsonKeeper struct{ Raw []byte }

func (k *jsonKeeper) UnmarshalJSON(raw []byte) error {
	k.Raw = raw
	return nil
}

type jsonLevel int

var errJSONLevel = errors.New("no such level")

func (l *jsonLevel) UnmarshalText(text []byte) error {
	if *l = jsonLevel(slices.Index([]string{"low", "high"}, string(text))); *l < 0 {
		return errJSONLevel
	}
	return nil
}

func TestJSONOtherTypes(t *testing.T) {
	type point struct{ X, Y int }
	type record struct {
		At     time.Time
		Level  jsonLevel
		Tags   []string
		Counts map[string]int
		Point  point
		Blob   []byte
		Number json.Number
		Any    any
	}
	w := newJSONWorker[record](t)
	w.check([]jsonCase{
		{
			doc: `{"at": "2026-01-02T03:04:05Z", "level": "high", "tags": ["a"], "blob": "AP8=", "number": 1.50, "any": [true]}`,
			want: jsonRow{
				"at": time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), "level": jsonLevel(1), "tags": []string{"a"},
				"blob": []byte{0, 255}, "number": json.Number("1.50"), "any": []any{true},
			},
		},
		{doc: `{"counts": {"a": 1}, "point": {"x": 1}}`, want: jsonRow{"counts": map[string]int{"a": 1}, "point": point{X: 1}}},
		{doc: `{"counts": {"b": 2}, "point": {"y": 2}}`, want: jsonRow{"counts": map[string]int{"b": 2}, "point": point{Y: 2}}},
		{doc: `{"at": "` + strings.Repeat("x", 5000) + `"}`, err: `field "at" (time.Time), at byte 7`},
		{doc: `{"tags": 1}`, err: "cannot unmarshal number"},
		{doc: `{"tags": ["\ud800"]}`, err: "surrogate"},
		{doc: "{\"counts\": {\"\xff\": 1}}", err: "not valid UTF-8"},
	})
	if err := w.run([]byte(`{"level": "?"}`)); !errors.Is(err, errJSONLevel) {
		t.Errorf("got %v, want the Unmarshaler's own error in the chain", err)
	}
}

func TestJSONDocuments(t *testing.T) {
	type record struct{ N int }
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	newJSONWorker[record](t).check([]jsonCase{
		{doc: "\ufeff {\r\n\t\"n\" : 1 }\r\n", want: jsonRow{"n": 1}},
		{doc: nested(10_000)},
		{doc: nested(10_001), err: "nests more than 10000 deep at byte 10004"},
		{doc: strings.Repeat(`{"a":`, 1<<20), err: "nests more than 10000 deep"},
		{doc: ``, err: `field "value": it is empty`},
		{doc: " \n", err: "it is empty, where a JSON object should be: to pass over blank lines, put an ops.Filter"},
		{doc: `null`, err: "object should start at byte 0, not `null`"},
		{doc: ` [{"n": 1}]`, err: "object should start at byte 1"},
		{doc: `{"n": 1}{"n": 2}`, err: "more follows the JSON object at byte 8"},
		{doc: `{"n": 1`, err: "ends too soon at byte 7, after `{\"n\": 1`"},
		{doc: `{"n": 1,}`, err: "invalid JSON at byte 8: `}`"},
		{doc: `{"n": 1, "unread": [tru]}`, err: "invalid JSON at byte 20: `tru]}`"},
		{doc: `{"n": 01}`, err: "invalid JSON at byte 7"},
		{doc: `{"a": "\x"}`, err: "invalid JSON at byte 7"},
		{doc: "{\"a\": \"\n" + strings.Repeat("x", 5000) + `"}`, err: "invalid JSON at byte 7"},
	})
	newJSONWorker[record](t, "n").check([]jsonCase{
		{doc: `{"n": "not converted"}`},
		{doc: `{"n": 1.}`, err: "invalid JSON"},
	})
}

func TestJSONBlamesTheBadRow(t *testing.T) {
	w := newJSONWorker[struct{ N int }](t)
	if err := w.run([]byte(`{}`), []byte(`{"n": 1}`), []byte(`{"n": 1.5}`), []byte(`{}`)); err == nil || w.call.Row != 2 {
		t.Errorf("got row %d and %v, want an error in row 2", w.call.Row, err)
	}
}

func TestJSONMistakes(t *testing.T) {
	for want, f := range map[string]ops.Function{
		"not a struct": ops.JSON[map[string]int](jsonValue),
		"JSON cannot fill": ops.JSON[struct {
			C chan int
		}](jsonValue),
		`has the path "a..b"`: ops.JSON[struct {
			N int `path:"a..b"`
		}](jsonValue),
		`as in "items.0.price"`: ops.JSON[struct {
			N int `path:"a[0]"`
		}](jsonValue),
		"so no key": ops.JSON[struct {
			N int `json:"-" trident:"n"`
		}](jsonValue),
	} {
		if f.Err == nil || !strings.Contains(f.Err.Error(), want) {
			t.Errorf("got %v, want an error with %q", f.Err, want)
		}
	}
}

func TestJSONBorrowsOnlyForStrings(t *testing.T) {
	w := newJSONWorker[struct {
		Plain, Escaped string
		Kept           jsonKeeper
	}](t)
	docs := make([][]byte, 300) // Enough for the scratch buffer to move in the middle of the call.
	for i := range docs {
		docs[i] = fmt.Appendf(nil, `{"plain": "é", "escaped": "\t%d", "kept": [%d]}`, i, i)
	}
	if err := w.run(docs...); err != nil {
		t.Fatal(err)
	}
	for i, doc := range docs {
		if plain := tuple.Values[string](w.call.Out[0])[i]; unsafe.StringData(plain) != &doc[len(`{"plain": "`)] {
			t.Fatalf("row %d: a string without escapes was copied", i)
		}
		clear(doc)
		want := jsonRow{"plain": "\x00\x00", "escaped": fmt.Sprint("\t", i), "kept": jsonKeeper{fmt.Appendf(nil, "[%d]", i)}}
		if diff := cmp.Diff(want, w.row(i)); diff != "" {
			t.Fatalf("row %d, after its input was overwritten (-want +got):\n%s", i, diff)
		}
	}
}

func TestJSONDoesNotAllocate(t *testing.T) {
	w := newJSONWorker[struct {
		S, Absent string
		I         int64
		F         float64
		B         bool
		D         int    `default:"1"`
		City      string `path:"a.0.city"`
	}](t)
	docs := slices.Repeat([][]byte{
		[]byte(`{"s": "plain", "i": 12, "f": 1.25, "b": true, "a": [{"city": "Tromsø"}]}`),
		[]byte(`{"B": false, "\u0073": "a\n\ud83d\ude00", "f": "0.1234567890123456789012345678901234567890", "i": "1e3", "x": {}}`),
	}, 100)
	allocs := testing.AllocsPerRun(10, func() {
		if err := w.run(docs...); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("a call allocates %v times, want 0", allocs)
	}
}
