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
	zero     unsafe.Pointer // a zero value, only for reading
	ownText  bool           // the type writes and reads its own text
	data     strided
	len, cap int
	nulls    []bool // the rows past its end are not null
}

// NewColumn makes an empty column of values of type t.
func NewColumn(t reflect.Type) *Column {
	return &Column{
		typ:     t,
		layout:  layoutOf(t),
		zero:    reflect.New(t).UnsafePointer(),
		ownText: isText(t),
		data:    strided{stride: t.Size()},
	}
}

// Type is the type of the column's values.
func (c *Column) Type() reflect.Type { return c.typ }

// Len is the number of rows.
func (c *Column) Len() int { return c.len }

// Reset empties the column and keeps its memory.
func (c *Column) Reset() { c.truncate(0) }

func (c *Column) truncate(n int) { c.len, c.nulls = n, c.nulls[:min(len(c.nulls), n)] }

// IsNull reports whether a row is null.
func (c *Column) IsNull(row int) bool { return row < len(c.nulls) && c.nulls[row] }

// FirstNull is the first null row, or -1.
func (c *Column) FirstNull() int { return slices.Index(c.nulls, true) }

// SetNull makes a row null.
func (c *Column) SetNull(row int) {
	for len(c.nulls) <= row {
		c.nulls = append(c.nulls, false)
	}
	c.nulls[row] = true
}

// Values gives a column's rows. T is the column's type or, for a named boolean, number, string or byte slice, the
// type beneath it. Any other T panics.
func Values[T any](c *Column) []T {
	c.mustHold(reflect.TypeFor[T]())
	return unsafe.Slice((*T)(c.data.base), c.cap)[:c.len]
}

// SetValues makes values the column's rows and memory. It follows an append to the result of [Values], so a row
// that was null stays null.
func SetValues[T any](c *Column, values []T) {
	c.mustHold(reflect.TypeFor[T]())
	c.data.base, c.cap = unsafe.Pointer(unsafe.SliceData(values)), cap(values)
	c.truncate(len(values))
}

// Extend adds n rows and returns them. They hold stale values: the caller sets each one, or makes it null.
func Extend[T any](c *Column, n int) []T {
	c.extend(n)
	return Values[T](c)[c.len-n:]
}

// AppendZeros adds n rows that hold the zero value.
func (c *Column) AppendZeros(n int) { c.layout.copy(c.extend(n), strided{base: c.zero}, n, nil) }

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
		return detach(c, from, func(_ string, copied []byte) string {
			return unsafe.String(unsafe.SliceData(copied), len(copied))
		})
	case isBytes(c.typ):
		return detach(c, from, func(old, copied []byte) []byte {
			if old == nil {
				return nil
			}
			return slices.Clip(copied)
		})
	}
	return 0
}

// detach moves empty values too: they would keep the buffer alive, and an append to one would write into it.
func detach[T string | []byte](c *Column, from int, view func(old T, copied []byte) T) int {
	values, size := Values[T](c), 0
	for row := from; row < len(values); row++ {
		if c.IsNull(row) {
			clear(values[row : row+1])
		}
		size += len(values[row])
	}
	arena := make([]byte, 0, size)
	for row := from; row < len(values); row++ {
		start := len(arena)
		arena = append(arena, values[row]...)
		values[row] = view(values[row], arena[start:])
	}
	return size
}

// extend adds n rows and returns where they start.
func (c *Column) extend(n int) strided {
	if n < 0 {
		panic("tuple: a negative number of rows")
	}
	if n == 0 {
		return c.data // A pointer to the end of a full column would lie in the next object.
	}
	if c.len+n > c.cap {
		size := max(c.len+n, 2*c.cap, 16)
		c.data, c.cap = c.clone(c.len, size), size
	}
	c.len += n
	return strided{c.data.at(c.len - n), c.data.stride}
}

// clone copies the first n values into new memory that has room for size.
func (c *Column) clone(n, size int) strided {
	values := strided{reflect.MakeSlice(reflect.SliceOf(c.typ), size, size).UnsafePointer(), c.data.stride}
	c.layout.copy(values, c.data, n, nil)
	return values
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

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
