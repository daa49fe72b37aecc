package plan

import (
	"maps"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// markRead works out which of each node's fields something downstream reads.
func (g *Graph) markRead() {
	letters := slices.ContainsFunc(g.Nodes, is(DeadLetters))
	for _, n := range slices.Backward(g.Nodes) {
		n.Read = map[string]bool{}
		if n.Op == Source && letters {
			mark(n.Read, n.RecordFields())
		}
		if n.Op == Shuffle && n.Kept {
			mark(n.Read, n.Fields)
		}
		if len(n.Outputs) == 0 && n.Root().Op == Request {
			mark(n.Read, n.Schema) // They are the reply.
		}
		for _, out := range n.Outputs {
			out.markInputs(n.Read)
		}
		// A name that a join's other side supplies must not keep a field of that name alive on this one.
		maps.DeleteFunc(n.Read, func(name string, _ bool) bool { return n.Schema.Index(name) < 0 })
	}
}

func (n *Node) markInputs(read map[string]bool) {
	switch {
	case n.Op == Persist || n.Op == Aggregate && n.Part == Final:
		mark(read, n.Input.Schema)
		return
	case n.Op == Aggregate:
		mark(read, slices.Concat(n.Fields, n.Combiner.Init.In))
		return
	case n.Op == Bolt:
		mark(read, n.Bolt.In)
		return
	case n.Op == Publish:
		mark(read, n.Sink.In)
	case n.Op == Shuffle || n.Op == Partitioned:
		mark(read, n.Fields)
	}
	mark(read, n.Function.In)
	for name := range n.Read {
		if n.Function.Out.Index(name) < 0 {
			read[name] = true
		}
	}
}

func mark(read map[string]bool, fields tuple.Schema) {
	for _, field := range fields {
		read[field.Name] = true
	}
}

func (n *Node) onlyRead(fields tuple.Schema) tuple.Schema {
	return slices.DeleteFunc(slices.Clone(fields), func(s tuple.Spec) bool { return !n.Read[s.Name] })
}
