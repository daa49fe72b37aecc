package ops_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A countState holds counts under the text of their keys.
type countState struct {
	counts map[string]int64
	err    error
	gets   int
	text   []byte
}

func (s *countState) Get(_ context.Context, key []*tuple.Column, rows int, values *tuple.Column) (err error) {
	s.gets++
	for row := range rows {
		if s.text, err = tuple.AppendKey(s.text[:0], key, row); err != nil {
			return err
		}
		if count, ok := s.counts[string(s.text)]; ok {
			tuple.Extend[int64](values, 1)[0] = count
		} else {
			values.AppendNulls(1)
		}
	}
	return s.err
}

const (
	wordField  tuple.Field[string] = "word"
	countField tuple.Field[int64]  = "count"
)

func TestMapGet(t *testing.T) {
	for _, test := range []struct {
		query   ops.Query
		key     string
		in, out rows
	}{
		{ops.MapGet(wordField, countField), "(word string?)", single[any]("the", "miss", "zero", nil), single[any](int64(4), nil, int64(0), int64(9))},
		{ops.MapGetBy(countField, wordField, tuple.Field[int]("day")), "(word string?, day int?)", rows{{"the", 1}, {"the", 2}}, single[any](nil, int64(3))},
		{ops.MapGetBy(countField), "()", rows{nil}, single[int64](7)},
	} {
		w, state := newWorker(t, test.query.Function), &countState{counts: map[string]int64{"the": 4, "zero": 0, `\N`: 9, "the:2": 3, "": 7}}
		w.call.State = state
		wantSame(t, "the error", nil, w.run(test.in))
		wantSame(t, "values", test.out, read(w.call.Out))
		wantSame(t, "look-ups for one chunk", 1, state.gets)
		wantSame(t, "what it expects of the state", fmt.Sprint(test.key, reflect.TypeFor[int64]()), fmt.Sprint(test.query.Key.String(), test.query.Value))
	}
}

func TestMapGetAsksTheStateOnlyIfItsValueIsRead(t *testing.T) {
	state := &countState{err: errors.New("the store is down")}
	read, unread := newWorker(t, ops.MapGet(wordField, countField).Function), newWorker(t, ops.MapGet(wordField, countField).Function, "count")
	read.call.State, unread.call.State = state, state
	if err := unread.run(single("the")); err != nil || state.gets > 0 {
		t.Errorf("with nothing to read the value: %v, after %d look-ups", err, state.gets)
	}
	if err := read.run(single("the")); !errors.Is(err, state.err) {
		t.Errorf("got %v, want the state's error", err)
	}
}
