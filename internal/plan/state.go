package plan

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// persist gives the fields of the state's taps.
func (c checker) persist() tuple.Schema {
	if c.unknown {
		return nil
	}
	if fold := c.Combiner.Fold; fold != nil && (fold.NewMerger == nil || fold.Out.Type == nil) {
		c.report("%s gives a result for one batch, which no state can keep: use ops.Reduce", c.Combiner.Init.Name)
		c.unknown = true
		return nil
	}
	schema := append(slices.Clone(c.Input.Schema[:len(c.Fields)]), c.Combiner.Stored())
	if c.Window != nil {
		c.checkWindows()
		schema = append(schema, ops.WindowEnd.Spec())
	}
	if c.Window != nil || c.Combiner.Fold != nil {
		c.distinct("the state", schema)
	}
	return schema
}

func (c checker) checkTarget() {
	var name string
	var key tuple.Schema
	var value tuple.Spec
	switch static := c.Static; {
	case static != nil && static.Err != nil:
		c.report("the static state %s: %w", static.Name, static.Err)
		return
	case static != nil && (static.New == nil || static.Value == nil):
		c.report("the static state is empty: make one with ops.StaticMap or the like")
		return
	case static != nil:
		name, key, value = static.Name, static.Key, tuple.Spec{Name: "values", Type: static.Value}
	case c.Target == nil:
		c.report("StateQuery needs a state that PersistAggregate of this topology returned")
		return
	case c.Target.unknown:
		return
	default:
		name, key, value = c.Target.State.Settings().Name, c.Target.Fields, c.Target.Combiner.Stored()
		store := c.Target.State.Store()
		if _, lists := store.(states.Scanner); c.Scans && !lists && c.Target.State.Validate() == nil {
			c.report("%s lists the keys of state %q, which %s cannot do: look keys up with ops.MapGet, or use a store that is a states.Scanner",
				c.Function.Name, name, store.Info().Name)
		}
	}
	if c.Function.New == nil || c.Function.Err != nil {
		return
	}
	if !sameTypes(c.Fields, key) {
		c.report("%s looks up %v, but state %q has the key %v: give fields of those types, in that order",
			c.Function.Name, plain(c.Fields), name, plain(key))
	}
	if c.Value.Type != value.Type {
		c.report("%s expects a %v, but state %q holds %v: give its output that type", c.Function.Name, c.Value.Type, name, value)
	}
}

func sameTypes(a, b tuple.Schema) bool {
	return slices.EqualFunc(a, b, func(a, b tuple.Spec) bool { return a.Type == b.Type })
}

func plain(schema tuple.Schema) tuple.Schema {
	schema = slices.Clone(schema)
	for i := range schema {
		schema[i].Nullable = false
	}
	return schema
}

// Stored is the type of the values in the state of a Persist or a Dedupe. It is nil if a mistake hides it.
func (n *Node) Stored() reflect.Type {
	if n.Op == Dedupe {
		return reflect.TypeFor[int64]()
	}
	if init := n.Combiner.Init; init.Err != nil || len(init.Out) != 1 || n.Combiner.Fold != nil && n.Combiner.Fold.NewMerger == nil {
		return nil
	}
	return n.Combiner.Stored().Type
}

// IndexName names the second state that windows or a Dedupe need, which lists their keys by the time that they are due.
// It is empty for any other node.
func (n *Node) IndexName() string {
	if n.Op == Dedupe || n.Op == Persist && n.Window != nil {
		return n.State.Settings().Name + ".index"
	}
	return ""
}

func (c checker) sink() {
	switch name := cmp.Or(c.Sink.Name, "the sink"); {
	case c.Sink.Err != nil:
		c.report("%s: %w", name, c.Sink.Err)
	case c.Sink.New == nil || c.Sink.Log == nil:
		c.report("the sink is empty: make one with package kafkastate")
	default:
		c.find(name, c.Sink.In)
	}
}
