package trident

import (
	"errors"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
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
	return Grouping{s, plan.Node{Site: site(), Name: "FieldsGrouping", Fields: key, Err: err}}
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
	inputs := append([]Grouping{input}, more...)
	for i := range inputs {
		inputs[i].shuffle.Tasks = max(tasks, 1)
	}
	return t.gather(&plan.Node{Op: plan.Bolt, Site: site(), Name: name, Tasks: tasks, Bolt: bolt}, inputs)
}

// PartitionPersist hands each partition's rows to a state of your own, in txid order, and returns what that emits. Make
// the updater with [ops.Update]. It is a committer, so the same rules hold. For a key to meet the same updater in every
// batch and process, call PartitionBy and ParallelismHint before it.
func (s *Stream) PartitionPersist(name string, updater ops.Bolt) *Stream {
	at := site()
	updater.Commits = true
	return s.top.gather(&plan.Node{Op: plan.Bolt, Site: at, Name: name, Bolt: updater}, []Grouping{s.inPlace(at)})
}

func (s *Stream) inPlace(at string) Grouping {
	return Grouping{s, plan.Node{Site: at, Routing: plan.InPlace}}
}

// gather adds a node that has a shuffle from each of its inputs.
func (t *Topology) gather(n *plan.Node, inputs []Grouping) *Stream {
	for _, g := range inputs {
		if g.stream == nil || g.stream.top != t {
			n.Err = errors.New("one of the inputs is no grouping of a stream of this topology")
			if n.Op != plan.Bolt {
				n.Err = errors.New("one of the inputs is no stream of this topology")
			}
			continue
		}
		g.shuffle.Op, g.shuffle.Kept = plan.Shuffle, true
		if shuffle := g.stream.then(&g.shuffle).node; n.Input == nil {
			n.Input = shuffle
		} else {
			n.MoreInputs = append(n.MoreInputs, shuffle)
		}
	}
	return t.add(n)
}
