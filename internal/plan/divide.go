package plan

import (
	"slices"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A Route says which lane of a group writes a key of a state.
type Route struct {
	// Fields are the places in the key of those that choose the lane. With none there is one lane.
	Fields []int
	// By is the producers' partitioner, if the lanes are a stream's partitions, and is empty if they are a topic's.
	By groups.Partitioner
}

// laning is what is known of the lanes that a node's rows lie in.
type laning struct {
	input *Node // the Source or Receive whose lanes they are, or nil if there are several
	// If known, rows that agree in the fields share a lane.
	known  bool
	fields []string
	by     groups.Partitioner
}

// divide puts a topic before each step that must see all rows of a key, unless they share a lane already.
//
//	Count by word           Count by word
//	state counts        =>  send by word
//	                        receive
//	                        final Count by word
//	                        state counts
func (g *Graph) divide() {
	lanes := map[*Node]laning{}
	for _, n := range slices.Clone(g.Nodes) {
		if n.Root().Op == Request {
			continue
		}
		in := n.laningOfInputs(lanes)
		if n.Op == Persist || n.Op == Dedupe || n.Op == Number {
			key := n.Fields
			if n.Window != nil {
				key = key[:len(key)-1] // A group's sessions merge, so its windows stay together.
			}
			if !in.known || slices.ContainsFunc(in.fields, func(name string) bool { return key.Index(name) < 0 }) {
				in = laning{input: g.cutBefore(n, key), known: true, fields: key.Names()}
			}
			n.Route = Route{By: in.by}
			for _, name := range in.fields {
				n.Route.Fields = append(n.Route.Fields, key.Index(name))
			}
		}
		lanes[n] = n.laningAfter(in)
	}
}

func (n *Node) laningOfInputs(lanes map[*Node]laning) laning {
	in := lanes[n.Input]
	for _, input := range n.MoreInputs {
		switch other := lanes[input]; {
		case other.input != in.input:
			return laning{}
		case !other.known || other.by != in.by || !slices.Equal(other.fields, in.fields):
			in.known = false
		}
	}
	return in
}

func (n *Node) laningAfter(in laning) laning {
	written := slices.Concat(n.Function.Out, n.Combiner.Init.Out)
	switch {
	case n.Op == Source:
		return laning{input: n}
	case n.Op == Partitioned && in.input != nil && in.input.Op == Source:
		return laning{input: in.input, known: true, fields: n.Fields.Names(), by: n.Partitioner}
	case n.Op == Persist && n.Window != nil:
		written = tuple.SchemaOf(ops.WindowEnd)
	}
	lost := func(name string) bool {
		return n.Op == Bolt || n.Op == Join || written.Index(name) >= 0 || n.Schema.Index(name) < 0
	}
	if slices.ContainsFunc(in.fields, lost) {
		return laning{input: in.input}
	}
	return in
}

// cutBefore returns the Receive.
func (g *Graph) cutBefore(n *Node, key tuple.Schema) *Node {
	send := &Node{Op: Send, Site: n.Site, Name: "to-" + n.State.Settings().Name, Fields: key, Target: n}
	switch n.Op {
	case Number:
		send.Name = "to-counter-" + n.Name
	case Persist, Dedupe:
		send.Carries = n.Clock
	}
	receive := &Node{Op: Receive, Site: n.Site, Name: send.Name, Carries: send.Carries}
	g.insertBefore(n, send)
	g.insertBefore(n, receive)
	if n.Op == Persist {
		g.insertBefore(n, &Node{Op: Aggregate, Part: Final, Site: n.Site, Fields: n.Fields, Combiner: n.Combiner, FeedsState: true})
	}
	return receive
}

func (c checker) partitioned() tuple.Schema {
	c.key("PartitionedBy")
	if !slices.Contains([]groups.Partitioner{groups.Murmur2, groups.CRC32, groups.FNV1a}, c.Partitioner) {
		c.report("PartitionedBy does not know the partitioner %q: give groups.Murmur2, groups.CRC32 or groups.FNV1a", c.Partitioner)
	}
	if slices.ContainsFunc(c.upstream(), func(up *Node) bool { return up.startsOrdered() && up.Op != Query || len(up.MoreInputs) > 0 }) {
		c.report("PartitionedBy speaks of the partitions of one spout: move it ahead of any merge, join, state or counter")
	}
	return c.Input.Schema
}
