package tuple

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"unicode"
)

// A Member is a struct's field and the column that it stands for.
//
// The column's name is the field's trident tag, else the name in its json tag, else its Go name in snake case
// (UnitPrice is unit_price). Unexported fields and those named "-" are left out, and an embedded struct lends its
// members. A pointer, or a tag such as default:"1", opts in to nulls. A default is written as in a key, but without
// escapes: a time.Duration's is in nanoseconds.
type Member struct {
	Spec
	// Field's Offset counts from the start of the outermost struct.
	Field reflect.StructField
	// Default has one row, the value that stands in for null. It is nil without a default tag.
	Default *Column

	owner reflect.Type
}

// Gather appends to dst the member of the given rows of structs, which is a column of its struct. It must not be a
// pointer.
func (m Member) Gather(dst, structs *Column, rows []int32) {
	if m.check(dst, structs, rows); len(rows) > 0 {
		dst.layout.copy(dst.extend(len(rows)), structs.data.shift(m.Field.Offset), len(rows), rows)
	}
}

// Scatter is the reverse of Gather: it sets the member in row rows[i] of structs to row i of src.
func (m Member) Scatter(structs, src *Column, rows []int32) {
	m.check(src, structs, rows)
	for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
		for end < len(rows) && rows[end] == rows[end-1]+1 {
			end++
		}
		src.mustHave(end - 1)
		dst := strided{structs.data.at(int(rows[start])), structs.data.stride}.shift(m.Field.Offset)
		src.layout.copy(dst, strided{src.data.at(start), src.data.stride}, end-start, nil)
	}
}

func (m Member) check(values, structs *Column, rows []int32) {
	values.mustHold(m.Field.Type)
	structs.mustHold(m.owner)
	for _, row := range rows {
		structs.mustHave(int(row))
	}
}

// Members lists the members of the struct type t.
func Members(t reflect.Type) ([]Member, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct: wrap the values in one, a field for each column", t)
	}
	members, err := appendMembers(nil, t, 0)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", t, err)
	}
	if len(members) == 0 && t.NumField() > 0 {
		return nil, fmt.Errorf("%v has no exported field: start the fields' names with a capital", t)
	}
	for i := range members {
		members[i].owner = t
	}
	return members, nil
}

func appendMembers(members []Member, t reflect.Type, offset uintptr) ([]Member, error) {
	for field := range t.Fields() {
		field.Offset += offset
		jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		tag := cmp.Or(field.Tag.Get("trident"), jsonName)
		var err error
		switch {
		case tag == "-":
		case field.Anonymous && tag == "" && field.Type.Kind() == reflect.Struct && !isText(field.Type):
			members, err = appendMembers(members, field.Type, field.Offset)
		case field.Anonymous && tag == "" && field.Type.Kind() == reflect.Pointer:
			err = fmt.Errorf("%v is embedded as a pointer: embed the struct itself, or name the field", field.Type)
		case field.IsExported():
			members, err = appendMember(members, field, cmp.Or(tag, snakeCase(field.Name)))
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

func appendMember(members []Member, field reflect.StructField, name string) ([]Member, error) {
	for _, other := range members {
		if other.Name == name {
			return nil, fmt.Errorf("%s and %s both stand for the field %q: rename one with a trident tag", other.Field.Name, field.Name, name)
		}
	}
	member := Member{Spec: specOf(name, field.Type), Field: field}
	if text, ok := field.Tag.Lookup("default"); ok {
		if member.Nullable {
			return nil, fmt.Errorf("%s is a pointer and has a default: keep one of the two", field.Name)
		}
		member.Nullable, member.Default = true, NewColumn(member.Type)
		if err := member.Default.AppendParsed(text); err != nil {
			return nil, fmt.Errorf("the default of %s: %w", field.Name, err)
		}
	}
	return append(members, member), nil
}

func snakeCase(name string) string {
	var snake []rune
	letters := []rune(name)
	for i, r := range letters {
		// In an acronym, a word starts at the last capital (HTTPCode), unless only a plural's s follows (IDs).
		endsAcronym := i+1 < len(letters) && unicode.IsLower(letters[i+1]) && string(letters[i+1:]) != "s"
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' && (!unicode.IsUpper(letters[i-1]) || endsAcronym) {
			snake = append(snake, '_')
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake)
}
