package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/tuple"
)

// Reduce folds a group's rows, each as the struct In, into a value that starts as init's. A state folds each batch
// into what it holds. Batches come in order, and the rows of one in no order. fold may change and return its first
// argument.
//
// Every row is kept and shuffled before it is folded, so prefer [CombineFunc] where two values can be merged.
func Reduce[In, V any](out tuple.Field[V], init func() V, fold func(V, In) (V, error)) Combiner {
	foldAll := func(value V, rows []In) (_ V, err error) {
		for i := range rows {
			if value, err = fold(value, rows[i]); err != nil {
				break
			}
		}
		return value, err
	}
	merger := func(_ context.Context, m *Merge) (err error) {
		values, totals, known := tuple.Values[[]In](m.Values), tuple.Values[V](m.Totals), int32(m.Known)
		for i, group := range m.Groups {
			if m.Row = i; group == known {
				totals[group] = init()
				known++
			}
			if totals[group], err = foldAll(totals[group], values[i]); err != nil {
				return err
			}
		}
		return nil
	}
	c := collecting("Reduce", tuple.Field[[]In](out))
	c.Init.Err = errors.Join(c.Init.Err, errIfNil(init == nil || fold == nil), errIfPointer(out))
	c.Fold = &Fold{Out: out.Spec(), NewMerger: func() Merger { return merger }}
	c.Complete = completing(c.Init, tuple.BindField(out), func(rows *[]In, emit func(V)) error {
		value, err := foldAll(init(), orNone(rows))
		emit(value)
		return err
	})
	return c
}

func errIfPointer(out tuple.Ref) error {
	if spec := out.Spec(); spec.Nullable {
		return fmt.Errorf("its result %q is a pointer: make it a plain value, or a struct that holds the pointer", spec.Name)
	}
	return nil
}
