package ledger

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A Shape is what a state's stored keys and values mean. It never changes, but for members that are added.
type Shape struct {
	Kind   string     `json:"kind"`
	Key    []KeyField `json:"key"`
	Value  string     `json:"value"`
	Shards int        `json:"shards"`
	// Use names a state's windows, or says that it is for dedupe or is an index.
	Use string `json:"use,omitempty"`
	// Members are those of a value that is an object or an array.
	Members []string `json:"members,omitempty"`
	// Space is where the values lie, unless that is under the state's name.
	Space string `json:"space,omitempty"`
}

// A KeyField is one field of a state's key.
type KeyField struct {
	Name   string `json:"name"`
	Format string `json:"format"`
}

// ShapeOf describes a state with that key and codec.
func ShapeOf(m states.Map, key tuple.Schema, codec *states.Codec) Shape {
	shape := Shape{Kind: m.Settings().Kind.String(), Key: []KeyField{}, Value: codec.Format(), Members: codec.Members(), Shards: m.Store().Info().Shards}
	for _, field := range key {
		shape.Key = append(shape.Key, KeyField{field.Name, keyFormat(field.Type)})
	}
	if space := m.Space(len(key) > 0); space != m.Settings().Name {
		shape.Space = space
	}
	return shape
}

// keyFormat names the text of a key field, whatever its Go type is called.
func keyFormat(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt() || zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "number"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.String || t == reflect.TypeFor[[]byte]():
		return "string"
	}
	return "text"
}

// check refuses to use the stored state as one of another shape.
func (s Shape) check(state string, wanted Shape) error {
	if s.Kind == wanted.Kind && slices.Equal(s.Key, wanted.Key) && s.Value == wanted.Value && s.Shards == wanted.Shards && s.Use == wanted.Use &&
		s.Space == wanted.Space {
		for _, member := range s.Members {
			if !slices.Contains(wanted.Members, member) {
				return incompatible("the values of state %q have the member %q, which its new type would lose or misread: "+
					"keep that member, or give the state a new name", state, member)
			}
		}
		return nil
	}
	return incompatible("state %q is stored as %v, but is now described as %v: describe it as before, or give it a new name", state, s, wanted)
}

func (s Shape) String() string {
	fields := make([]string, len(s.Key))
	for i, field := range s.Key {
		fields[i] = field.Name + " " + field.Format
	}
	text := fmt.Sprintf("%s (%s) -> %s", s.Kind, strings.Join(fields, ", "), s.Value)
	if s.Shards > 1 {
		text += fmt.Sprintf(" in %d shards", s.Shards)
	}
	if s.Space != "" {
		text += " in " + s.Space
	}
	if s.Use != "" {
		text += " for " + s.Use
	}
	return text
}

// GlobalKey is the key of a state's ungrouped value.
func GlobalKey(m states.Map) string { return cmp.Or(m.Store().Info().GlobalKey, "$GLOBAL$") }
