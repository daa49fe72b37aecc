package trident

import (
	"slices"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// Merge gives the rows of all the streams, with the fields that they all have.
func (t *Topology) Merge(first, second *Stream, more ...*Stream) *Stream {
	at := site()
	var inputs []Grouping
	for _, s := range slices.Concat([]*Stream{first, second}, more) {
		inputs = append(inputs, s.inPlace(at))
	}
	return t.gather(&plan.Node{Op: plan.Merge, Site: at}, inputs)
}

// A Side is a stream and its key, as one input of a join.
type Side struct{ grouping Grouping }

// On makes the stream a side of a join. With no fields, all its rows have the same key.
func (s *Stream) On(key ...tuple.Ref) Side {
	fields, err := schemaOf(key)
	return Side{Grouping{s, plan.Node{Site: site(), Name: "On", Fields: fields, Err: err}}}
}

// Outer lets the side be absent for a key. Its fields are then null.
func (s Side) Outer() Side {
	s.grouping.shuffle.Outer = true
	return s
}

// Join makes a row for each way to take one row with the same key from every side, within one batch. Its fields are
// the key's, named as in the first side, and then each side's others. Null keys are equal.
func (t *Topology) Join(first, second Side, more ...Side) *Stream {
	return t.join(site(), slices.Concat([]Side{first, second}, more))
}

func (t *Topology) join(at string, sides []Side) *Stream {
	inputs := make([]Grouping, len(sides))
	for i, side := range sides {
		inputs[i] = side.grouping
	}
	return t.gather(&plan.Node{Op: plan.Join, Site: at}, inputs)
}

// A ReducedSide is a side and its combiner, as one input of [Topology.MultiReduce].
type ReducedSide struct {
	side     Side
	combiner ops.Combiner
}

// Reduce gives the side a combiner. [ops.Collect] keeps its rows as they are.
func (s Side) Reduce(c ops.Combiner) ReducedSide { return ReducedSide{s, c} }

// MultiReduce reduces several streams together, within one batch. For each key in any of them, f gets the key and each
// side's result, and its outputs follow the key. A side with no rows gives zero from Count, Sum and Collect, else null.
func (t *Topology) MultiReduce(f ops.Function, first, second ReducedSide, more ...ReducedSide) *Stream {
	at := site()
	var sides []Side
	for _, r := range slices.Concat([]ReducedSide{first, second}, more) {
		g := r.side.grouping
		if g.stream != nil && g.stream.top == t {
			g.stream = (&GroupedStream{stream: g.stream, key: g.shuffle.Fields, site: g.shuffle.Site, err: g.shuffle.Err}).aggregate(at, r.combiner)
		}
		g.shuffle.Err, g.shuffle.Outer, g.shuffle.Zeros = nil, true, r.combiner.ZeroIfEmpty && r.combiner.Complete.New == nil
		sides = append(sides, Side{g})
	}
	return t.join(at, sides).replace(at, f, first.side.grouping.shuffle.Fields)
}
