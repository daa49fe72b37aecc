package spouts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/gotrident/go-trident/tuple"
)

// Channel is a spout of the values that are sent on a channel. It ends when the channel is closed. The sender must
// not change what a value points to once it is sent.
//
// It is non-transactional, because a crash loses what was in memory. Within a process it keeps each record until it
// has committed, so a retry loses and doubles nothing.
func Channel[T any](field tuple.Field[T], records <-chan T) Spout {
	return newChannel(tuple.BindField(field), records, nil)
}

// ChannelRows is [Channel] for a struct type, with a field for each of its members.
func ChannelRows[T any](records <-chan T) Spout {
	binding, err := tuple.BindStruct[T]()
	return newChannel(binding, records, err)
}

// channelRun bounds a piece, so that a fast sender's records are spread over the workers.
const channelRun = 8 * ChunkRows

func newChannel[T any](binding tuple.Binding[T], records <-chan T, err error) Spout {
	if records == nil {
		err = errors.Join(err, errors.New("the channel is nil: make it first"))
	}
	info := Info{Name: "channel", Kind: NonTransactional, Fields: binding.Schema(), Err: err}
	return newBacklog(info, func(ctx context.Context, limit int) (run, bool, error) {
		values, err := receive(ctx, records, min(limit, channelRun))
		if err != nil {
			return nil, false, err
		}
		return valueRun[T]{binding, values}, len(records) > 0, nil
	})
}

// receive waits for one value, and adds those that are waiting behind it.
func receive[T any](ctx context.Context, records <-chan T, limit int) ([]T, error) {
	var values []T
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case value, open := <-records:
		if !open {
			return nil, io.EOF
		}
		values = append(make([]T, 0, min(limit, 1+len(records))), value)
	}
	for size := 0; len(values) < limit; {
		if size += footprint(reflect.ValueOf(&values[len(values)-1]).Elem()); size >= blockBytes {
			break
		}
		select {
		case value, open := <-records:
			if !open {
				return values, nil
			}
			values = append(values, value)
		default:
			return values, nil
		}
	}
	return values, nil
}

// footprint estimates the memory that a value holds. It follows no pointer: what lies there may be shared and in use.
func footprint(v reflect.Value) int {
	size := int(v.Type().Size())
	switch v.Kind() {
	case reflect.String:
		size += v.Len()
	case reflect.Slice:
		size += v.Len() * int(v.Type().Elem().Size())
	case reflect.Struct:
		size = 0
		for i := range v.NumField() {
			size += footprint(v.Field(i))
		}
	}
	return max(size, 1)
}

type valueRun[T any] struct {
	binding tuple.Binding[T]
	values  []T
}

func (r valueRun[T]) records() int { return len(r.values) }

func (r valueRun[T]) bytes() int {
	size := 0
	for i := range r.values {
		size += footprint(reflect.ValueOf(&r.values[i]).Elem())
	}
	return size
}

func (r valueRun[T]) split(n int) (head, tail run) {
	return valueRun[T]{r.binding, r.values[:n]}, valueRun[T]{r.binding, r.values[n:]}
}

func (r valueRun[T]) emit(out *Emitter, before int64) error {
	return emitRows(out, r.binding, r.values, func(i int) string { return fmt.Sprintf("channel record %d", before+int64(i)+1) })
}
