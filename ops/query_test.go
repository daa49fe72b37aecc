package ops_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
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

func (s *countState) Scan(_ context.Context, key []*tuple.Column, values *tuple.Column) error {
	for _, text := range slices.Sorted(maps.Keys(s.counts)) {
		if err := tuple.ParseKey(text, key); err != nil {
			return err
		}
		tuple.Extend[int64](values, 1)[0] = s.counts[text]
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
		{ops.SnapshotGet(countField), "()", rows{nil, nil}, single[int64](7, 7)},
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

func TestEntries(t *testing.T) {
	query := ops.Entries(countField, wordField, tuple.Field[int]("day"))
	wantSame(t, "the declaration", "Entries () 1:n (word string?, day int?, count int64)", declaration(query.Function))
	wantSame(t, "what it expects of the state", "(word string?, day int?) int64", fmt.Sprint(query.Key, query.Value))

	state := &countState{counts: map[string]int64{`\N:1`: 9, `a\:b:2`: 3}}
	all, pruned := newWorker(t, query.Function), newWorker(t, query.Function, "word", "count")
	all.call.State, pruned.call.State = state, state
	for _, test := range []struct {
		w    *worker
		want rows
	}{{all, rows{{nil, 1, int64(9)}, {"a:b", 2, int64(3)}}}, {pruned, single(1, 2)}} {
		wantSame(t, "the error", nil, test.w.run(rows{nil, nil}))
		wantSame(t, "entries", slices.Repeat(test.want, 2), read(test.w.call.Out))
		wantSame(t, "origins", []int32{0, 0, 1, 1}, test.w.call.From)
	}

	state.counts = nil
	wantSame(t, "the error", nil, all.run(rows{nil}))
	wantSame(t, "origins for an empty state", nil, all.call.From)
	if state.err = errors.New("the store is down"); !errors.Is(all.run(rows{nil}), state.err) {
		t.Error("the state's error was lost")
	}
}
