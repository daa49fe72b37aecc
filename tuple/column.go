package tuple

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// A Column holds one field's values for a run of rows, as a plain slice that is reused from chunk to chunk.
// [Values] and [Extend] give that slice with its type. The value in a null row means nothing.
type Column struct {
	typ      reflect.Type
	layout   layout
	data     strided
	len, cap int
	nulls    []bool // reaches no further than the last null
}

// NewColumn makes an empty column of values of type t.
func NewColumn(t reflect.Type) *Column {
	return &Column{typ: t, layout: layoutOf(t), data: strided{stride: t.Size()}}
}

// Type is the type of the column's values.
func (c *Column) Type() reflect.Type { return c.typ }

// Len is the number of rows.
func (c *Column) Len() int { return c.len }

// Reset empties the column and keeps its memory.
func (c *Column) Reset() { c.len, c.nulls = 0, c.nulls[:0] }

// IsNull reports whether a row is null.
func (c *Column) IsNull(row int) bool { return row < len(c.nulls) && c.nulls[row] }

// FirstNull is the first null row, or -1.
func (c *Column) FirstNull() int { return slices.Index(c.nulls, true) }

// SetNull makes a row null.
func (c *Column) SetNull(row int) {
	if missing := row + 1 - len(c.nulls); missing > 0 {
		c.nulls = append(c.nulls, make([]bool, missing)...)
	}
	c.nulls[row] = true
}

// Values gives a column's rows. T is the column's type or, for a named boolean, number, string or byte slice, the
// type beneath it. Any other T panics.
func Values[T any](c *Column) []T {
	c.mustHold(reflect.TypeFor[T]())
	return unsafe.Slice((*T)(c.data.base), c.cap)[:c.len]
}

// SetValues makes values the column's rows and memory. It follows an append to the result of [Values].
func SetValues[T any](c *Column, values []T) {
	c.mustHold(reflect.TypeFor[T]())
	c.data.base, c.len, c.cap = unsafe.Pointer(unsafe.SliceData(values)), len(values), cap(values)
	c.nulls = c.nulls[:min(len(c.nulls), c.len)]
}

// Extend adds n rows and returns them. They hold stale values: the caller sets each one, or makes it null.
func Extend[T any](c *Column, n int) []T {
	c.extend(n)
	return Values[T](c)[c.len-n:]
}

// AppendZeros adds n rows that hold the zero value.
func (c *Column) AppendZeros(n int) {
	if added := c.extend(n); n > 0 {
		reflect.SliceAt(c.typ, added.base, n).Clear()
	}
}

// AppendNulls adds n null rows.
func (c *Column) AppendNulls(n int) {
	c.AppendZeros(n)
	for row := c.len - n; row < c.len; row++ {
		c.SetNull(row)
	}
}

// Value gives one row, settable, to code that knows the type only at run time.
func (c *Column) Value(row int) reflect.Value {
	c.mustHave(row)
	return reflect.NewAt(c.typ, c.data.at(row)).Elem()
}

// Gather appends the given rows of src, which has the same type.
func (c *Column) Gather(src *Column, rows []int32) {
	if len(rows) == 0 {
		return
	}
	c.mustHold(src.typ)
	for _, row := range rows {
		src.mustHave(int(row))
	}
	first := c.len
	c.layout.copy(c.extend(len(rows)), src.data, len(rows), rows)
	if len(src.nulls) > 0 {
		for i, row := range rows {
			if src.IsNull(int(row)) {
				c.SetNull(first + i)
			}
		}
	}
}

// Detach copies the strings or byte slices of the rows from the given one on, so that they outlive the buffer that
// they point into. It allocates once, and returns the bytes that it took. Other types never point into a buffer.
func (c *Column) Detach(from int) int {
	switch {
	case c.typ.Kind() == reflect.String:
		return detach(c, from, func(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) })
	case isBytes(c.typ):
		return detach(c, from, slices.Clip[[]byte])
	}
	return 0
}

func detach[T string | []byte](c *Column, from int, view func([]byte) T) int {
	values, size := Values[T](c), 0
	for row := from; row < len(values); row++ {
		if c.IsNull(row) {
			values[row] = view(nil)
		}
		size += len(values[row])
	}
	arena := make([]byte, 0, size)
	for row := from; row < len(values); row++ {
		if start := len(arena); len(values[row]) > 0 {
			arena = append(arena, values[row]...)
			values[row] = view(arena[start:])
		} else if b, ok := any(&values[row]).(*[]byte); ok && *b != nil {
			*b = []byte{} // Its capacity still lay in the buffer.
		}
	}
	return size
}

// extend adds n rows and returns where they start.
func (c *Column) extend(n int) strided {
	if n == 0 {
		return c.data
	}
	if c.len+n > c.cap {
		size := max(c.len+n, c.cap+c.cap/2, 16)
		grown := strided{reflect.MakeSlice(reflect.SliceOf(c.typ), size, size).UnsafePointer(), c.data.stride}
		c.layout.copy(grown, c.data, c.len, nil)
		c.data, c.cap = grown, size
	}
	c.len += n
	return strided{c.data.at(c.len - n), c.data.stride}
}

func (c *Column) mustHave(row int) {
	if uint(row) >= uint(c.len) {
		panic("tuple: row out of range")
	}
}

func (c *Column) mustHold(t reflect.Type) {
	if t == c.typ || t.Kind() == c.typ.Kind() && (isScalar(t) || isBytes(t) && isBytes(c.typ)) {
		return
	}
	panic(fmt.Sprintf("tuple: a column of %v used as %v", c.typ, t))
}

func isScalar(t reflect.Type) bool {
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 || t.Kind() == reflect.String
}

func isBytes(t reflect.Type) bool { return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 }
