package ops_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// rows holds a value for each field of each row, and nil for null.
type rows = [][]any

// single makes rows of one field.
func single[T any](values ...T) (all rows) {
	for _, value := range values {
		all = append(all, []any{value})
	}
	return all
}

func fill(columns []*tuple.Column, all rows) {
	for i, c := range columns {
		c.Reset()
		for r, row := range all {
			if row[i] == nil {
				c.AppendNulls(1)
			} else {
				c.AppendZeros(1)
				c.Value(r).Set(reflect.ValueOf(row[i]))
			}
		}
	}
}

func read(columns []*tuple.Column) (all rows) {
	for _, c := range columns {
		for r := 0; c != nil && r < c.Len(); r++ {
			if r == len(all) {
				all = append(all, nil)
			}
			var value any
			if !c.IsNull(r) {
				value = c.Value(r).Interface()
			}
			all[r] = append(all[r], value)
		}
	}
	return all
}

// A worker keeps one kernel and its columns from call to call, as the engine does.
type worker struct {
	t      *testing.T
	kernel ops.Kernel
	call   ops.Call
}

func newWorker(t *testing.T, fn ops.Function, pruned ...string) *worker {
	t.Helper()
	if fn.Err != nil {
		t.Fatal(fn.Err)
	}
	w := &worker{t, fn.New(), ops.Call{In: fn.In.Columns(), Out: fn.Out.Columns()}}
	for _, name := range pruned {
		w.call.Out[fn.Out.Index(name)] = nil
	}
	return w
}

func (w *worker) run(in rows) error {
	fill(w.call.In, in)
	w.call.Rows = len(in)
	return w.again()
}

// again runs the kernel on the rows that it last had.
func (w *worker) again() error {
	for _, c := range w.call.Out {
		if c != nil {
			c.Reset()
		}
	}
	w.call.From, w.call.Row = w.call.From[:0], -1
	return w.kernel(w.t.Context(), &w.call)
}

// want runs the rows twice, since a kernel must keep nothing of the call before.
func (w *worker) want(in, out rows, from ...int32) {
	w.t.Helper()
	for range 2 {
		if err := w.run(in); err != nil {
			w.t.Fatal(err)
		}
		wantSame(w.t, "outputs", out, read(w.call.Out))
		wantSame(w.t, "origins", from, w.call.From)
		wantSame(w.t, "inputs after the call", in, read(w.call.In))
	}
}

func wantSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// declaration is what the planner learns of a function.
func declaration(fn ops.Function) string {
	parts := []string{fn.Name, fn.In.String(), map[ops.Shape]string{ops.OneToMany: "1:n", ops.OneToOne: "1:1", ops.Selects: "selects"}[fn.Shape], fn.Out.String()}
	if fn.Pure {
		parts = append(parts, "pure")
	}
	if fn.Borrows {
		parts = append(parts, "borrows")
	}
	return strings.Join(parts, " ")
}
