package trident

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A GroupedStream is a stream with a key.
type GroupedStream struct {
	stream *Stream
	key    tuple.Schema
	site   string
	err    error
	// unused is what Build reports if no aggregate follows.
	unused *Mistake
}

// GroupBy makes the fields the key of the aggregate that follows. Null is a key like any other.
func (s *Stream) GroupBy(field tuple.Ref, more ...tuple.Ref) *GroupedStream {
	key, err := schemaOf(append([]tuple.Ref{field}, more...))
	at := site()
	return &GroupedStream{s, key, at, err, s.awaitAggregate(at, "GroupBy")}
}

func (s *Stream) awaitAggregate(at, call string) *Mistake {
	unused := &Mistake{Site: at, Err: fmt.Errorf("%s does nothing by itself: call PersistAggregate on what it returns", call)}
	s.top.awaiting = append(s.top.awaiting, unused)
	return unused
}

// use gives the stream for the step that follows the key.
func (g *GroupedStream) use() *Stream {
	top := g.stream.top
	top.awaiting = slices.DeleteFunc(top.awaiting, func(m *Mistake) bool { return m == g.unused })
	return g.stream
}

func (t *Topology) unaggregated() (err error) {
	for _, unused := range t.awaiting {
		err = errors.Join(err, unused)
	}
	return err
}

func (s *Stream) ungrouped(at string) *GroupedStream { return &GroupedStream{stream: s, site: at} }

// Aggregate reduces each batch to one result, even a batch with no rows. The result's fields are all that is left.
func (s *Stream) Aggregate(c ops.Combiner) *Stream {
	at := site()
	return s.ungrouped(at).aggregate(at, c)
}

// PartitionAggregate is [Stream.Aggregate] for each partition by itself, with no shuffle.
func (s *Stream) PartitionAggregate(c ops.Combiner) *Stream {
	at := site()
	return s.ungrouped(at).partitionAggregate(at, c)
}

// PersistAggregate keeps one value for the whole stream in the state.
func (s *Stream) PersistAggregate(state states.Map, c ops.Combiner) *State {
	at := site()
	return s.ungrouped(at).persist(at, state, c)
}

// Aggregate reduces each batch to one result for each key in it. The fields are the key's, and the result's.
func (g *GroupedStream) Aggregate(c ops.Combiner) *Stream { return g.aggregate(site(), c) }

// PartitionAggregate is [GroupedStream.Aggregate] for each partition by itself, with no shuffle.
func (g *GroupedStream) PartitionAggregate(c ops.Combiner) *Stream {
	return g.partitionAggregate(site(), c)
}

// PersistAggregate keeps one value for each key in the state.
func (g *GroupedStream) PersistAggregate(state states.Map, c ops.Combiner) *State {
	return g.persist(site(), state, c)
}

func (g *GroupedStream) shuffled() *Stream {
	return g.use().then(&plan.Node{Op: plan.Shuffle, Site: g.site, Fields: g.key, Err: g.err})
}

func (g *GroupedStream) aggregate(at string, c ops.Combiner) *Stream {
	return g.complete(at, c, g.shuffled().then(&plan.Node{Op: plan.Aggregate, Site: at, Fields: g.key, Combiner: c}))
}

func (g *GroupedStream) partitionAggregate(at string, c ops.Combiner) *Stream {
	return g.complete(at, c, g.use().then(&plan.Node{Op: plan.Aggregate, Site: at, Fields: g.key, Combiner: c, PerPartition: true, Err: g.err}))
}

func (g *GroupedStream) complete(at string, c ops.Combiner, values *Stream) *Stream {
	if c.Complete.New == nil || c.Init.Err != nil {
		return values
	}
	return values.replace(at, c.Complete, g.key)
}

func (g *GroupedStream) persist(at string, state states.Map, c ops.Combiner) *State {
	return &State{stream: g.shuffled().
		then(&plan.Node{Op: plan.Aggregate, Site: at, Fields: g.key, Combiner: c, FeedsState: true}).
		then(&plan.Node{Op: plan.Persist, Site: at, Fields: g.key, Combiner: c, State: state})}
}
