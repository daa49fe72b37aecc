package states_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

func tryCodec[V any](options ...states.Option) (*states.Codec, error) {
	return states.NewMap(new(states.Memory), states.Opaque, "totals", options...).Codec(reflect.TypeFor[V]())
}

func codecOf[V any](t *testing.T, options ...states.Option) *states.Codec {
	t.Helper()
	codec, err := tryCodec[V](options...)
	must(t, err)
	return codec
}

// encode and decode work on a column's second row, since a codec that ignores the row would do well on the first.
func encode[V any](t *testing.T, value V, options ...states.Option) (string, error) {
	t.Helper()
	column := tuple.NewColumn(reflect.TypeFor[V]())
	tuple.SetValues(column, append(make([]V, 1), value))
	data, err := codecOf[V](t, options...).Encode([]byte("kept"), column, 1)
	if err != nil {
		return "", err
	}
	if string(data[:4]) != "kept" {
		t.Errorf("Encode did not append: %q", data)
	}
	return string(data[4:]), nil
}

func decode[V any](t *testing.T, data string, options ...states.Option) (V, error) {
	t.Helper()
	column := tuple.NewColumn(reflect.TypeFor[V]())
	column.AppendZeros(2)
	err := codecOf[V](t, options...).Decode([]byte(data), column, 1)
	return tuple.Values[V](column)[1], err
}

func wantStored[V any](t *testing.T, value V, format, stored string, options ...states.Option) {
	t.Helper()
	if got, err := encode(t, value, options...); got != stored || err != nil {
		t.Errorf("%#v is stored as %s, %v; want %s", value, got, err, stored)
	}
	if got, err := decode[V](t, stored, options...); !reflect.DeepEqual(got, value) || err != nil {
		t.Errorf("%s comes back as %#v, %v; want %#v", stored, got, err, value)
	}
	if got := codecOf[V](t, options...).Format(); got != format {
		t.Errorf("the format of a %T is %q, want %q", value, got, format)
	}
}

// blob is a type that JSON cannot store.
type blob struct{ bytes string }

func marshalBlob(b blob) ([]byte, error)      { return []byte(b.bytes), nil }
func unmarshalBlob(data []byte) (blob, error) { return blob{string(data)}, nil }

func TestCustomCodecStoresAnyBytes(t *testing.T) {
	option := states.WithCodec(marshalBlob, unmarshalBlob)
	wantStored(t, blob{"\xff\x00\",]"}, "custom", `"/wAiLF0="`, option)
	wantStored(t, blob{"null"}, "custom", `"bnVsbA=="`, option)
	wantStored(t, blob{}, "custom", `""`, option)
}

func TestCustomCodecErrors(t *testing.T) {
	cause := errors.New("too large")
	failing := states.WithCodec(func(blob) ([]byte, error) { return nil, cause }, func([]byte) (blob, error) { return blob{}, cause })
	if _, err := encode(t, blob{}, failing); !errors.Is(err, cause) {
		t.Errorf("Encode returned %v", err)
	}
	if _, err := decode[blob](t, `""`, failing); !errors.Is(err, cause) {
		t.Errorf("Decode returned %v", err)
	}
	for _, stored := range []string{"5", `"not base64!"`, "{}"} {
		_, err := decode[blob](t, stored, states.WithCodec(marshalBlob, unmarshalBlob))
		wantError(t, err, "is no states_test.blob")
	}

	_, err := tryCodec[int64](failing)
	wantError(t, err, `"totals"`, "is for states_test.blob", "are int64")
	for _, option := range []states.Option{states.WithCodec(nil, unmarshalBlob), states.WithCodec(marshalBlob, nil)} {
		_, err = tryCodec[blob](option)
		wantError(t, err, `"totals"`, "nil function")
	}
}

func TestNoValueDecodesAsNull(t *testing.T) {
	codec, column := codecOf[int64](t), tuple.NewColumn(reflect.TypeFor[int64]())
	column.AppendZeros(2)
	must(t, errors.Join(codec.Decode([]byte("0"), column, 0), codec.Decode(nil, column, 1)))
	if column.IsNull(0) || !column.IsNull(1) {
		t.Errorf("0 is null: %v; no value is null: %v", column.IsNull(0), column.IsNull(1))
	}
}
