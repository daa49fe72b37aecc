package ops

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/internal/jsonscan"
	"github.com/gotrident/go-trident/tuple"
)

var (
	errJSONNotString  = errors.New("is not a string")
	errJSONNotBool    = errors.New("is not true or false")
	errJSONQuotedNull = errors.New("is a null in quotes")
)

// A jsonWriter fills one column from JSON values.
type jsonWriter interface {
	// open gives the empty column its rows, all zero.
	open(column *tuple.Column, rows int)
	// set takes valid JSON other than null; plain is [jsonscan.Value.Plain]. An error reads on from the value's text.
	set(row int, raw []byte, plain bool) error
	setDefault(row int)
}

func unmarshalsItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func newJSONWriter(member jsonMember, scratch *[]byte) jsonWriter {
	kind := member.Type.Kind()
	// encoding/json heeds the string option only on these kinds.
	member.quoted = member.quoted && (kind <= reflect.Float64 || kind == reflect.String)
	switch {
	case member.Type == reflect.TypeFor[time.Time]():
		return jsonNumbersOf(member, scratch, func(text []byte) (time.Time, error) { return parseTime(text, member.unit, unitTagAdvice) })
	case unmarshalsItself(member.Type), member.Type == reflect.TypeFor[json.Number]():
	case kind == reflect.String && !member.quoted:
		return &jsonStrings{newJSONColumn[string](member, scratch)}
	case kind == reflect.Bool:
		return &jsonBools{newJSONColumn[bool](member, scratch), member.quoted}
	case kind <= reflect.Float64:
		return newJSONNumbers(member, scratch)
	}
	return &jsonOthers{member: member}
}

func newJSONNumbers(member jsonMember, scratch *[]byte) jsonWriter {
	switch member.Type.Kind() {
	case reflect.Int:
		return jsonNumbersOf(member, scratch, jsonscan.Int[int])
	case reflect.Int8:
		return jsonNumbersOf(member, scratch, jsonscan.Int[int8])
	case reflect.Int16:
		return jsonNumbersOf(member, scratch, jsonscan.Int[int16])
	case reflect.Int32:
		return jsonNumbersOf(member, scratch, jsonscan.Int[int32])
	case reflect.Int64:
		return jsonNumbersOf(member, scratch, jsonscan.Int[int64])
	case reflect.Uint:
		return jsonNumbersOf(member, scratch, jsonscan.Int[uint])
	case reflect.Uint8:
		return jsonNumbersOf(member, scratch, jsonscan.Int[uint8])
	case reflect.Uint16:
		return jsonNumbersOf(member, scratch, jsonscan.Int[uint16])
	case reflect.Uint32:
		return jsonNumbersOf(member, scratch, jsonscan.Int[uint32])
	case reflect.Uint64:
		return jsonNumbersOf(member, scratch, jsonscan.Int[uint64])
	case reflect.Uintptr:
		return jsonNumbersOf(member, scratch, jsonscan.Int[uintptr])
	case reflect.Float32:
		return jsonNumbersOf(member, scratch, jsonscan.Float[float32])
	}
	return jsonNumbersOf(member, scratch, jsonscan.Float[float64])
}

// jsonColumn is what the writers of strings, numbers, times and booleans share.
type jsonColumn[T any] struct {
	values       []T
	defaultValue T
	scratch      *[]byte
}

func newJSONColumn[T any](member jsonMember, scratch *[]byte) jsonColumn[T] {
	c := jsonColumn[T]{scratch: scratch}
	if member.Default != nil {
		c.defaultValue = tuple.Values[T](member.Default)[0]
	}
	return c
}

func (c *jsonColumn[T]) open(column *tuple.Column, rows int) {
	c.values = tuple.Extend[T](column, rows)
	clear(c.values)
}

func (c *jsonColumn[T]) setDefault(row int) { c.values[row] = c.defaultValue }

// jsonText is the text of a string, and any other value as it stands.
func jsonText(raw []byte, plain bool, scratch *[]byte) ([]byte, error) {
	if plain {
		return raw[1 : len(raw)-1], nil
	}
	if raw[0] != '"' {
		return raw, nil
	}
	return jsonscan.Text(raw[1:len(raw)-1], scratch)
}

type jsonStrings struct{ jsonColumn[string] }

func (w *jsonStrings) set(row int, raw []byte, plain bool) error {
	if raw[0] != '"' {
		return errJSONNotString
	}
	text, err := jsonText(raw, plain, w.scratch)
	w.values[row] = unsafe.String(unsafe.SliceData(text), len(text))
	return err
}

type jsonBools struct {
	jsonColumn[bool]
	quoted bool
}

func (w *jsonBools) set(row int, raw []byte, plain bool) (err error) {
	if w.quoted {
		if raw, err = jsonText(raw, plain, w.scratch); err != nil {
			return err
		}
	}
	if w.values[row] = string(raw) == "true"; !w.values[row] && string(raw) != "false" {
		return errJSONNotBool
	}
	return nil
}

type jsonNumbers[T any] struct {
	jsonColumn[T]
	parse func([]byte) (T, error)
}

func jsonNumbersOf[T any](member jsonMember, scratch *[]byte, parse func([]byte) (T, error)) jsonWriter {
	return &jsonNumbers[T]{newJSONColumn[T](member, scratch), parse}
}

func (w *jsonNumbers[T]) set(row int, raw []byte, plain bool) error {
	text, err := jsonText(raw, plain, w.scratch)
	if err == nil {
		w.values[row], err = w.parse(text)
	}
	return err
}

// jsonOthers leaves the work to encoding/json.
type jsonOthers struct {
	member  jsonMember
	column  *tuple.Column
	scratch []byte
	block   []byte
}

func (w *jsonOthers) open(column *tuple.Column, rows int) {
	w.column = column
	column.AppendZeros(rows)
}

func (w *jsonOthers) set(row int, raw []byte, plain bool) (err error) {
	w.scratch = w.scratch[:0]
	if w.member.quoted {
		if raw, err = jsonText(raw, plain, &w.scratch); err != nil {
			return err
		}
		if string(bytes.TrimSpace(raw)) == "null" {
			return errJSONQuotedNull // encoding/json would leave the zero value.
		}
	}
	value := w.column.Value(row).Addr().Interface()
	if own, ok := value.(json.Unmarshaler); ok && !w.member.quoted {
		err = own.UnmarshalJSON(w.keep(raw)) // The scanner has validated it, and encoding/json would allocate to do so again.
	} else {
		err = json.Unmarshal(w.keep(raw), value)
	}
	if err != nil {
		return jsonCause{err}
	}
	_, err = jsonscan.Text(raw, &w.scratch) // What is not Unicode has just been replaced in silence.
	return err
}

// keep copies a value to memory that is never used again, since an Unmarshaler may keep what it is given.
func (w *jsonOthers) keep(raw []byte) []byte {
	if len(raw) > cap(w.block)-len(w.block) {
		w.block = make([]byte, 0, max(len(raw), 4096))
	}
	w.block = append(w.block, raw...)
	return slices.Clip(w.block[len(w.block)-len(raw):])
}

func (w *jsonOthers) setDefault(row int) { w.column.Value(row).Set(w.member.Default.Value(0)) }

// jsonCause cuts short an error from encoding/json or an Unmarshaler, which may quote a value of any size.
type jsonCause struct{ error }

func (e jsonCause) Error() string { return fmt.Sprintf("does not fit: %.200s", e.error) }

func (e jsonCause) Unwrap() error { return e.error }
