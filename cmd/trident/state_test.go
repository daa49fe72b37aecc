package main

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

func TestGetAndScan(t *testing.T) {
	w := fakeWorld(t).counted("the", "cow", "the", "a:b", "", "-", "\x1b[2J", "\xff", "é\u202e")
	expect.Equal(t, "get", "WORD  VALUE\nthe   2\nmoon  -\na\\:b  1\n", w.ok("state", "get", "counts", "the", "moon", `a\:b`))
	expect.Equal(t, "get as JSON", `{"key":"moon","value":null}
{"key":"\ufffd","key_base64":"/w==","value":1}
{"key":"é\u202e","value":1}
`, w.ok("state", "get", "--json", "counts", "moon", "\xff", "é\u202e"))
	expect.Equal(t, "scan", `WORD       VALUE
""         1
"\x1b[2J"  1
"-"        1
a\:b       1
cow        1
the        2
"é\u202e"  1
"\xff"     1
`, w.ok("state", "scan", "counts"))
	expect.Equal(t, "scan with a prefix", `{"key":"the","value":2}`+"\n", w.ok("state", "scan", "counts", "--prefix=t", "--json"))
	expect.Equal(t, "the lines of a scan with a limit", 3, strings.Count(w.ok("state", "scan", "counts", "--limit", "3", "--json"), "\n"))
}

func TestScanOfManyPages(t *testing.T) {
	words := make([]string, ledger.MaxKeys+1)
	for i := range words {
		words[i] = fmt.Sprint(i)
	}
	got := fakeWorld(t).counted(words...).ok("state", "scan", "counts")
	expect.Equal(t, "the lines", len(words)+1, strings.Count(got, "\n"))
}

func TestDamagedKeysAreFoundAndMended(t *testing.T) {
	w := fakeWorld(t).counted("a", "b", "c", "d")
	must(t, w.rdb.MSet(t.Context(), "counts:a", "7", "counts:b", "[1,x,null]", "counts:c", "[9,1,1]").Err())
	got := w.fails(1, "3 keys could not be read", "state", "scan", "counts")
	contains(t, got.err, `"counts:a"`, `"counts:b"`, `"counts:c"`)
	expect.Equal(t, "the sound keys", "WORD  VALUE\nd     1\n", got.out)
	contains(t, w.ok("state", "set", "counts", "a", "8", "--yes", "--json"), `"before":null,"damaged":"7","after":8`)
	contains(t, w.ok("state", "set", "counts", "b", "9", "--yes", "--json"), `"damaged":"x"`)
	w.ok("state", "delete", "counts", "c", "--yes")
	expect.Equal(t, "the counts", "a=8 b=9 d=1", w.counts())
}

