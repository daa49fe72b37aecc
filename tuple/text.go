package tuple

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// isText reports whether values of t write and read their own text, as times, addresses and UUIDs do.
func isText(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// AppendValue writes a row's value as in a key, but without escapes, so equal values have equal text. After an error
// the slice means nothing.
func (c *Column) AppendValue(dst []byte, row int) ([]byte, error) {
	c.mustHave(row)
	p := c.data.at(row)
	switch kind := c.typ.Kind(); {
	case kind == reflect.String:
		return append(dst, *(*string)(p)...), nil
	case kind == reflect.Bool:
		return strconv.AppendBool(dst, *(*bool)(p)), nil
	case kind >= reflect.Int && kind <= reflect.Int64:
		shift := 64 - 8*c.data.stride
		return strconv.AppendInt(dst, int64(loadBits(p, c.data.stride)<<shift)>>shift, 10), nil
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return strconv.AppendUint(dst, loadBits(p, c.data.stride), 10), nil
	case kind == reflect.Float32:
		return appendFloat(dst, float64(*(*float32)(p)), 32), nil
	case kind == reflect.Float64:
		return appendFloat(dst, *(*float64)(p), 64), nil
	case c.typ == reflect.TypeFor[time.Time]():
		return (*time.Time)(p).UTC().AppendText(dst)
	case c.ownText:
		value := reflect.NewAt(c.typ, p).Interface()
		if appender, ok := value.(encoding.TextAppender); ok {
			return appender.AppendText(dst)
		}
		text, err := value.(encoding.TextMarshaler).MarshalText()
		return append(dst, text...), err
	case isBytes(c.typ):
		return append(dst, *(*[]byte)(p)...), nil
	}
	return dst, fmt.Errorf("a %v has no text", c.typ)
}

func loadBits(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	if f == 0 {
		return append(dst, '0') // Minus zero too.
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// AppendParsed adds a row from the text that AppendValue writes. It keeps no part of text, and adds none if it fails.
func (c *Column) AppendParsed(text string) (err error) {
	c.AppendZeros(1)
	switch value := c.Value(c.len - 1); {
	case value.Kind() == reflect.String:
		value.SetString(strings.Clone(text))
	case value.Kind() == reflect.Bool:
		var b bool
		b, err = strconv.ParseBool(text)
		value.SetBool(b)
	case value.CanInt():
		var n int64
		n, err = strconv.ParseInt(text, 10, c.typ.Bits())
		value.SetInt(n)
	case value.CanUint():
		var n uint64
		n, err = strconv.ParseUint(text, 10, c.typ.Bits())
		value.SetUint(n)
	case value.CanFloat():
		var f float64
		f, err = strconv.ParseFloat(text, c.typ.Bits())
		value.SetFloat(f)
	case c.ownText:
		err = value.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	case isBytes(c.typ):
		value.SetBytes([]byte(text))
	default:
		err = fmt.Errorf("a %v has no text", c.typ)
	}
	if err != nil {
		c.truncate(c.len - 1)
	}
	return err
}
