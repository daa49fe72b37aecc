package states_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

var must = expect.NoError

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error that says %q", err, part)
		}
	}
}

// addTo applies a batch's share of a count to what is stored under one key. "" stands for an absent key.
func addTo(t *testing.T, kind states.Kind, stored string, txid, share int64) string {
	t.Helper()
	var data []byte
	if stored != "" {
		data = []byte(stored)
	}
	entry, err := kind.ParseEntry(data)
	must(t, err)
	base, done, err := kind.Base(entry, txid)
	if must(t, err); done {
		return stored
	}
	codec, counts := codecOf[int64](t), tuple.NewColumn(reflect.TypeFor[int64]())
	counts.AppendZeros(2)
	must(t, codec.Decode(base, counts, 0))
	tuple.Values[int64](counts)[1] = tuple.Values[int64](counts)[0] + share
	value, err := codec.Encode(nil, counts, 1)
	must(t, err)
	return string(kind.AppendEntry(nil, states.Entry{TxID: txid, Value: value, Previous: base}))
}

func TestStormsKnownAnswers(t *testing.T) {
	for _, test := range []struct {
		name        string
		kind        states.Kind
		stored      string
		txid, share int64
		want        string
	}{
		{"man takes txid 3", states.Transactional, "[1,3]", 3, 2, "[3,5]"},
		{"dog has had txid 3", states.Transactional, "[3,4]", 3, 1, "[3,4]"},
		{"the next txid", states.Opaque, "[2,4,1]", 3, 2, "[3,6,4]"},
		{"the same txid", states.Opaque, "[2,4,1]", 2, 2, "[2,3,1]"},
		{"a new key", states.Opaque, "", 1, 2, "[1,2,null]"},
		{"a new key again", states.Opaque, "[1,2,null]", 1, 5, "[1,5,null]"},
		{"a batch applied again", states.NonTransactional, "5", 1, 5, "10"},
		{"past 2^53", states.Opaque, "[9007199254740993,9007199254740993,1]", 1<<53 + 3, 2, "[9007199254740995,9007199254740995,9007199254740993]"},
	} {
		if got := addTo(t, test.kind, test.stored, test.txid, test.share); got != test.want {
			t.Errorf("%v, %s: got %s, want %s", test.kind, test.name, got, test.want)
		}
	}
}

// The values are those that Storm 2.8.8 left in Redis after the same two batches.
func TestValuesMatchStorms(t *testing.T) {
	const global = "$REDIS-MAP-STATE-GLOBAL"
	for kind, want := range map[states.Kind]map[string]string{
		states.Opaque:           {"cat": "[2,2,1]", "dog": "[1,1,null]", "sat": "[2,1,null]", "the": "[2,3,2]", global: "[2,7,4]"},
		states.Transactional:    {"cat": "[2,2]", "dog": "[1,1]", "sat": "[2,1]", "the": "[2,3]", global: "[2,7]"},
		states.NonTransactional: {"cat": "2", "dog": "1", "sat": "1", "the": "3", global: "7"},
	} {
		got := map[string]string{}
		for i, batch := range []string{"the cat the dog", "the cat sat"} {
			shares := map[string]int64{}
			for word := range strings.FieldsSeq(batch) {
				shares[word]++
				shares[global]++
			}
			for word, share := range shares {
				got[word] = addTo(t, kind, got[word], int64(i+1), share)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%v (-want +got):\n%s", kind, diff)
		}
	}
}

func TestBaseRefusesALaterTxid(t *testing.T) {
	for _, kind := range []states.Kind{states.Transactional, states.Opaque} {
		_, _, err := kind.Base(states.Entry{TxID: 8, Value: []byte("1")}, 7)
		wantError(t, err, "txid 8", "current one, 7")
	}
}

func TestParseEntry(t *testing.T) {
	type entry = states.Entry
	for _, test := range []struct {
		kind   states.Kind
		stored []byte
		want   entry
	}{
		{states.NonTransactional, nil, entry{}},
		{states.Transactional, nil, entry{}},
		{states.Opaque, nil, entry{}},
		{states.NonTransactional, []byte(" 5\n"), entry{Value: []byte("5")}},
		{states.NonTransactional, []byte("null"), entry{}},
		{states.NonTransactional, []byte("[1,2]"), entry{Value: []byte("[1,2]")}},
		{states.Transactional, []byte("[1,2,3,4]"), entry{TxID: 1, Value: []byte("2")}},
		{states.Opaque, []byte(`[1,2,3,{"more":[]},5]`), entry{1, []byte("2"), []byte("3")}},
		{states.Opaque, []byte(" [ 1 ,\n2 , null ] "), entry{TxID: 1, Value: []byte("2")}},
		{states.Opaque, []byte(`[0,null,"null"]`), entry{Previous: []byte(`"null"`)}},
		{states.Opaque, []byte(`[1,"a,]\"","\\"]`), entry{1, []byte(`"a,]\""`), []byte(`"\\"`)}},
		{states.Transactional, []byte("[9223372036854775807,0]"), entry{TxID: 1<<63 - 1, Value: []byte("0")}},
	} {
		got, err := test.kind.ParseEntry(test.stored)
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
			t.Errorf("%v %q: %v (-want +got):\n%s", test.kind, test.stored, err, diff)
		}
	}
}

