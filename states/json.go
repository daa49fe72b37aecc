package states

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/gotrident/go-trident/tuple"
)

// jsonCodec is the default codec. It refuses what encoding/json would change in silence.
func jsonCodec(t reflect.Type) (*Codec, error) {
	if err := survivesJSON(t, map[reflect.Type]bool{}); err != nil {
		return nil, fmt.Errorf("JSON cannot store a %v: %w; change the type, or give the state a codec with states.WithCodec", t, err)
	}
	if t == reflect.TypeFor[int64]() {
		return &Codec{t, jsonFormat(t), encodeInt64, decodeInt64}, nil
	}
	return &Codec{t, jsonFormat(t), encodeJSON, decodeJSON}, nil
}

func encodeInt64(dst []byte, values *tuple.Column, row int) ([]byte, error) {
	return strconv.AppendInt(dst, tuple.Values[int64](values)[row], 10), nil
}

func decodeInt64(data []byte, values *tuple.Column, row int) (err error) {
	// ParseInt also takes +1 and 01, which are no JSON, and would be kept as an entry's previous value.
	if digits := bytes.TrimPrefix(data, []byte("-")); len(digits) > 1 && digits[0] <= '0' {
		return strconv.ErrSyntax
	}
	tuple.Values[int64](values)[row], err = strconv.ParseInt(string(data), 10, 64)
	return errors.Unwrap(err)
}

func encodeJSON(dst []byte, values *tuple.Column, row int) ([]byte, error) {
	data, err := json.Marshal(values.Value(row).Addr().Interface())
	// encoding/json writes a real U+FFFD as it is, and this escape only in place of a byte that is not UTF-8.
	if lost := []byte(`\ufffd`); bytes.Contains(data, lost) && bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), lost) {
		err = errors.New("a string in it is not UTF-8: use []byte")
	}
	return append(dst, data...), err
}

func decodeJSON(data []byte, values *tuple.Column, row int) error {
	return json.Unmarshal(data, values.Value(row).Addr().Interface())
}

func marshalsItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) && p.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// checkMethods refuses a type whose own marshalling would lose something.
func checkMethods(t reflect.Type) error {
	p := reflect.PointerTo(t)
	if !marshalsItself(t) && (p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]())) {
		return fmt.Errorf("a %v has a method to marshal it, but none to unmarshal it", t)
	}
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for field := range t.Fields() {
			if field.Anonymous && (marshalsItself(field.Type) || field.Type.Kind() == reflect.Pointer && marshalsItself(field.Type.Elem())) {
				return fmt.Errorf("a %v embeds a %v, whose methods would write none of its other fields: give that field a name", t, field.Type)
			}
		}
	}
	return nil
}

func survivesJSON(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	if err := checkMethods(t); err != nil || marshalsItself(t) {
		return err
	}
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Errorf("a %v would not come back as it was", t)
	case reflect.Map:
		if key := reflect.Zero(t.Key()); key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() && !marshalsItself(t.Key()) {
			return fmt.Errorf("a %v cannot be the key of an object", t.Key())
		}
		return cmp.Or(checkMethods(t.Key()), survivesJSON(t.Elem(), seen))
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return survivesJSON(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("json") == "-" {
				continue
			}
			if !field.IsExported() && (!field.Anonymous || field.Type.Kind() != reflect.Struct) {
				return fmt.Errorf("its field %s is not exported, and would be lost", field.Name)
			}
			if err := survivesJSON(field.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func jsonFormat(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case marshalsItself(t):
		return "custom"
	case zero.CanInt() || zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "number"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "string"
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return "array"
	}
	return "object"
}
