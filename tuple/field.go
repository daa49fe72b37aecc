package tuple

import (
	"reflect"
	"slices"
	"strings"
)

// A Field names a column of a stream and fixes its Go type.
//
// A pointer type opts in to nulls: Field[*int64]("n") is the same column as Field[int64]("n"), with nil for null.
type Field[T any] string

// Spec describes the field's column.
func (f Field[T]) Spec() Spec { return specOf(string(f), reflect.TypeFor[T]()) }

// A Ref is a [Field] of any type.
type Ref interface {
	Spec() Spec
}

// A Spec describes one column.
type Spec struct {
	Name string
	Type reflect.Type
	// Nullable says of an output that it may be null, and of an input that it accepts null.
	Nullable bool
}

func specOf(name string, t reflect.Type) Spec {
	if t.Kind() == reflect.Pointer {
		return Spec{Name: name, Type: t.Elem(), Nullable: true}
	}
	return Spec{Name: name, Type: t}
}

// String is the name and the type, with a question mark if the column is nullable.
func (s Spec) String() string {
	text := s.Name + " " + strings.ReplaceAll(s.Type.String(), "[]uint8", "[]byte")
	if s.Nullable {
		text += "?"
	}
	return text
}

// A Schema is a list of columns.
type Schema []Spec

// SchemaOf lists the columns of some fields.
func SchemaOf(fields ...Ref) Schema {
	schema := make(Schema, len(fields))
	for i, field := range fields {
		schema[i] = field.Spec()
	}
	return schema
}

// Index is the place of the named column, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(spec Spec) bool { return spec.Name == name })
}

// Names lists the columns' names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, spec := range s {
		names[i] = spec.Name
	}
	return names
}

// Columns makes an empty column for each spec.
func (s Schema) Columns() []*Column {
	columns := make([]*Column, len(s))
	for i, spec := range s {
		columns[i] = NewColumn(spec.Type)
	}
	return columns
}

func (s Schema) String() string {
	specs := make([]string, len(s))
	for i, spec := range s {
		specs[i] = spec.String()
	}
	return "(" + strings.Join(specs, ", ") + ")"
}
