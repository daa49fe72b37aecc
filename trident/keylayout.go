package trident

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/tuple"
)

// A keyLayout matches a reader's key type to a stored key, for one call.
type keyLayout struct {
	shape ledger.Shape
	// The same columns, in the order of the type's members and in that of the key's fields.
	members, fields []*tuple.Column
}

// bindKey takes K as a key's only field, which then has no name yet, or else as a struct of its fields.
func bindKey[K any]() (tuple.Binding[K], error) {
	if only := Field[K](""); tuple.CanKey(only.Spec().Type) {
		return tuple.BindField(only), nil
	}
	key, err := tuple.BindStruct[K]()
	for _, member := range key.Schema() {
		if !tuple.CanKey(member.Type) {
			return key, fmt.Errorf("no key has a field like %v: use the type that GroupBy was given", member)
		}
	}
	return key, err
}

// layout gives nil if no job has made the state.
func (r *Reader[K, V]) layout(ctx context.Context) (*keyLayout, error) {
	stored, err := r.reader.Shape(ctx)
	if stored == nil {
		return nil, err
	}
	members := r.key.Schema()
	if len(members) == 1 && members[0].Name == "" && len(stored.Key) == 1 {
		members[0].Name = stored.Key[0].Name
	}
	place := func(member tuple.Spec) int {
		return slices.IndexFunc(stored.Key, func(field ledger.KeyField) bool { return field.Name == member.Name })
	}
	key := slices.SortedStableFunc(slices.Values(members), func(a, b tuple.Spec) int { return place(a) - place(b) })
	layout := &keyLayout{shape: ledger.ShapeOf(r.state, key, r.codec), members: members.Columns()}
	for _, field := range key {
		layout.fields = append(layout.fields, layout.members[members.Index(field.Name)])
	}
	if !slices.Equal(stored.Key, layout.shape.Key) {
		return nil, fmt.Errorf("%w: state %q is stored as %v, and %v is not its key: use the type of its only field, or a struct with a member named after each",
			ErrIncompatible, r.state.Settings().Name, stored, reflect.TypeFor[K]())
	}
	if err := r.reader.Check(*stored, layout.shape); err != nil {
		return nil, err
	}
	return layout, nil
}

func (r *Reader[K, V]) parse(layout *keyLayout, names []string) ([]K, error) {
	if len(layout.fields) == 0 {
		return make([]K, len(names)), nil
	}
	state := r.state.Settings().Name
	for _, column := range layout.members {
		column.Reset()
	}
	for _, name := range names {
		if err := tuple.ParseKey(name, layout.fields); err != nil {
			return nil, ledger.BadValue(state, name, err)
		}
	}
	for i, member := range r.key.Schema() {
		if row := layout.members[i].FirstNull(); row >= 0 && !member.Nullable {
			return nil, fmt.Errorf("key %.200q of state %q has a null field: make that field a pointer in the reader's key type", names[row], state)
		}
	}
	var scratch []K
	return r.key.Load(layout.members, len(names), &scratch), nil
}
