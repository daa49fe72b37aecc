package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/gotrident/go-trident/tuple"
)

// Min is the least value of a field. If any is NaN, so is the result.
func Min[T cmp.Ordered](in, out tuple.Field[T]) Combiner {
	return extremeOfField("Min", in, out, func(a, b T) (T, error) { return min(a, b), nil })
}

// Max is the greatest value of a field. If any is NaN, so is the result.
func Max[T cmp.Ordered](in, out tuple.Field[T]) Combiner {
	return extremeOfField("Max", in, out, func(a, b T) (T, error) { return max(a, b), nil })
}

func extremeOfField[T cmp.Ordered](name string, in, out tuple.Field[T], pick func(T, T) (T, error)) Combiner {
	return combining(copying(name, tuple.BindField(in), out), pick)
}

// copying makes each row its own value. It does not borrow, so it gets strings that a total may keep.
func copying[T any](name string, in tuple.Binding[T], out tuple.Field[T]) Function {
	fn := oneToOne(name, in, tuple.BindField(out), func(_ context.Context, _ *Call, rows, values []T) error {
		copy(values, rows)
		return nil
	})
	fn.Pure = true
	return fn
}

// MinBy is the row, as the struct Row, that compare puts first. Of several it is the one with the least members, taken
// in the order of their declaration. A batch with no rows gives no row.
func MinBy[Row any](out tuple.Field[Row], compare func(a, b Row) int) Combiner {
	return extremeRow("MinBy", out, -1, func(a, b *Row) int { return compare(*a, *b) }, errIfNil(compare == nil))
}

// MaxBy is the row, as the struct Row, that compare puts last. Of several it is the one with the greatest members,
// taken in the order of their declaration. A batch with no rows gives no row.
func MaxBy[Row any](out tuple.Field[Row], compare func(a, b Row) int) Combiner {
	return extremeRow("MaxBy", out, 1, func(a, b *Row) int { return compare(*a, *b) }, errIfNil(compare == nil))
}

// Latest is [MaxBy] the time in the field at, which must be a member of the struct Row. A row that comes late
// therefore never replaces a newer one.
func Latest[Row any](at tuple.Field[time.Time], out tuple.Field[Row]) Combiner {
	members, err := tuple.Members(reflect.TypeFor[Row]())
	i := slices.IndexFunc(members, func(m tuple.Member) bool {
		return m.Name == string(at) && m.Field.Type == reflect.TypeFor[time.Time]()
	})
	var missing error
	if i < 0 && err == nil {
		missing = fmt.Errorf("%v has no time.Time for the field %q: add that member", reflect.TypeFor[Row](), at)
	}
	timeOf := func(row *Row) time.Time {
		return *(*time.Time)(unsafe.Add(unsafe.Pointer(row), members[i].Field.Offset))
	}
	return extremeRow("Latest", out, 1, func(a, b *Row) int { return timeOf(a).Compare(timeOf(b)) }, missing)
}

// extremeRow keeps the greatest row if sign is 1, and the least if it is -1.
func extremeRow[Row any](name string, out tuple.Field[Row], sign int, compare func(a, b *Row) int, mistake error) Combiner {
	in, err := tuple.BindStruct[Row]()
	init := copying(name, in, out)
	init.Err = errors.Join(err, mistake)
	order, size := untied(compare), sizer[Row]()
	merger := func(_ context.Context, m *Merge) error {
		values, totals, known := tuple.Values[Row](m.Values), tuple.Values[Row](m.Totals), int32(m.Known)
		for i, group := range m.Groups {
			if m.Row = i; group == known {
				known++
			} else if cmp.Compare(order(&values[i], &totals[group]), 0) != sign {
				continue
			}
			m.Grew += size(&values[i]) - size(&totals[group])
			totals[group] = values[i]
		}
		m.Grew = max(m.Grew, 0)
		return nil
	}
	complete := completing(init, tuple.BindField(out), func(row *Row, emit func(Row)) error {
		if row != nil {
			emit(*row)
		}
		return nil
	})
	return Combiner{Init: init, NewMerger: func() Merger { return merger }, Complete: complete}
}
