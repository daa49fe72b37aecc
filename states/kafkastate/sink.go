package kafkastate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// An encoder starts on a chunk, and gives each row's value, which is valid until the next.
type encoder func(in []*tuple.Column, rows int) func(row int) ([]byte, error)

// Topic publishes a record for each tuple, whose value is the field's bytes. Null gives a tombstone.
func Topic[T ~string | ~[]byte](out *Output, topic string, value tuple.Field[T], options ...Option) states.Sink {
	text := textOf[T]()
	encode := func(in []*tuple.Column, _ int) func(int) ([]byte, error) {
		return func(row int) ([]byte, error) {
			if in[0].IsNull(row) {
				return nil, nil
			}
			return text(in[0], row), nil
		}
	}
	return newSink(out, topic, tuple.Schema{nullable(value)}, func() encoder { return encode }, options)
}

// JSON publishes a record for each tuple, whose value is the struct T as encoding/json writes it. T's members name the
// fields to read, as [tuple.Member] describes.
func JSON[T any](out *Output, topic string, options ...Option) states.Sink {
	binding, err := tuple.BindStruct[T]()
	if err != nil {
		return states.Sink{Name: sinkName(topic), Log: out, Err: err}
	}
	return newSink(out, topic, binding.Schema(), func() encoder {
		var scratch []T
		var text bytes.Buffer
		writer := json.NewEncoder(&text)
		writer.SetEscapeHTML(false)
		return func(in []*tuple.Column, rows int) func(int) ([]byte, error) {
			values := binding.Load(in, rows, &scratch)
			return func(row int) ([]byte, error) {
				text.Reset()
				if err := writer.Encode(&values[row]); err != nil {
					return nil, ops.Reject(fmt.Errorf("the record for topic %q has no JSON form: %w", topic, err))
				}
				return text.Bytes()[:text.Len()-1], nil // without the newline
			}
		}
	}, options)
}

func sinkName(topic string) string { return "kafka(" + topic + ")" }

func newSink(out *Output, topic string, value tuple.Schema, newEncoder func() encoder, options []Option) states.Sink {
	sink := states.Sink{Name: sinkName(topic), In: slices.Clone(value)}
	if out == nil {
		sink.Err = errors.New("the output is nil: make one with kafkastate.New")
		return sink
	}
	options = slices.Clone(options)
	for _, option := range options {
		sink.In = append(sink.In, option.spec)
	}
	sink.Log, sink.Err = out, errors.Join(out.err, checkSink(out, topic, options))
	sink.New = func(s states.Session) func(context.Context, int, []*tuple.Column) (int, error) {
		own, ok := s.(*session)
		if !ok || own.output != out {
			return func(context.Context, int, []*tuple.Column) (int, error) {
				return -1, errors.New("the job's batch log is not in the sink's Kafka output")
			}
		}
		return (&stager{session: own, outlet: own.outlet(topic), encoder: newEncoder(), options: options}).stage
	}
	return sink
}

func checkSink(out *Output, topic string, options []Option) error {
	var mistakes []error
	if !legalTopic(topic) {
		mistakes = append(mistakes, fmt.Errorf("the topic is %q: %s", topic, topicRule))
	}
	if topic == out.cfg.LogTopic {
		mistakes = append(mistakes, fmt.Errorf("topic %q holds the batch logs: publish to another", topic))
	}
	for i, option := range options {
		switch {
		case option.fill == nil:
			mistakes = append(mistakes, errors.New("an option is the zero value: use Key, Header, Headers or Timestamp"))
		case option.once != "" && slices.ContainsFunc(options[:i], func(o Option) bool { return o.once == option.once }):
			mistakes = append(mistakes, fmt.Errorf("%s is given twice: a record has only one", option.once))
		}
	}
	return errors.Join(mistakes...)
}

// A stager turns one sink's rows into records.
type stager struct {
	session *session
	outlet  *outlet
	encoder encoder
	options []Option
	record  kafkawire.Record
}

func (s *stager) stage(ctx context.Context, rows int, in []*tuple.Column) (bad int, err error) {
	if s.outlet.stale() {
		if err := s.session.visit(ctx, func() error { return s.outlet.describe(s.session.cluster) }); err != nil {
			return -1, err
		}
	}
	split, now, r := len(in)-len(s.options), time.Now().UnixMilli(), &s.record
	value := s.encoder(in[:split], rows)
	for row := range rows {
		*r = kafkawire.Record{Headers: r.Headers[:0], Timestamp: now}
		if r.Value, err = value(row); err != nil {
			return row, err
		}
		for i, c := range in[split:] {
			if !c.IsNull(row) {
				s.options[i].fill(r, c, row)
			}
		}
		if err := s.outlet.add(r, now); err != nil {
			return row, err
		}
	}
	return -1, nil
}
