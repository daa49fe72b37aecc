package rowcodec_test

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/internal/rowcodec"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

type (
	name  string
	octet byte
	point struct{ X, Y int }
)

// forms has a value of each form, and its bytes. Topics outlive a version, so those must not change.
var forms = []struct {
	value any
	data  string
}{
	{"", "\x00"},
	{name("é\xff"), "\x03é\xff"},
	{[]byte{0, 1}, "\x02\x00\x01"},
	{[]octet{7}, "\x01\x07"},
	{int64(math.MinInt64), "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"},
	{time.Duration(64), "\x80\x01"},
	{int8(-2), "\x03"},
	{uint64(math.MaxUint64), "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"},
	{uint8(200), "\xc8\x01"},
	{math.Inf(-1), "\x00\x00\x00\x00\x00\x00\xf0\xff"},
	{float32(1.5), "\x00\x00\x00\x00\x00\x00\xf8\x3f"},
	{true, "\x01"},
	{false, "\x00"},
	{time.Unix(-1, 5).In(time.FixedZone("", 60)), "\x01\x05\x78"},
	{time.Time{}, "\xff\xdb\x8f\xf9\xce\x03\x00\x00"},
	{point{1, 2}, "\x0d\x00\x00\x00" + `{"X":1,"Y":2}`},
}

func codecOf(t testing.TB, nullable bool, values ...any) (*rowcodec.Codec, tuple.Schema) {
	t.Helper()
	var schema tuple.Schema
	for _, value := range values {
		schema = append(schema, tuple.Spec{Name: "f", Type: reflect.TypeOf(value), Nullable: nullable})
	}
	codec, err := rowcodec.New(schema, jsonOf)
	if err != nil {
		t.Fatal(err)
	}
	return codec, schema
}

func jsonOf(field tuple.Spec) (*states.Codec, error) { return states.Map{}.Codec(field.Type) }

func TestForms(t *testing.T) {
	for _, form := range forms {
		for _, flag := range []string{"", "\x01"} {
			codec, schema := codecOf(t, flag != "", form.value)
			in, out := schema.Columns(), schema.Columns()
			in[0].AppendZeros(2)
			in[0].Value(1).Set(reflect.ValueOf(form.value))
			data, err := codec.Append([]byte("kept"), in, 1)
			if want := "kept" + flag + form.data; err != nil || string(data) != want {
				t.Fatalf("%#v is written as %q (%v), want %q", form.value, data, err, want)
			}
			data = data[len("kept"):]
			r := rowcodec.Reader{Rest: data}
			codec.Read(&r, out)
			if diff := cmp.Diff(form.value, out[0].Value(0).Interface(), cmpopts.EquateEmpty()); diff != "" || r.Err() != nil || len(r.Rest) > 0 {
				t.Errorf("%#v is read with %v, and %q left (-want +got):\n%s", form.value, r.Err(), r.Rest, diff)
			}
			if again, _ := codec.Append(nil, out, 0); !bytes.Equal(again, data) {
				t.Errorf("%#v is sent on as %q", form.value, again)
			}
			for n := range data {
				r := rowcodec.Reader{Rest: data[:n]}
				if codec.Read(&r, out); r.Err() == nil {
					t.Errorf("%#v is read from %d of its %d bytes", form.value, n, len(data))
				}
			}
		}
	}
}

func TestNulls(t *testing.T) {
	for _, form := range forms {
		codec, schema := codecOf(t, true, form.value)
		in, out := schema.Columns(), schema.Columns()
		in[0].AppendNulls(1)
		data, err := codec.Append(nil, in, 0)
		r := rowcodec.Reader{Rest: data}
		if codec.Read(&r, out); err != nil || r.Err() != nil || string(data) != "\x00" || !out[0].IsNull(0) {
			t.Errorf("a null %T is written as %q (%v), and read as null: %v (%v)", form.value, data, err, out[0].IsNull(0), r.Err())
		}
		codec, _ = codecOf(t, false, form.value)
		if _, err := codec.Append(nil, in, 0); err == nil || !strings.Contains(err.Error(), `"f" is null`) {
			t.Errorf("a null %T that may not be gives %v", form.value, err)
		}
	}
}

// Copies whose fields differ only in width take each other's rows.
func TestTheFirstMisfitIsReported(t *testing.T) {
	for _, c := range []struct {
		value      any
		data, want string
	}{
		{int8(0), "\x80\x02", "128 does not fit the int8"},
		{uint8(0), "\x80\x02", "256 does not fit the uint8"},
		{float32(0), "\xff\xff\xff\xff\xff\xff\xef\x7f", "does not fit the float32"},
		{point{}, "\x01\x00\x00\x007", "is no rowcodec_test.point"},
	} {
		codec, schema := codecOf(t, false, c.value, "then the end")
		r := rowcodec.Reader{Rest: []byte(c.data)}
		if codec.Read(&r, schema.Columns()); r.Err() == nil || !strings.Contains(r.Err().Error(), c.want) {
			t.Errorf("%q as a %T gives %v, want %q", c.data, c.value, r.Err(), c.want)
		}
	}
}

func TestString(t *testing.T) {
	codec, _ := codecOf(t, true, name(""), []byte{}, 0, uint(0), 0.0, true, time.Time{}, point{})
	if want := "f string?, f bytes?, f integer?, f unsigned?, f number?, f boolean?, f time?, f json object?"; codec.String() != want {
		t.Errorf("got %q, want %q", codec, want)
	}
	if _, err := rowcodec.New(tuple.SchemaOf(tuple.Field[chan int]("pipe")), jsonOf); err == nil || !strings.Contains(err.Error(), `"pipe"`) {
		t.Errorf("a channel gives %v", err)
	}
}

// Any bytes are refused, or are a row that then stays the same however often it is sent on.
func FuzzRead(f *testing.F) {
	var values []any
	var row []byte
	for _, form := range forms {
		values, row = append(values, form.value), append(append(row, 1), form.data...)
	}
	f.Add(row)
	f.Add(make([]byte, len(forms)))
	f.Add([]byte("\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	codec, schema := codecOf(f, true, values...)
	f.Fuzz(func(t *testing.T, data []byte) {
		pass := func(data []byte) ([]byte, error) {
			r, columns := rowcodec.Reader{Rest: data}, schema.Columns()
			if codec.Read(&r, columns); r.Err() != nil {
				return nil, r.Err()
			}
			return codec.Append(nil, columns, 0)
		}
		if once, err := pass(data); err == nil {
			if twice, err := pass(once); err != nil || !bytes.Equal(once, twice) {
				t.Errorf("%q becomes %q (%v)", once, twice, err)
			}
		}
	})
}
