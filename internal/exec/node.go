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
	Spout   spouts.Spout
	index   int
	input   *node
	outputs []*node
	stage   *stage
	// lives says, for each field that leaves the node, how long its strings last.
	lives []life
	state *state // the one that it writes or reads
}

// A life is how long the bytes behind a column's strings or byte slices stay as they are.
type life int

const (
	forever life = iota
	thisBatch
	thisChunk
)

func (n *node) outputLives() []life {
	lives := make([]life, len(n.Schema))
	for i, field := range n.Schema {
		switch f := n.Function; {
		case !plan.IsText(field.Type):
		case n.Op == plan.Source && n.Spout.Info().Borrows, n.Op == plan.Receive, n.Op == plan.Persist:
			lives[i] = thisChunk
		case n.input == nil || n.Op == plan.Bolt:
		case n.Op == plan.Join && n.Input.Fields.Index(field.Name) >= 0:
			lives[i] = thisChunk // The key lies in the worker's table, which its next task uses again.
		case n.Op == plan.Merge || n.Op == plan.Join:
			lives[i] = thisBatch
		case n.Op == plan.Aggregate:
			if n.Fields.Index(field.Name) >= 0 {
				lives[i] = thisBatch
			}
		case f.Out.Index(field.Name) >= 0:
			if f.Borrows {
				lives[i] = thisChunk
			}
		case f.In.Index(field.Name) < 0 || f.Borrows:
			lives[i] = n.inputLife(field.Name)
		}
	}
	return lives
}

// inputLife is how long a field lasts as it reaches the node.
func (n *node) inputLife(field string) life {
	lasts := n.input.lives[n.input.Schema.Index(field)]
	if n.input.stage != n.stage {
		return min(lasts, thisBatch) // The exchange copied it.
	}
	return lasts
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

// mustCopy lists the function's inputs that it may keep for longer than they last.
func (n *node) mustCopy(f ops.Function) (inputs []int) {
	for i, field := range f.In {
		if !f.Borrows && n.inputLife(field.Name) != forever {
			inputs = append(inputs, i)
		}
	}
	return inputs
}

// alwaysRuns reports whether the node has work in a partition that gets no rows.
func (n *node) alwaysRuns(partition int) bool {
	endsBatch := n.IndexName() != "" || n.Op == plan.Send
	return n.emitsIfEmpty(partition) || n.Op == plan.Bolt || n.Op == plan.DeadLetters || endsBatch && partition == n.stage.width-1
}
