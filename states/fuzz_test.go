package states_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// An entry that is JSON is read as encoding/json reads it, and any entry is written back as one that reads the same.
func FuzzParseEntry(f *testing.F) {
	for _, seed := range []string{
		"", "5", "[2,3]", "[2,3,2]", " [ 1 , null , null , 4 ] ", `[1,"a\",]",{"b":[1,2]}]`, "[-1,1,1]", "[1.0,1,1]", "[1,[},2]", `[1,"\`, "[1,2,3]]", "[+1,2,3]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		var elements []json.RawMessage
		isArray := json.Unmarshal(stored, &elements) == nil
		for kind, size := range map[states.Kind]int{states.NonTransactional: 0, states.Transactional: 2, states.Opaque: 3} {
			entry, err := kind.ParseEntry(stored)
			if isArray && size > 0 {
				want, ok := entryOf(elements, size)
				if diff := cmp.Diff(want, entry); diff != "" || ok != (err == nil) {
					t.Fatalf("%v: %q gave the error %v (-want +got):\n%s", kind, stored, err, diff)
				}
			}
			if err != nil {
				continue
			}
			again, err := kind.ParseEntry(kind.AppendEntry(nil, entry))
			if diff := cmp.Diff(entry, again); diff != "" || err != nil {
				t.Fatalf("%v: %q came back with the error %v (-want +got):\n%s", kind, stored, err, diff)
			}
		}
	})
}

func entryOf(elements []json.RawMessage, size int) (_ states.Entry, ok bool) {
	if len(elements) < size {
		return states.Entry{}, false
	}
	txid, err := strconv.ParseInt(string(elements[0]), 10, 64)
	if err != nil || txid < 0 {
		return states.Entry{}, false
	}
	var values [2][]byte
	for i, element := range elements[1:size] {
		if string(element) != "null" {
			values[i] = element
		}
	}
	return states.Entry{TxID: txid, Value: values[0], Previous: values[1]}, true
}

// What a codec accepts is JSON, and once it has been written it no longer changes.
func FuzzCodecs(f *testing.F) {
	type bill struct {
		Cents int64
		Rate  *float64
		Tags  map[string][]string
	}
	for _, seed := range []string{
		"0", "-9223372036854775808", "9223372036854775808", "1e3", "+1", "01", "-0", `"YQ=="`, `"\ud800"`, "\"\xff\"", `{"cents":1,"Rate":1e308,"Tags":{"":[null]}}`,
	} {
		f.Add([]byte(seed))
	}
	same := func(data []byte) ([]byte, error) { return data, nil }
	f.Fuzz(func(t *testing.T, data []byte) {
		if data == nil {
			return
		}
		for typ, codec := range map[reflect.Type]*states.Codec{
			reflect.TypeFor[int64](): codecOf[int64](t), reflect.TypeFor[uint8](): codecOf[uint8](t), reflect.TypeFor[float64](): codecOf[float64](t),
			reflect.TypeFor[string](): codecOf[string](t), reflect.TypeFor[bill](): codecOf[bill](t),
			reflect.TypeFor[[]byte](): codecOf[[]byte](t, states.WithCodec(same, same)),
		} {
			values := tuple.NewColumn(typ)
			if values.AppendZeros(2); codec.Decode(data, values, 0) != nil {
				continue
			}
			first, err := codec.Encode(nil, values, 0)
			must(t, err)
			must(t, codec.Decode(first, values, 1))
			second, err := codec.Encode(nil, values, 1)
			if err != nil || !json.Valid(data) || !bytes.Equal(first, second) {
				t.Errorf("%v: %q was accepted, and written as %q, and then as %q with the error %v", typ, data, first, second, err)
			}
		}
	})
}
