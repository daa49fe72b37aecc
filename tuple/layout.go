package tuple

import (
	"reflect"
	"unsafe"
)

// A layout copies values of a type that is known only at run time, such as a struct's field, at the speed of typed
// code. It cuts the type into parts that are copied as what they are, so the collector sees every pointer written.
type layout []part

type part struct {
	offset, size uintptr
	move         func(dst, src strided, n int, rows []int32, size uintptr)
}

// strided is a sequence of values at a fixed distance: a column, or one field of a slice of structs.
type strided struct {
	base   unsafe.Pointer
	stride uintptr
}

func (s strided) at(i int) unsafe.Pointer { return unsafe.Add(s.base, uintptr(i)*s.stride) }

func (s strided) shift(offset uintptr) strided { return strided{unsafe.Add(s.base, offset), s.stride} }

// copy fills the first n values of dst: from the given rows of src, or from its first n if rows is nil.
func (l layout) copy(dst, src strided, n int, rows []int32) {
	if n == 0 {
		return
	}
	for _, p := range l {
		p.move(dst.shift(p.offset), src.shift(p.offset), n, rows, p.size)
	}
}

func layoutOf(t reflect.Type) layout { return layout(nil).add(t, 0) }

func (l layout) add(t reflect.Type, offset uintptr) layout {
	p := part{offset: offset, size: t.Size()}
	switch kind := t.Kind(); {
	case p.size == 0:
		return l
	case !hasPointers(t):
		p.move = plainMove(t)
	case kind == reflect.String:
		p.move = moveAs[string]
	case kind == reflect.Slice:
		p.move = moveAs[[]byte]
	case kind == reflect.Interface:
		p.move = moveAs[error]
	case kind == reflect.Struct:
		for field := range t.Fields() {
			l = l.add(field.Type, offset+field.Offset)
		}
		return l
	case kind == reflect.Array:
		for i := range t.Len() {
			l = l.add(t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
		return l
	default:
		p.move = moveAs[unsafe.Pointer]
	}
	return append(l, p)
}

func plainMove(t reflect.Type) func(dst, src strided, n int, rows []int32, size uintptr) {
	if uintptr(t.Align()) == t.Size() {
		switch t.Size() {
		case 1:
			return moveAs[uint8]
		case 4:
			return moveAs[uint32]
		case 8:
			return moveAs[uint64]
		}
	}
	return moveBytes
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if hasPointers(field.Type) {
				return true
			}
		}
		return false
	case reflect.Array:
		return hasPointers(t.Elem())
	default:
		return t.Kind() > reflect.Complex128
	}
}

func moveAs[T any](dst, src strided, n int, rows []int32, _ uintptr) {
	if rows == nil {
		for i := range n {
			*(*T)(dst.at(i)) = *(*T)(src.at(i))
		}
		return
	}
	for i, row := range rows {
		*(*T)(dst.at(i)) = *(*T)(src.at(int(row)))
	}
}

func moveBytes(dst, src strided, n int, rows []int32, size uintptr) {
	for i := range n {
		row := i
		if rows != nil {
			row = int(rows[i])
		}
		copy(unsafe.Slice((*byte)(dst.at(i)), size), unsafe.Slice((*byte)(src.at(row)), size))
	}
}
