package plan

import (
	"slices"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// infer works out each node's outputs, schema and partitioning, and reports every field that is missing or mistyped.
func (g *Graph) infer() (found mistakes) {
	for _, n := range g.Nodes {
		n.Outputs, n.unknown = nil, false
		for _, input := range n.Inputs() {
			input.Outputs = append(input.Outputs, n)
			n.unknown = n.unknown || input.unknown
		}
		if n.Err != nil {
			found.add(n.Site, "%w", n.Err)
			n.unknown = true
			continue
		}
		n.Schema = checker{n, &found}.schema()
		n.spread, n.Clock, n.Records = n.partitioning(), n.clock(), n.records()
		if n.pruned && n.Op != Persist {
			n.Schema = n.onlyRead(n.Schema)
		}
	}
	return found
}

// A checker derives one node's schema.
type checker struct {
	*Node
	found *mistakes
}

func (c checker) report(format string, args ...any) { c.found.add(c.Site, format, args...) }

func (c checker) schema() tuple.Schema {
	switch c.Op {
	case Source:
		return c.source()
	case Request:
		return tuple.SchemaOf(Args)
	case Each:
		if c.Window != nil {
			return c.assignWindows()
		}
		return c.apply(c.Function)
	case EventTime, ProcessingTime, Number:
		return c.applyClock()
	case Dedupe:
		return c.dedupe()
	case Merge:
		return c.merge()
	case Join:
		return c.join()
	case DeadLetters:
		return tuple.SchemaOf(DeadStream, DeadPlace, DeadRecord, DeadError, DeadLate)
	case Publish:
		c.sink()
		return nil
	case Tap:
		if c.Port == Closed && c.Input.Window == nil {
			c.report("Closed needs a state with windows: call Window before PersistAggregate")
		}
		return c.Input.Schema
	case Query:
		c.checkTarget()
		return c.apply(c.Function)
	case Project:
		return c.distinct("Project", c.find("Project", c.Fields))
	case Aggregate:
		return c.aggregate()
	case Persist:
		return c.persist()
	case Bolt:
		return c.bolt()
	case Partitioned:
		return c.partitioned()
	case Send, Receive:
		return c.Input.Schema
	}
	if c.Name != "" { // Behind a shuffle that no call names, the Aggregate checks the fields.
		c.key(c.Name)
	}
	return c.Input.Schema
}

func (c checker) source() tuple.Schema {
	if c.Spout == nil {
		c.report("stream %q has no spout", c.Name)
		c.unknown = true
		return nil
	}
	info := c.Spout.Info()
	if info.Err != nil {
		c.report("the spout of stream %q: %w", c.Name, info.Err)
		c.unknown = len(info.Fields) == 0
	}
	return c.distinct("the spout", info.Fields)
}

// usable reports a function that cannot run.
func (c checker) usable(f ops.Function) bool {
	switch {
	case f.Err != nil:
		c.report("%s: %w", f.Name, f.Err)
	case f.New == nil:
		c.report("the operator is empty: make one with a function of package ops")
	case slices.ContainsFunc(slices.Concat(f.In, f.Out), func(s tuple.Spec) bool { return s.Type == nil }):
		c.report("%s has a field with no type", f.Name)
	case f.Shape == ops.Selects && len(f.Out) > 0:
		c.report("%s selects rows, so it cannot have outputs", f.Name)
	default:
		return true
	}
	c.unknown = true
	return false
}

func (c checker) apply(f ops.Function) tuple.Schema {
	if !c.usable(f) {
		return slices.Clone(c.Input.Schema)
	}
	return c.extend(f)
}

// extend gives the input's fields with the function's outputs.
func (c checker) extend(f ops.Function) tuple.Schema {
	schema := slices.Clone(c.Input.Schema)
	c.find(f.Name, f.In)
	for _, out := range c.distinct(f.Name, f.Out) {
		i := schema.Index(out.Name)
		if i < 0 {
			schema = append(schema, out)
			continue
		}
		if f.In.Index(out.Name) < 0 && !c.Overwrites {
			c.report("%s adds the field %q, but the stream already has %v: name it otherwise, or drop the old one with Project",
				f.Name, out.Name, c.Input.Schema)
		}
		schema[i] = out
	}
	return schema
}

func (c checker) key(who string) tuple.Schema {
	keys := c.distinct(who, c.find(who, c.Fields))
	for _, key := range keys {
		if !tuple.CanKey(key.Type) {
			c.report("%s cannot make a key of %v: group by strings, numbers, booleans, bytes or types that marshal as text", who, key)
		}
	}
	return keys
}

func (c checker) aggregate() tuple.Schema {
	grouping := *c.Node
	if c.Input.Op == Shuffle && c.Input.Name == "" && !c.PerPartition {
		grouping.Site = c.Input.Site // That is the line of the GroupBy.
	}
	keys := checker{&grouping, c.found}.key("GroupBy")
	init := c.Combiner.Init
	if !c.usable(init) {
		return keys
	}
	if c.Combiner.NewMerger == nil || init.Shape != ops.OneToOne || len(init.Out) != 1 {
		c.report("%s is no combiner: it needs a merger, and an Init that gives one value for each row", init.Name)
		c.unknown = true
		return keys
	}
	value := init.Out[0]
	if value.Nullable {
		c.report("the result of %s is a pointer: make it a plain value, or a struct that holds the pointer", init.Name)
	}
	if keys.Index(value.Name) >= 0 {
		c.report("%s names its result %q, as a field of the key is named: name it otherwise", init.Name, value.Name)
	}
	if c.Part == Final {
		c.find(init.Name, init.Out)
	} else {
		c.find(init.Name, init.In)
	}
	value.Nullable = len(keys) == 0 && !c.Combiner.ZeroIfEmpty && c.EmitsIfEmpty()
	return append(keys, value)
}

// EmitsIfEmpty reports whether an Aggregate gives a row even for a batch with none.
func (n *Node) EmitsIfEmpty() bool {
	return len(n.Fields) == 0 && n.Part != Partial && !n.FeedsState
}

// find looks up fields in the node's input.
func (c checker) find(who string, wanted tuple.Schema) tuple.Schema {
	return c.findIn(c.Input, who, wanted)
}

func (c checker) findIn(input *Node, who string, wanted tuple.Schema) tuple.Schema {
	have, found := input.Schema, slices.Clone(wanted)
	for i, want := range wanted {
		switch at := have.Index(want.Name); {
		case input.unknown:
		case at < 0:
			c.report("%s reads the field %q, but the stream has only %v: use one of those, or add it with Each", who, want.Name, have)
		case have[at].Type != want.Type:
			c.report("%s reads %q as %v, but the stream has %v: use that type, or convert it with ops.Map", who, want.Name, want.Type, have[at])
		default:
			found[i] = have[at]
		}
	}
	return found
}

func (c checker) distinct(who string, schema tuple.Schema) tuple.Schema {
	for i, spec := range schema {
		if spec.Name == "" {
			c.report("%s has a field with no name", who)
		} else if schema.Index(spec.Name) != i {
			c.report("%s has the field %q twice", who, spec.Name)
		}
	}
	return schema
}
