package trident

import (
	"errors"
	"slices"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/plan"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A Stream is the rows at one point of a topology. Its methods add a step after that point and leave the stream as it
// is, so calling two of them makes two branches.
type Stream struct {
	top  *Topology
	node *plan.Node
}

// A GroupedStream is a stream with a key.
type GroupedStream struct {
	stream *Stream
	key    tuple.Schema
	site   string
	err    error
}

// A State is a state that a topology writes, for [Stream.StateQuery] to read.
type State struct {
	node *plan.Node
}

// Each applies a function or a filter to every row. A function's outputs are added to the row's fields.
func (s *Stream) Each(f ops.Function) *Stream {
	return s.then(&plan.Node{Op: plan.Each, Site: site(), Function: f})
}

// Project keeps only these fields, in this order.
func (s *Stream) Project(fields ...tuple.Ref) *Stream {
	schema, err := schemaOf(fields)
	return s.then(&plan.Node{Op: plan.Project, Site: site(), Fields: schema, Err: err})
}

// GroupBy makes the fields the key of the aggregate that follows. Null is a key like any other.
func (s *Stream) GroupBy(field tuple.Ref, more ...tuple.Ref) *GroupedStream {
	key, err := schemaOf(append([]tuple.Ref{field}, more...))
	return &GroupedStream{s, key, site(), err}
}

// Aggregate reduces each batch to one row, even a batch with none. Its only field is the combiner's result.
func (s *Stream) Aggregate(c ops.Combiner) *Stream {
	at := site()
	return (&GroupedStream{stream: s, site: at}).aggregate(at, c, false)
}

// PersistAggregate keeps one value for the whole stream in the state.
func (s *Stream) PersistAggregate(state states.Map, c ops.Combiner) *State {
	at := site()
	return (&GroupedStream{stream: s, site: at}).persist(at, state, c)
}

// StateQuery adds to each row what the query finds in the state. A DRPC stream sees one committed txid. Any other
// stream sees the state with its own batch in it.
func (s *Stream) StateQuery(state *State, q ops.Query) *Stream {
	n := &plan.Node{Op: plan.Query, Site: site(), Function: q.Function, Fields: q.Key, Value: tuple.Spec{Type: q.Value}}
	if state != nil {
		n.Target = state.node
	}
	return s.then(n)
}

// Aggregate reduces each batch to one row for each key in it. Its fields are the key's, and the combiner's result.
func (g *GroupedStream) Aggregate(c ops.Combiner) *Stream { return g.aggregate(site(), c, false) }

// PersistAggregate keeps one value for each key in the state.
func (g *GroupedStream) PersistAggregate(state states.Map, c ops.Combiner) *State {
	return g.persist(site(), state, c)
}

func (g *GroupedStream) aggregate(at string, c ops.Combiner, feedsState bool) *Stream {
	return g.stream.
		then(&plan.Node{Op: plan.Shuffle, Site: g.site, Fields: g.key, Err: g.err}).
		then(&plan.Node{Op: plan.Aggregate, Site: at, Fields: g.key, Combiner: c, FeedsState: feedsState})
}

func (g *GroupedStream) persist(at string, state states.Map, c ops.Combiner) *State {
	return &State{g.aggregate(at, c, true).then(&plan.Node{Op: plan.Persist, Site: at, Fields: g.key, Combiner: c, State: state}).node}
}

func (s *Stream) then(n *plan.Node) *Stream {
	n.Input = s.node
	return s.top.add(n)
}

func schemaOf(fields []tuple.Ref) (tuple.Schema, error) {
	if slices.Contains(fields, nil) {
		return nil, errors.New("one of the fields is nil: pass a trident.Field")
	}
	return tuple.SchemaOf(fields...), nil
}
