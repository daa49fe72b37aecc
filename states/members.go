package states

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Members lists what the default codec stores within an object or an array, each as its path and its format, such as
// "price.cents integer" or "tags.* string". A job may add to them, since a new member starts at zero.
func (c *Codec) Members() []string {
	if c.format == "custom" {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(appendMembers(nil, "", c.typ, nil))))
}

// appendMembers adds the members of t, which lies within the outer types.
func appendMembers(dst []string, path string, t reflect.Type, outer []reflect.Type) []string {
	if format := jsonFormat(t); format != "object" && format != "array" || slices.Contains(outer, t) {
		return dst
	}
	outer = append(outer, t)
	add := func(name string, member reflect.Type) {
		member = pointee(member)
		dst = appendMembers(append(dst, path+name+" "+jsonFormat(member)), path+name+".", member, outer)
	}
	if t.Kind() != reflect.Struct {
		add("*", t.Elem())
		return dst
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Tag.Get("json") == "-":
		case name == "" && field.Anonymous && pointee(field.Type).Kind() == reflect.Struct:
			dst = appendMembers(dst, path, pointee(field.Type), outer)
		default:
			add(strings.ToLower(cmp.Or(name, field.Name)), field.Type) // encoding/json ignores case.
		}
	}
	return dst
}

func pointee(t reflect.Type) reflect.Type {
	// A named pointer type may point to itself.
	for t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	return t
}
