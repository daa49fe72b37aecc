package ops_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
)

type jsonSample struct {
	S    string  `json:"s"`
	Text string  `json:"a_rather_long_key_name"`
	I    int64   `json:"i"`
	F    float64 `json:"f"`
	B    bool    `json:"b"`
	List []any   `json:"list"`
	Deep string  `path:"o.s"`
}

// jsonOracle decodes a jsonSample with encoding/json alone. It is unsure where docs/json.md sets a rule of its own.
func jsonOracle(doc []byte) (row jsonRow, ok, sure bool) {
	doc = bytes.TrimPrefix(doc, []byte("\ufeff"))
	var raw struct {
		S, I, F, B, List, O json.RawMessage
		Text                json.RawMessage `json:"a_rather_long_key_name"`
	}
	if json.Unmarshal(doc, &raw) != nil || bytes.TrimSpace(doc)[0] != '{' {
		return nil, false, true
	}
	var inner struct{ S json.RawMessage }
	_ = json.Unmarshal(raw.O, &inner) // A path through anything but an object is absent.

	row, ok, sure = jsonRow{}, true, true
	jsonOracleField[string](row, "s", raw.S, &ok)
	jsonOracleField[string](row, "a_rather_long_key_name", raw.Text, &ok)
	jsonOracleField[string](row, "deep", inner.S, &ok)
	jsonOracleField[bool](row, "b", raw.B, &ok)
	jsonOracleField[[]any](row, "list", raw.List, &ok)
	jsonOracleField[int64](row, "i", raw.I, &sure) // It refuses 1.0 and "1".
	jsonOracleField[float64](row, "f", raw.F, &sure)
	text, _ := json.Marshal(row)
	return row, ok, !ok || sure && !bytes.Contains(text, []byte("\ufffd"))
}

func jsonOracleField[T any](row jsonRow, name string, raw json.RawMessage, ok *bool) {
	var value *T
	if raw != nil && json.Unmarshal(raw, &value) != nil {
		*ok = false
	} else if value != nil {
		row[name] = *value
	}
}

// agree compares with the oracle, and reports whether both took doc.
func (w *jsonWorker) agree(doc []byte) bool {
	w.tb.Helper()
	want, ok, sure := jsonOracle(doc)
	err := w.run(slices.Clip(doc))
	if err != nil && !errors.Is(err, ops.ErrBadRecord) || sure && ok != (err == nil) {
		w.tb.Fatalf("%q: got %v, but encoding/json says valid = %t", doc, err, ok)
	}
	if !sure || !ok {
		return false
	}
	if diff := cmp.Diff(want, w.row(0)); diff != "" {
		w.tb.Fatalf("%q (-encoding/json +got):\n%s", doc, diff)
	}
	return true
}

func jsonRandomObject(rng *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	var pairs []string
	for range rng.IntN(6) {
		key := pick("s", "s", "S", `\u017f`, "a_rather_long_key_name", "i", "f", "b", "list", "o", "O", "unknown", "")
		kind := key
		if rng.IntN(10) == 0 {
			kind = pick("s", "i", "b", "o", "null")
		}
		var value string
		switch {
		case kind == "null":
			value = kind
		case kind == "i":
			value = pick("0", "-1", "42", "9007199254740993", "-9223372036854775808")
		case kind == "f":
			value = pick("0.1", "-2E+3", "1e-400", "123456789012345678901234567890")
		case kind == "b":
			value = pick("true", "false")
		case kind == "list" && depth > 0:
			value = pick("[]", "[ 1 , null ]", "[[],"+jsonRandomObject(rng, depth-1)+"]")
		case strings.EqualFold(kind, "o") && depth > 0:
			value = jsonRandomObject(rng, depth-1)
		default:
			for range rng.IntN(5) {
				value += pick("a", "plain", " !#[]", "seventeen letters", "é", "\x7f", `\"`, `\\`, `\n`, `\u00e9`, `\ud83d\ude00`)
			}
			value = `"` + value + `"`
		}
		pairs = append(pairs, `"`+key+`"`+pick(":", ": ", " :\n")+value)
	}
	return pick("{", "{ ") + strings.Join(pairs, pick(",", ", ", "\t,")) + pick("}", "\r\n}")
}

// Each document is followed by damaged copies, which meet a scanner that expects its keys.
func TestJSONAgreesWithEncodingJSON(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(3, 4)), newJSONWorker[jsonSample](t)
	const rounds, damage = 1500, "\"\\{}[]:, 0-.eu\x00\x1f\xff"
	taken := 0
	for range rounds {
		doc := []byte(jsonRandomObject(rng, 2))
		if w.agree(doc) {
			taken++
		}
		for range 3 {
			at, b := rng.IntN(len(doc)), []byte{damage[rng.IntN(len(damage))]}
			for _, damaged := range [][]byte{
				doc[:at], slices.Concat(doc[:at], doc[at+1:]), slices.Concat(doc[:at], b, doc[at:]), slices.Concat(doc[:at], b, doc[at+1:]),
			} {
				w.agree(doc)
				w.agree(damaged)
			}
		}
	}
	if taken < rounds/2 {
		t.Errorf("only %d of %d documents had their values compared", taken, rounds)
	}
}

func FuzzJSON(f *testing.F) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 20 {
		doc := []byte(jsonRandomObject(rng, 2))
		f.Add(doc, doc)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		w := newJSONWorker[jsonSample](t)
		w.agree(first)
		w.agree(second)
	})
}
