package kafkastate

import (
	"reflect"
	"time"
	"unsafe"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/tuple"
)

// An Option fills one more part of each record from a field.
type Option struct {
	// once names a part that only one option may fill.
	once string
	spec tuple.Spec
	// fill is not called for a null.
	fill func(r *kafkawire.Record, c *tuple.Column, row int)
}

func nullable(field tuple.Ref) tuple.Spec {
	spec := field.Spec()
	spec.Nullable = true
	return spec
}

// Key sets the record's key, which picks its partition as in Java's client. Null is no key.
func Key[T ~string | ~[]byte](field tuple.Field[T]) Option {
	text := textOf[T]()
	return Option{"Key", nullable(field), func(r *kafkawire.Record, c *tuple.Column, row int) { r.Key = text(c, row) }}
}

// Header adds one header, unless the field is null.
func Header[T ~string | ~[]byte](name string, field tuple.Field[T]) Option {
	text := textOf[T]()
	return Option{"", nullable(field), func(r *kafkawire.Record, c *tuple.Column, row int) {
		r.Headers = append(r.Headers, kafka.Header{Key: name, Value: text(c, row)})
	}}
}

// Headers adds a list of headers, such as the Kafka spout gives.
func Headers(field tuple.Field[[]kafka.Header]) Option {
	return Option{"", nullable(field), func(r *kafkawire.Record, c *tuple.Column, row int) {
		r.Headers = append(r.Headers, tuple.Values[[]kafka.Header](c)[row]...)
	}}
}

// Timestamp sets the record's time. Without it, or for null, that is when the record was made.
func Timestamp(field tuple.Field[time.Time]) Option {
	return Option{"Timestamp", nullable(field), func(r *kafkawire.Record, c *tuple.Column, row int) {
		r.Timestamp = tuple.Values[time.Time](c)[row].UnixMilli()
	}}
}

// textOf gives a function that reads a row's bytes in place. They are never nil, which Kafka would take for null.
func textOf[T ~string | ~[]byte]() func(*tuple.Column, int) []byte {
	if reflect.TypeFor[T]().Kind() == reflect.String {
		return func(c *tuple.Column, row int) []byte {
			text := tuple.Values[string](c)[row]
			return notNil(unsafe.Slice(unsafe.StringData(text), len(text)))
		}
	}
	return func(c *tuple.Column, row int) []byte { return notNil(tuple.Values[[]byte](c)[row]) }
}

func notNil(text []byte) []byte {
	if text == nil {
		return []byte{}
	}
	return text
}
