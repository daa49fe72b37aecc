package plan

import (
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// markRead works out which of each node's fields something downstream reads.
func (g *Graph) markRead() {
	for _, n := range slices.Backward(g.Nodes) {
		n.Read = map[string]bool{}
		if len(n.Outputs) == 0 && n.Root().Op == Request {
			mark(n.Read, n.Schema) // They are the reply.
		}
		for _, out := range n.Outputs {
			out.markInputs(n.Read)
		}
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
	case n.Op == Shuffle:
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
