package trident

import (
	"errors"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/plan"
	"github.com/gotrident/go-trident/tuple"
)

// A Grouping is a stream, and the way in which its rows are shared among a bolt's tasks.
type Grouping struct {
	stream  *Stream
	shuffle plan.Node
}

// ShuffleGrouping spreads the rows evenly. A retry may spread them otherwise.
func (s *Stream) ShuffleGrouping() Grouping {
	return Grouping{s, plan.Node{Site: site(), Routing: plan.Evenly}}
}

// FieldsGrouping sends rows that agree in the fields to one task: the same in every batch and process, for the same
// number of tasks.
func (s *Stream) FieldsGrouping(field tuple.Ref, more ...tuple.Ref) Grouping {
	key, err := schemaOf(append([]tuple.Ref{field}, more...))
	return Grouping{s, plan.Node{Site: site(), Fields: key, Err: err}}
}

// GlobalGrouping sends every row to task 0.
func (s *Stream) GlobalGrouping() Grouping { return Grouping{s, plan.Node{Site: site()}} }

// AllGrouping sends every row to every task. The tasks share what the row's fields point to, and must not change it.
func (s *Stream) AllGrouping() Grouping {
	return Grouping{s, plan.Node{Site: site(), Routing: plan.ToAll}}
}

// NewBolt adds a batch bolt or a committer with so many parallel tasks, and returns what it emits. Every input must
// have the fields that the bolt reads. A task finishes a batch only after all the tasks before it have.
func (t *Topology) NewBolt(name string, tasks int, bolt ops.Bolt, input Grouping, more ...Grouping) *Stream {
	n := &plan.Node{Op: plan.Bolt, Site: site(), Name: name, Tasks: tasks, Bolt: bolt}
	for _, g := range append([]Grouping{input}, more...) {
		if g.stream == nil || g.stream.top != t {
			n.Err = errors.New("one of the bolt's inputs is no grouping of a stream of this topology")
			continue
		}
		g.shuffle.Op, g.shuffle.Tasks = plan.Shuffle, max(tasks, 1)
		if shuffle := g.stream.then(&g.shuffle).node; n.Input == nil {
			n.Input = shuffle
		} else {
			n.MoreInputs = append(n.MoreInputs, shuffle)
		}
	}
	return t.add(n)
}
