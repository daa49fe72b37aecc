package ops

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// untied makes a total order of a user's, so that which of two equal rows wins does not depend on which came first.
// Ties go by the rows' members, in the order of their declaration.
func untied[Row any](compare func(a, b *Row) int) func(a, b *Row) int {
	return func(a, b *Row) int {
		if order := compare(a, b); order != 0 {
			return order
		}
		return compareContents(reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem(), 0)
	}
}

// compareContents orders two values of one type by what they hold, never by where they are in memory.
func compareContents(a, b reflect.Value, depth int) int {
	const maxDepth = 16 // A cycle of pointers must end.
	switch kind := a.Kind(); {
	case depth > maxDepth:
		return 0
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case kind == reflect.String:
		return strings.Compare(a.String(), b.String())
	case kind == reflect.Bool:
		return compareBools(a.Bool(), b.Bool())
	case a.Type() == reflect.TypeFor[time.Time]() && a.CanAddr():
		return compareTimes((*time.Time)(a.Addr().UnsafePointer()), (*time.Time)(b.Addr().UnsafePointer()))
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if order := compareContents(a.Field(i), b.Field(i), depth); order != 0 {
				return order
			}
		}
		return 0
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range min(a.Len(), b.Len()) {
			if order := compareContents(a.Index(i), b.Index(i), depth+1); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.Len(), b.Len())
	case kind == reflect.Pointer:
		if a.IsNil() || b.IsNil() || a.Pointer() == b.Pointer() {
			return compareBools(!a.IsNil(), !b.IsNil())
		}
		return compareContents(a.Elem(), b.Elem(), depth+1)
	}
	return strings.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b)) // fmt sorts a map's keys.
}

func compareTimes(a, b *time.Time) int {
	_, aOffset := a.Zone()
	_, bOffset := b.Zone()
	return cmp.Or(a.Compare(*b), cmp.Compare(aOffset, bOffset))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
