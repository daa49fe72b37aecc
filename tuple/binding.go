package tuple

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// A Binding moves values of type T to and from columns: one column for a [Field], or one for each [Member] of a
// struct. It works a column at a time, and is safe for concurrent use.
type Binding[T any] struct {
	members []Member
	direct  bool // T is the type of the only column
}

// BindField binds T to one column.
func BindField[T any](field Field[T]) Binding[T] {
	member := Member{Spec: field.Spec(), Field: reflect.StructField{Type: reflect.TypeFor[T]()}}
	return Binding[T]{members: []Member{member}, direct: !member.Nullable}
}

// BindStruct binds the struct type T to a column for each of its members.
func BindStruct[T any]() (Binding[T], error) {
	members, err := Members(reflect.TypeFor[T]())
	return Binding[T]{members: members}, err
}

// BindKey binds a key's type: that of its only field, or a struct with a member for each. No field may be nullable.
func BindKey[K any]() (Binding[K], error) {
	if CanKey(reflect.TypeFor[K]()) {
		return BindField[K]("key"), nil
	}
	b, err := BindStruct[K]()
	if err != nil {
		return b, fmt.Errorf("the key: %w", err)
	}
	for _, member := range b.members {
		if member.Nullable || !CanKey(member.Type) {
			return b, fmt.Errorf("%s of %v cannot be part of a key: use a string, a number, a boolean or a type that "+
				"marshals as text, with no pointer and no default", member.Field.Name, reflect.TypeFor[K]())
		}
	}
	return b, nil
}

// Schema lists the columns, in the order that Load and Store take them.
func (b Binding[T]) Schema() Schema {
	schema := make(Schema, len(b.members))
	for i, member := range b.members {
		schema[i] = member.Spec
	}
	return schema
}

// Load returns the columns' first n rows as values. The slice is *scratch or a column's own, and is only for reading.
func (b Binding[T]) Load(columns []*Column, n int, scratch *[]T) []T {
	if n == 0 {
		return nil
	}
	if b.direct {
		columns[0].mustHave(n - 1)
		return Values[T](columns[0])[:n:n]
	}
	values := slices.Grow((*scratch)[:0], n)[:n]
	*scratch = values
	for i, member := range b.members {
		c, dst := columns[i], fieldOf(values, member)
		c.mustHold(member.Type)
		c.mustHave(n - 1)
		if member.Field.Type.Kind() == reflect.Pointer {
			loadPointers(dst, c, n)
			continue
		}
		c.layout.copy(dst, c.data, n, nil)
		if member.Default != nil {
			for row := range min(n, len(c.nulls)) {
				if c.nulls[row] {
					c.layout.copy(strided{base: dst.at(row)}, member.Default.data, 1, nil)
				}
			}
		}
	}
	return values
}

// loadPointers points into a copy of the column, because the user's code may keep a pointer or write through it.
func loadPointers(dst strided, c *Column, n int) {
	kept := c.clone(n, n)
	for row := range n {
		p := kept.at(row)
		if c.IsNull(row) {
			p = nil
		}
		*(*unsafe.Pointer)(dst.at(row)) = p
	}
}

// Store appends values to the columns. It skips a column that is nil.
func (b Binding[T]) Store(columns []*Column, values []T) {
	if len(values) == 0 {
		return
	}
	for i, member := range b.members {
		c, src := columns[i], fieldOf(values, member)
		if c == nil {
			continue
		}
		c.mustHold(member.Type)
		first := c.len
		if member.Field.Type.Kind() != reflect.Pointer {
			c.layout.copy(c.extend(len(values)), src, len(values), nil)
			continue
		}
		c.AppendZeros(len(values))
		for row := range values {
			if p := *(*unsafe.Pointer)(src.at(row)); p == nil {
				c.SetNull(first + row)
			} else {
				c.layout.copy(strided{base: c.data.at(first + row)}, strided{base: p}, 1, nil)
			}
		}
	}
}

func fieldOf[T any](values []T, member Member) strided {
	return strided{unsafe.Pointer(&values[0]), unsafe.Sizeof(values[0])}.shift(member.Field.Offset)
}
