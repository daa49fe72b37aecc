package states

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/gotrident/go-trident/tuple"
)

// A Codec turns the values of a column into the JSON of an [Entry], and back.
type Codec struct {
	typ    reflect.Type
	format string
	encode func(dst []byte, values *tuple.Column, row int) ([]byte, error)
	decode func(data []byte, values *tuple.Column, row int) error
}

// WithCodec stores values as marshal writes them, in place of the default, JSON. The bytes go into the entry as a
// base64 string, so they may be of any format.
func WithCodec[V any](marshal func(V) ([]byte, error), unmarshal func([]byte) (V, error)) Option {
	codec := &Codec{typ: reflect.TypeFor[V](), format: "custom"}
	if marshal == nil || unmarshal == nil {
		return func(s *Settings) { s.codec = codec } // Map.Codec reports it.
	}
	codec.encode = func(dst []byte, values *tuple.Column, row int) ([]byte, error) {
		data, err := marshal(tuple.Values[V](values)[row])
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"'), err
	}
	codec.decode = func(data []byte, values *tuple.Column, row int) (err error) {
		var raw []byte
		if err = json.Unmarshal(data, &raw); err == nil {
			tuple.Values[V](values)[row], err = unmarshal(raw)
		}
		return err
	}
	return func(s *Settings) { s.codec = codec }
}

// Codec gives the state's codec for values of type t, or says why it cannot store them whole.
func (m Map) Codec(t reflect.Type) (*Codec, error) {
	codec := m.settings.codec
	if codec == nil {
		return jsonCodec(t)
	}
	if codec.encode == nil {
		return nil, fmt.Errorf("the codec of state %q has a nil function", m.settings.Name)
	}
	if codec.typ != t {
		return nil, fmt.Errorf("the codec of state %q is for %v, but the values are %v", m.settings.Name, codec.typ, t)
	}
	return codec, nil
}

// Format names the form of the stored values, whatever their Go type is called: "integer", "number", "string",
// "boolean", "array", "object" or "custom".
func (c *Codec) Format() string { return c.format }

// Encode appends one row's value. After an error, what it returns is to be dropped.
func (c *Codec) Encode(dst []byte, values *tuple.Column, row int) ([]byte, error) {
	return c.encode(dst, values, row)
}

// Decode sets a row, which holds the zero value, from a stored value. Nil makes it null.
func (c *Codec) Decode(data []byte, values *tuple.Column, row int) error {
	if data == nil {
		values.SetNull(row)
	} else if err := c.decode(data, values, row); err != nil {
		return fmt.Errorf("its value %.60q is no %v: %w", data, c.typ, err)
	}
	return nil
}