func TestChangesSayWhatTheyDoAndAskFirst(t *testing.T) {
	for _, test := range []struct{ line, says, agree, after string }{
		{"state set counts a 5", "WORD  NOW  AFTER\na     2    5\n", "y\n", "a=5 b=1"},
		{"state delete counts a", "WORD  NOW  AFTER\na     2    -\n", "yes", "b=1"},
		{"reset wordcount", "STATE   KEYS\ncounts  2\n", "wordcount\r\n", "not found"},
	} {
		w := fakeWorld(t).counted("a", "b", "a")
		args := strings.Fields(test.line)
		for _, reply := range []string{"", "\n", "n\n", "yesterday\n"} {
			got := w.runWith(strings.NewReader(reply), args...)
			contains(t, got.err, "job wordcount", test.says, "nothing was changed")
			expect.Equal(t, test.line+" with no consent", "1 a=2 b=1", fmt.Sprint(got.status, " ", got.out, w.counts()))
		}
		expect.Equal(t, "the status of "+test.line, 0, w.runWith(strings.NewReader(test.agree), args...).status)
		if got := w.counts(); got != test.after && !strings.Contains(got, ": "+test.after) {
			t.Errorf("after %s: got %q, want %q", test.line, got, test.after)
		}
	}
	w := fakeWorld(t).counted("a")
	expect.Equal(t, "the status of a reset that gets a y", 1, w.runWith(strings.NewReader("y\n"), "reset", "wordcount").status)
	contains(t, w.ok("state", "delete", "counts", "b"), "has no value")
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func TestConsentCoversOnlyTheValueThatWasShown(t *testing.T) {
	w := fakeWorld(t).counted("a")
	got := w.runWith(readFunc(func(p []byte) (int, error) {
		top, _ := w.wordcount(spouts.Fixed(word, []string{"a"}, []string{"a"}))
		w.finish(top)
		return copy(p, "y\n"), io.EOF
	}), "state", "set", "counts", "a", "5")
	contains(t, got.err, "has changed it meanwhile", "--yes")
	expect.Equal(t, "the status and the counts", "1 a=2", fmt.Sprint(got.status, " ", w.counts()))
}

func TestEverySortOfState(t *testing.T) {
	type call struct {
		ID   string
		Line int
		At   time.Time
	}
	w, far := fakeWorld(t), fakeWorld(t)
	const raw, id trident.Field[string] = "raw", "id"
	const line trident.Field[int] = "line"
	top := trident.NewTopology("calls")
	calls := top.NewStream("in", spouts.Fixed(raw, []string{`{"id":"w","line":7,"at":"1970-01-01T00:01:29Z"}`, `{"id":"x","line":7,"at":"1970-01-01T00:01:30Z"}`})).
		Each(ops.JSON[call](raw)).EventTime("at", 10*time.Second).DropLate().Dedupe(redisstate.Opaque(w.rdb, "seen"), time.Hour, id)
	calls.GroupBy(line).Window(ops.Tumbling(time.Minute)).PersistAggregate(redisstate.Opaque(w.rdb, "minutes"), ops.Count(count))
	calls.GroupBy(line).PersistAggregate(redisstate.Opaque(w.rdb, "lines", states.WithHash("hash")), ops.Count(count))
	calls.PersistAggregate(redisstate.Opaque(far.rdb, "total"), ops.Count(count))
	w.finish(top)

	contains(t, w.ok("status"), "1970-01-01T00:01:20Z", `{"batches":1}`, "for tumbling 1m0s", "total          not found", "give --redis once for each")
	w.fails(1, `state "total" is in none of the stores`, "reset", "calls", "--yes")
	w.env["TRIDENT_REDIS"] += " " + far.env["TRIDENT_REDIS"] + " " + w.env["TRIDENT_REDIS"]

	w.ok("state", "set", "total", "5", "--yes")
	w.ok("state", "set", "lines", "8", "6", "--yes")
	w.ok("state", "set", "minutes", "7:60000", "7", "--yes")
	contains(t, w.ok("state", "get", "total"), "GLOBAL  5\n")
	expect.Equal(t, "the hash", "[1,6,6]", w.rdb.HGet(t.Context(), "hash", "8").Val())
	expect.Equal(t, "the windows", `{"key":"7:60000","value":7}`+"\n", w.ok("state", "scan", "minutes", "--json"))

	w.fails(2, "give no key", "state", "get", "total", "x")
	w.fails(2, `line is "07", which is no integer`, "state", "set", "lines", "07", "1", "--yes")
	w.fails(1, "none can be made or deleted", "state", "set", "minutes", "7:0", "1", "--yes")
	w.fails(1, "none can be made or deleted", "state", "delete", "minutes", "7:60000", "--yes")
	w.fails(1, "is for dedupe", "state", "delete", "seen", "x", "--yes")
	w.fails(1, "the job's own index", "state", "scan", "minutes.index")

	must(t, w.rdb.Set(t.Context(), "linesman:1", "kept", 0).Err())
	w.ok("reset", "calls", "--yes")
	expect.Equal(t, "the keys that are left", []string{"_trident:log:calls:0", "_trident:reset:calls", "linesman:1", "_trident:reset:calls"},
		append(w.rdb.Keys(t.Context(), "*").Val(), far.rdb.Keys(t.Context(), "*").Val()...))
}

func TestValuesAreCheckedAgainstTheStatesRecord(t *testing.T) {
	type bill struct {
		Cents int64 `json:"in cents"`
		Rate  float64
		Paid  bool
		At    time.Time
		Tags  map[string][]string
		Parts []*bill
	}
	codec, err := new(states.Memory).Opaque("bills").Codec(reflect.TypeFor[bill]())
	must(t, err)
	shape := ledger.Shape{Value: codec.Format(), Members: codec.Members()}
	for text, says := range map[string]string{
		`{}`: "",
		`{"in cents": -1, "RATE": 1e3, "Paid": true, "At": "2026-01-01T00:00:00Z", "Tags": {"a.b": ["x"]}, "Parts": [null, {"Rate": 1}]}`: "",

		`{"in cents":9223372036854775808}`: "no integer of 64 bits",
		`{"in cents":"1"}`:                 `member "in cents" is "1"`,
		`{"rate":1e999}`:                   "no number",
		`{"paid":1}`:                       "no boolean",
		`{"tags":{"a":[1]}}`:               `"tags.*.*" is 1, which is no string`,
		`{"parts":{}}`:                     "no array",
		`{"cents":1}`:                      `no member "cents"`,
		`[]`:                               "no object",
		`{} {}`:                            "no JSON",
		``:                                 "no JSON",
		"{\"tags\":{\"\xff\":[]}}":         "not UTF-8",
	} {
		if _, err := parseValue(shape, text); (err == nil) != (says == "") || !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%s: got %v, want %q", text, err, says)
		}
	}
}
