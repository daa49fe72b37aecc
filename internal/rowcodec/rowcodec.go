// Package rowcodec writes rows as bytes and reads them back, for the topics between the lanes of a group.
// docs/format.md has the form.
package rowcodec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A Codec is for the rows of one schema. It is safe for concurrent use.
type Codec struct{ fields []field }

type field struct {
	tuple.Spec
	form form
	// json is for the form other.
	json *states.Codec
}

type form string

const (
	text     form = "string"
	blob     form = "bytes"
	integer  form = "integer"
	unsigned form = "unsigned"
	number   form = "number"
	boolean  form = "boolean"
	moment   form = "time"
	other    form = "json"
)

// New asks json for the codec of each field that is no string, number, boolean, byte slice or time.
func New(schema tuple.Schema, json func(tuple.Spec) (*states.Codec, error)) (*Codec, error) {
	c := new(Codec)
	for _, spec := range schema {
		f := field{Spec: spec, form: formOf(spec.Type)}
		if f.form == other {
			var err error
			if f.json, err = json(spec); err != nil {
				return nil, fmt.Errorf("the field %q: %w", spec.Name, err)
			}
		}
		c.fields = append(c.fields, f)
	}
	return c, nil
}

func formOf(t reflect.Type) form {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return text
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return blob
	case zero.CanInt():
		return integer
	case zero.CanUint():
		return unsigned
	case zero.CanFloat():
		return number
	case t.Kind() == reflect.Bool:
		return boolean
	case t == reflect.TypeFor[time.Time]():
		return moment
	}
	return other
}

// String is equal for codecs that read each other's rows.
func (c *Codec) String() string {
	names := make([]string, len(c.fields))
	for i, f := range c.fields {
		if names[i] = fmt.Sprintf("%s %s", f.Name, f.form); f.json != nil {
			names[i] += " " + f.json.Format()
		}
		if f.Nullable {
			names[i] += "?"
		}
	}
	return strings.Join(names, ", ")
}

// AppendText writes some bytes after their length.
func AppendText[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// Append writes a row. After an error the slice means nothing.
func (c *Codec) Append(dst []byte, columns []*tuple.Column, row int) (_ []byte, err error) {
	for i := range c.fields {
		f, column := &c.fields[i], columns[i]
		switch null := column.IsNull(row); {
		case null && f.Nullable:
			dst = append(dst, 0)
			continue
		case null:
			return nil, fmt.Errorf("the field %q is null, though its source says that it never is", f.Name)
		case f.Nullable:
			dst = append(dst, 1)
		}
		if dst, err = f.append(dst, column, row); err != nil {
			return nil, fmt.Errorf("the field %q: %w", f.Name, err)
		}
	}
	return dst, nil
}

func (f *field) append(dst []byte, c *tuple.Column, row int) ([]byte, error) {
	switch f.form {
	case text:
		return AppendText(dst, tuple.Values[string](c)[row]), nil
	case blob:
		return AppendText(dst, tuple.Values[[]byte](c)[row]), nil
	case integer:
		if f.Type.Kind() == reflect.Int64 {
			return binary.AppendVarint(dst, tuple.Values[int64](c)[row]), nil
		}
		return binary.AppendVarint(dst, c.Value(row).Int()), nil
	case unsigned:
		return binary.AppendUvarint(dst, c.Value(row).Uint()), nil
	case number:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(c.Value(row).Float())), nil
	case boolean:
		if tuple.Values[bool](c)[row] {
			return append(dst, 1), nil
		}
		return append(dst, 0), nil
	case moment:
		t := tuple.Values[time.Time](c)[row]
		_, offset := t.Zone()
		return binary.AppendVarint(binary.AppendUvarint(binary.AppendVarint(dst, t.Unix()), uint64(t.Nanosecond())), int64(offset)), nil
	}
	start := len(dst)
	dst, err := f.json.Encode(append(dst, 0, 0, 0, 0), c, row)
	if err == nil {
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst, err
}

var errCut = errors.New("the row is cut short")

// A Reader reads the rows of one message. Once it has failed it reads zeros.
type Reader struct {
	Rest []byte
	err  error
}

// Err is the first failure.
func (r *Reader) Err() error { return r.err }

func (r *Reader) fail(err error) { r.Rest, r.err = nil, cmp.Or(r.err, err) }

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.fail(errCut)
		return make([]byte, min(n, 8))
	}
	taken := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return taken
}

func (r *Reader) uvarint() uint64 {
	n, size := binary.Uvarint(r.Rest)
	if size <= 0 {
		r.fail(errCut)
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

func (r *Reader) varint() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// Text reads what [AppendText] wrote. It points into the message.
func (r *Reader) Text() []byte { return r.take(r.uvarint()) }

// Flag reads a byte that is 0 or 1.
func (r *Reader) Flag() bool { return r.take(1)[0] != 0 }

// Read appends a row to the columns. Its strings and byte slices point into the message.
func (c *Codec) Read(r *Reader, columns []*tuple.Column) {
	for i := range c.fields {
		if f := &c.fields[i]; f.Nullable && !r.Flag() {
			columns[i].AppendNulls(1)
		} else {
			f.read(r, columns[i])
		}
	}
}

func (f *field) read(r *Reader, c *tuple.Column) {
	switch {
	case f.form == text:
		value := r.Text()
		tuple.Extend[string](c, 1)[0] = unsafe.String(unsafe.SliceData(value), len(value))
		return
	case f.Type.Kind() == reflect.Int64:
		tuple.Extend[int64](c, 1)[0] = r.varint()
		return
	}
	row := c.Len()
	c.AppendZeros(1)
	switch f.form {
	case blob:
		tuple.Values[[]byte](c)[row] = r.Text()
	case integer:
		narrow(r, c.Value(row), r.varint(), reflect.Value.OverflowInt, reflect.Value.SetInt)
	case unsigned:
		narrow(r, c.Value(row), r.uvarint(), reflect.Value.OverflowUint, reflect.Value.SetUint)
	case number:
		narrow(r, c.Value(row), math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))), reflect.Value.OverflowFloat, reflect.Value.SetFloat)
	case boolean:
		tuple.Values[bool](c)[row] = r.Flag()
	case moment:
		t := time.Unix(r.varint(), int64(r.uvarint())).UTC()
		if offset := r.varint(); offset != 0 {
			t = t.In(time.FixedZone("", int(offset)))
		}
		tuple.Values[time.Time](c)[row] = t
	default:
		if data := r.take(uint64(binary.LittleEndian.Uint32(r.take(4)))); r.err == nil {
			if err := f.json.Decode(data, c, row); err != nil {
				r.fail(err)
			}
		}
	}
}

// narrow sets a number, whose sender may have had a wider type.
func narrow[T int64 | uint64 | float64](r *Reader, to reflect.Value, n T, overflows func(reflect.Value, T) bool, set func(reflect.Value, T)) {
	if overflows(to, n) {
		r.fail(fmt.Errorf("%v does not fit the %v that this copy has for it", n, to.Type()))
		return
	}
	set(to, n)
}
