package kafkaspout

import (
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/tuple"
)

// A part is one thing that a record offers as a field.
type part int

const (
	valuePart part = iota + 1
	keyPart
	headersPart
	timestampPart
	topicPart
	partitionPart
	offsetPart
	parts
)

// An Option adds a field to the stream, after the value and the options before it.
type Option struct {
	part part
	spec tuple.Spec
}

func nullable(p part, field tuple.Ref) Option {
	spec := field.Spec()
	spec.Nullable = true
	return Option{p, spec}
}

// Key adds the record's key, which is null if it has none.
func Key[T ~string | ~[]byte](field tuple.Field[T]) Option { return nullable(keyPart, field) }

// Headers adds the record's headers, in order. A function may keep them.
func Headers(field tuple.Field[[]kafka.Header]) Option { return Option{headersPart, field.Spec()} }

// Timestamp adds the record's time in UTC, which is null if it has none.
func Timestamp(field tuple.Field[time.Time]) Option { return nullable(timestampPart, field) }

// Topic adds the name of the record's topic.
func Topic(field tuple.Field[string]) Option { return Option{topicPart, field.Spec()} }

// Partition adds the number of the record's partition.
func Partition(field tuple.Field[int]) Option { return Option{partitionPart, field.Spec()} }

// Offset adds the record's offset in its partition.
func Offset(field tuple.Field[int64]) Option { return Option{offsetPart, field.Spec()} }
