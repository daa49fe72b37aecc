package plan

import (
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

func (c checker) merge() tuple.Schema {
	schema := slices.Clone(c.Input.Schema)
	for _, input := range c.MoreInputs {
		schema = slices.DeleteFunc(schema, func(s tuple.Spec) bool { return input.Schema.Index(s.Name) < 0 })
		for i, field := range schema {
			other := input.Schema[input.Schema.Index(field.Name)]
			if other.Type != field.Type {
				c.report("Merge gets both %v and %v: convert one with ops.Map, or drop it with Project", field, other)
			}
			schema[i].Nullable = field.Nullable || other.Nullable
		}
	}
	return schema
}

func (c checker) join() tuple.Schema {
	if c.unknown {
		return nil
	}
	schema := slices.Clone(c.Input.Fields)
	for _, side := range c.Inputs() {
		if !sameTypes(side.Fields, c.Input.Fields) {
			c.report("one side of the join has the key %v, and another %v: give fields of the same types, in the same order",
				plain(c.Input.Fields), plain(side.Fields))
			c.unknown = true
			return nil
		}
		for _, field := range side.Schema {
			if at := side.Fields.Index(field.Name); at >= 0 {
				schema[at].Nullable = schema[at].Nullable || field.Nullable
				continue
			}
			if schema.Index(field.Name) >= 0 {
				c.report("two sides of the join have the field %q: drop one with Project, or rename it with ops.Map", field.Name)
			}
			field.Nullable = field.Nullable || side.Outer && !side.Zeros
			schema = append(schema, field)
		}
	}
	return schema
}
