package plan

import (
	"slices"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A Segment is what each lane of one input runs: the nodes that its rows reach without going through a topic. A node
// after a Merge or DeadLetters may be in several.
type Segment struct {
	// Nodes lists each node after its inputs. The first is the input, a Source or a Receive.
	Nodes []*Node
	// Lanes is the number of a topic's partitions, and 0 for a stream.
	Lanes int
	// Log is where the lanes keep their batch logs.
	Log states.Store
}

// Name is that of the stream or the topic.
func (s *Segment) Name() string { return s.Nodes[0].Name }

// Has reports whether any of the nodes has one of the ops.
func (s *Segment) Has(ops ...Op) bool {
	return slices.ContainsFunc(s.Nodes, func(n *Node) bool { return slices.Contains(ops, n.Op) })
}

// segments lists each after those that send to it.
func (g *Graph) segments() (all []*Segment) {
	for _, input := range g.Nodes {
		if input.Op != Source && input.Op != Receive {
			continue
		}
		s := &Segment{Nodes: []*Node{input}}
		reached := func(n *Node) bool { return slices.Contains(s.Nodes, n) }
		for _, n := range g.Nodes {
			if n.Op == DeadLetters && input.Records || n.Op != Receive && slices.ContainsFunc(n.Inputs(), reached) {
				s.Nodes = append(s.Nodes, n)
			}
		}
		all = append(all, s)
	}
	return all
}

// placeSegments gives each its lanes and its log.
func (p *Plan) placeSegments(g *Graph, group groups.Group) {
	outbox, publishes := p.Log.(states.Outbox)
	if !publishes {
		outbox = group.Log()
	}
	p.Group, p.Segments = group.Info().Name, g.segments()
	for _, s := range p.Segments {
		if s.Log = p.Home; s.Has(Send, Publish) {
			s.Log = outbox
		}
		if input := s.Nodes[0]; input.Op == Receive {
			if s.Lanes = 1; len(input.Input.Fields) > 0 {
				s.Lanes = group.Info().Lanes
			}
			input.Tasks = s.Lanes
		}
	}
}

// checkDivided reports what has no meaning, or no guarantee, in a group.
func (p *Plan) checkDivided(g *Graph, group groups.Group) (found mistakes) {
	switch log := group.Log().Info(); {
	case p.Home == nil:
		found.add(g.Site, "a group keeps its layout beside a state, and the topology has none: name a store with WithLogStore")
	case !p.Home.Info().Atomic:
		found.add(g.Site, "a group cannot keep its layout in %s, which cannot fence a copy that has lost its lanes: use Redis", p.Home.Info().Name)
	case log.Durable && !p.Home.Info().Durable:
		found.add(g.Site, "the copies of a group cannot share states in %s: keep them in Redis", p.Home.Info().Name)
	}
	inputs, segments := map[string]*Node{}, g.segments()
	for _, s := range segments {
		if first := inputs[s.Name()]; first != nil {
			found.add(s.Nodes[0].Site, "in a group the name %q would stand for this step and for the one at %s: rename one", s.Name(), first.Site)
		}
		inputs[s.Name()] = s.Nodes[0]
	}
	for _, n := range g.Nodes {
		_, divides := n.Spout.(spouts.Divider)
		partly := func(s *Segment) bool {
			return slices.Contains(s.Nodes, n) && slices.ContainsFunc(n.Inputs(), func(in *Node) bool { return !slices.Contains(s.Nodes, in) })
		}
		switch {
		case n.Op == Source && !divides:
			found.add(n.Site, "the copies of a group cannot divide stream %q: %s is no spouts.Divider, as a Kafka spout is", n.Name, n.Spout.Info().Name)
		case n.Op == Partitioned && n.Root().Op == Source && n.Root().Spout.Info().Mixed:
			found.add(n.Site, "stream %q reads several topics or feeds dead letters back, so a key's records may be in several lanes: drop PartitionedBy", n.Root().Name)
		case n.Bolt.Commits:
			found.add(n.Site, "a committer takes txids in one order, and each lane of a group has its own: use PersistAggregate or Publish, or run the job alone")
		case (n.Op == Join || n.Op == Bolt) && slices.ContainsFunc(segments, partly):
			found.add(n.Site, "this step combines rows of one batch, and in a group its inputs are in different lanes: keep one side in a state and use StateQuery, or run the job alone")
		case (n.Op == Persist || n.Op == Dedupe) && !n.State.Store().Info().Atomic:
			found.add(n.Site, "state %q is in %s, which cannot fence a copy that has lost its lanes: keep it in Redis, or run the job alone",
				n.State.Settings().Name, n.State.Store().Info().Name)
		}
	}
	return found
}
