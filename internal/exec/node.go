package exec

import (
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A node is one of the plan's, in a program.
type node struct {
	*plan.Node
	// Spout is that of a Source, or the topic's of a Receive.
	Spout spouts.Spout
	// Function is the plan's, but does not borrow if its inputs are better copied than its outputs.
	Function ops.Function
	index    int
	input    *node
	outputs  []*node
	stage    *stage
	// lives says, for each field that leaves the node, how long its strings last.
	lives []life
	state *state // the one that it writes or reads
}

// places finds fields among those that reach the node.
func (n *node) places(fields tuple.Schema) []int { return placesIn(n.arrives(n.input), fields) }

func placesIn(schema, fields tuple.Schema) []int {
	places := make([]int, len(fields))
	for i, field := range fields {
		places[i] = schema.Index(field.Name)
	}
	return places
}

// arrives is the fields that reach the node from one input. A bolt or a merge gets the same from all.
func (n *node) arrives(from *node) tuple.Schema {
	switch n.Op {
	case plan.Bolt:
		return n.Bolt.In
	case plan.Merge:
		return n.Schema
	}
	return from.Schema
}

// alwaysRuns reports whether the node has work in a partition that gets no rows.
func (n *node) alwaysRuns(partition int) bool {
	endsBatch := n.IndexName() != "" || n.Op == plan.Send
	return n.emitsIfEmpty(partition) || n.Op == plan.Bolt || n.Op == plan.DeadLetters || endsBatch && partition == n.stage.width-1
}
