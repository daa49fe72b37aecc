package ops

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/tuple"
)

// A Combiner reduces a group's rows to one value. It turns each row into a value, and merges values two at a time,
// in any order and grouping: before a shuffle, after it, and with what a state holds.
type Combiner struct {
	// Init turns each row into a value. It is OneToOne with one output, which is never null and never points into an
	// input. Its name and its output are the combiner's.
	Init Function
	// NewMerger makes a merger for one worker.
	NewMerger func() Merger
	// ZeroIfEmpty makes the zero value the result of an ungrouped batch with no rows. Otherwise that is null.
	ZeroIfEmpty bool
	// Complete, if it has a kernel, turns a batch's final value into any number of rows. Its only input is Init's
	// output, which its outputs replace. It does not run for a state, which keeps the value so that it can merge more.
	Complete Function
	// Fold, if not nil, makes a state keep something other than the value.
	Fold *Fold
}

// A Fold merges each batch's value into what a state keeps, which is of another type.
type Fold struct {
	Out tuple.Spec
	// NewMerger makes a merger whose Values are the combiner's, and whose Totals are of Out's type.
	NewMerger func() Merger
}

// Stored is the field that a state keeps of the combiner, which must have no mistake.
func (c Combiner) Stored() tuple.Spec {
	if c.Fold != nil {
		return c.Fold.Out
	}
	return c.Init.Out[0]
}

// A Merger merges one chunk of values into their groups' totals. It is never called from two goroutines at once.
type Merger func(ctx context.Context, m *Merge) error

// A Merge is one chunk of values on its way into the totals.
type Merge struct {
	Values *tuple.Column
	// Groups gives, for each value, its group's row in Totals.
	Groups []int32
	// Totals has a row for every group. Those from Known on are new: they hold the zero value, and first appear in
	// Groups in rising order.
	Totals *tuple.Column
	Known  int
	// Row is the value at work, as in [Call].
	Row int
	// Grew starts at 0. A merger whose totals point to memory adds about the bytes that they gained, so that the batch
	// ends before it holds too much.
	Grew int
}

// Combine makes a combiner over one field. merge must be associative and commutative. It may change and return its
// first argument, so init must return a value that shares no memory with anything else.
func Combine[A, V any](in tuple.Field[A], out tuple.Field[V], init func(A) V, merge func(V, V) V) Combiner {
	fn := Map(in, out, init)
	fn.Name, fn.Err = "Combine", errIfNil(init == nil || merge == nil)
	return combining(fn, func(a, b V) (V, error) { return merge(a, b), nil })
}

// CombineFunc is [Combine] over the fields that the members of the struct In name, with functions that can fail.
// To keep several totals under one key, make V a struct.
func CombineFunc[In, V any](out tuple.Field[V], init func(In) (V, error), merge func(V, V) (V, error)) Combiner {
	in, err := tuple.BindStruct[In]()
	fn := oneToOne("CombineFunc", in, tuple.BindField(out), tryEach(init))
	fn.Err = errors.Join(err, errIfNil(init == nil || merge == nil))
	return combining(fn, merge)
}

func combining[V any](init Function, merge func(V, V) (V, error)) Combiner {
	merger := func(_ context.Context, m *Merge) (err error) {
		values, totals, known := tuple.Values[V](m.Values), tuple.Values[V](m.Totals), int32(m.Known)
		for i, group := range m.Groups {
			if group == known {
				totals[group] = values[i]
				known++
				continue
			}
			m.Row = i
			if totals[group], err = merge(totals[group], values[i]); err != nil {
				return err
			}
		}
		return nil
	}
	return Combiner{Init: init, NewMerger: func() Merger { return merger }}
}
