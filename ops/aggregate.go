package ops

import (
	"errors"
	"reflect"
	"strings"

	"github.com/gotrident/go-trident/tuple"
)

// Aggregate turns a group's rows in one batch, each as the struct In, into any number of rows, each as the struct Out.
// It calls init, then aggregate for each row, in no order, and then complete, which may be nil. An ungrouped batch with
// no rows still gets init and complete.
//
// Every row is kept and shuffled before it is aggregated. No state can keep the result: use [Reduce] for that.
func Aggregate[In, S, Out any](
	init func() S, aggregate func(state S, row In, emit func(Out)) (S, error), complete func(state S, emit func(Out)) error,
) Combiner {
	out, err := tuple.BindStruct[Out]()
	c := collecting("Aggregate", tuple.Field[[]In]("rows_for_"+strings.Join(out.Schema().Names(), "_")))
	c.Init.Err = errors.Join(c.Init.Err, err, errIfNil(init == nil || aggregate == nil))
	c.Fold = unstorable(c.Init.Out[0].Name)
	c.Complete = completing(c.Init, out, func(rows *[]In, emit func(Out)) (err error) {
		state := init()
		for _, row := range orNone(rows) {
			if state, err = aggregate(state, row, emit); err != nil {
				return err
			}
		}
		if complete == nil {
			return nil
		}
		return complete(state, emit)
	})
	return c
}

// resultOfOneBatch is a type that no codec takes.
type resultOfOneBatch func()

// unstorable is the Fold of a combiner that no state can keep. It has no merger.
func unstorable(name string) *Fold {
	return &Fold{Out: tuple.Spec{Name: name, Type: reflect.TypeFor[resultOfOneBatch]()}}
}
