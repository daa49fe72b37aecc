package ops

import (
	"reflect"
	"unsafe"
)

// sizer estimates the bytes of a T for [Merge.Grew]: its own, and those of the strings and slices in it. It follows
// no pointer or map, and does not look into a slice's elements.
func sizer[T any]() func(*T) int {
	spans := appendSpans(nil, reflect.TypeFor[T](), 0)
	return func(value *T) int {
		size := int(unsafe.Sizeof(*value))
		for _, s := range spans {
			// A slice starts as a string does, with its data and its length.
			size += s.element * len(*(*string)(unsafe.Add(unsafe.Pointer(value), s.offset)))
		}
		return size
	}
}

// A span is a string or a slice within a value.
type span struct {
	offset  uintptr
	element int
}

func appendSpans(spans []span, t reflect.Type, offset uintptr) []span {
	switch t.Kind() {
	case reflect.String:
		spans = append(spans, span{offset, 1})
	case reflect.Slice:
		spans = append(spans, span{offset, int(t.Elem().Size())})
	case reflect.Struct:
		for field := range t.Fields() {
			spans = appendSpans(spans, field.Type, offset+field.Offset)
		}
	}
	return spans
}
