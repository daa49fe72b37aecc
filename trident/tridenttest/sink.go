package tridenttest

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/tuple"
)

// A Sink keeps the rows of the batches that have committed, each as the struct R.
type Sink[R any] struct {
	// Sink is for [trident.Stream.Publish], where the program has a Kafka topic.
	states.Sink
	t    *T
	rows []R // under t.mu
}

// NewSink makes a sink of the fields that the members of R name.
func NewSink[R any](t *T) *Sink[R] {
	binding, err := tuple.BindStruct[R]()
	s := &Sink[R]{Sink: states.Sink{Name: "test sink", Log: t.log, In: binding.Schema(), Err: err}, t: t}
	s.New = func(opened states.Session) func(context.Context, int, []*tuple.Column) (int, error) {
		owner := opened.(*session)
		return func(_ context.Context, n int, in []*tuple.Column) (int, error) {
			rows := binding.Load(in, n, new([]R))
			detach(reflect.ValueOf(&rows).Elem())
			owner.staged = append(owner.staged, func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				s.rows = append(s.rows, rows...)
			})
			return -1, nil
		}
	}
	return s
}

// Watch publishes a stream to a new sink. Call it before [T.Start].
func Watch[R any](t *T, stream *trident.Stream) *Sink[R] {
	s := NewSink[R](t)
	stream.Publish(s.Sink)
	return s
}

// detach copies what a value points to, which the engine only lends.
func detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	case !v.CanSet() || v.IsZero():
	case kind == reflect.String:
		v.SetString(strings.Clone(v.String()))
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case kind == reflect.Pointer:
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		detach(copied.Elem())
		v.Set(copied)
	}
}

// Take returns the rows that have come since the last Take or Want. Those of one batch are in no order.
func (s *Sink[R]) Take() (rows []R) {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	rows, s.rows = s.rows, nil
	return rows
}

// Want takes the rows, and fails the test unless they are these, in any order.
func (s *Sink[R]) Want(want ...R) {
	s.t.Helper()
	extra := s.Take()
	var missing []R
	for _, row := range want {
		if at := slices.IndexFunc(extra, func(got R) bool { return cmp.Equal(row, got, byValue) }); at >= 0 {
			extra = slices.Delete(extra, at, at+1)
		} else {
			missing = append(missing, row)
		}
	}
	if len(missing)+len(extra) > 0 {
		s.t.Errorf("the stream's rows, less those that match (-want +got):\n%s", cmp.Diff(missing, extra, byValue))
	}
}