func TestParseEntryRefusesOtherShapes(t *testing.T) {
	neither := []string{
		"", " ", "5", "null", "[]", "[1]", `{"a":1}`, "[1,2,3", "[1,2,3]]", "[1,2,3]x", "[1,,3]", "[1,2,3,]", `[1,"2,3]`, "[1,[2,3]",
		"[-1,2,3]", "[1.5,2,3]", `["1",2,3]`, "[null,2,3]", "[9223372036854775808,2,3]",
	}
	for _, test := range []struct {
		kind   states.Kind
		want   string
		stored []string
	}{
		{states.NonTransactional, "non-transactional stores a bare value", []string{"", " \n"}},
		{states.Transactional, "transactional stores [txid,value]", neither},
		{states.Opaque, "opaque stores [txid,value,previous]", append([]string{"[1,2]"}, neither...)},
	} {
		for _, stored := range test.stored {
			if _, err := test.kind.ParseEntry([]byte(stored)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("%q gave %v, want an error that says %q", stored, err, test.want)
			}
		}
	}
	if _, err := states.Opaque.ParseEntry([]byte(strings.Repeat("x", 1<<20))); err == nil || len(err.Error()) > 200 {
		t.Errorf("want a short error for a long value, got %.300v", err)
	}
}

func randomJSON(random *rand.Rand, depth int) any {
	texts := []string{"", ",", "]", "[", "{", "}", `"`, `\`, `\"`, "null", " "}
	text := texts[random.IntN(len(texts))] + texts[random.IntN(len(texts))]
	switch choice := random.IntN(4); {
	case choice == 0:
		return random.Int64()
	case choice == 1 || depth == 0:
		return text
	case choice == 2:
		return []any{randomJSON(random, depth-1), nil, randomJSON(random, depth-1)}
	}
	return map[string]any{text: randomJSON(random, depth-1), "k": []any{}}
}

func TestEntriesAreJSONAndComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		elements := []any{random.Int64(), randomJSON(random, 3), randomJSON(random, 3)}
		marshal := func(value any) []byte {
			data, err := json.Marshal(value)
			must(t, err)
			return data
		}
		want := states.Entry{TxID: elements[0].(int64), Value: marshal(elements[1]), Previous: marshal(elements[2])}
		if got := states.Opaque.AppendEntry([]byte("kept"), want); string(got) != "kept"+string(marshal(elements)) {
			t.Fatalf("wrote %s, want %s after what was there", got, marshal(elements))
		}
		got, err := states.Opaque.ParseEntry(marshal(elements))
		if !reflect.DeepEqual(want, got) || err != nil {
			t.Fatalf("%s: %v (-want +got):\n%s", marshal(elements), err, cmp.Diff(want, got))
		}
	}
}

func TestCountsCostNoAllocation(t *testing.T) {
	codec, counts := codecOf[int64](t), tuple.NewColumn(reflect.TypeFor[int64]())
	counts.AppendZeros(1)
	stored, value, out := []byte("[1234,56789,56700]"), make([]byte, 0, 64), make([]byte, 0, 64)
	allocations := testing.AllocsPerRun(100, func() {
		entry, _ := states.Opaque.ParseEntry(stored)
		_ = codec.Decode(entry.Value, counts, 0)
		value, _ = codec.Encode(value[:0], counts, 0)
		out = states.Opaque.AppendEntry(out[:0], states.Entry{TxID: 1235, Value: value, Previous: entry.Value})
	})
	if string(out) != "[1235,56789,56789]" || allocations > 0 {
		t.Errorf("got %s in %v allocations", out, allocations)
	}
}

func TestKindString(t *testing.T) {
	for kind, want := range map[states.Kind]string{
		states.NonTransactional: "non-transactional", states.Transactional: "transactional", states.Opaque: "opaque",
		-1: "Kind(-1)", 3: "Kind(3)",
	} {
		if got := kind.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
