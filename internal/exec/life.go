package exec

import (
	"slices"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A life is how long the bytes behind a column's strings or byte slices stay as they are.
type life int

const (
	forever life = iota
	thisBatch
	thisChunk
)

// traceLives settles where strings are copied. The node's inputs have had their turn.
func (n *node) traceLives() {
	if n.Function.Substrings && slices.ContainsFunc(n.Function.Out, n.isKeptLater) {
		n.Function.Borrows = false
	}
	n.lives = n.outputLives()
}

// isKeptLater reports whether a later function of the stage may keep the field.
func (n *node) isKeptLater(field tuple.Spec) bool {
	return n.Schema.Index(field.Name) >= 0 && slices.ContainsFunc(n.outputs, func(next *node) bool {
		f := next.Function
		if next.Op == plan.Aggregate {
			f = next.Combiner.Init
		}
		return next.stage == n.stage && (!f.Borrows && f.In.Index(field.Name) >= 0 || next.isKeptLater(field))
	})
}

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

// mustCopy lists the function's inputs that it may keep for longer than they last.
func (n *node) mustCopy(f ops.Function) (inputs []int) {
	for i, field := range f.In {
		if !f.Borrows && n.inputLife(field.Name) != forever {
			inputs = append(inputs, i)
		}
	}
	return inputs
}
