package plan

import (
	"slices"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// Args is the only field of a DRPC stream at its start: the caller's argument.
const Args tuple.Field[string] = "args"

// A Graph is a topology as its author wrote it.
type Graph struct {
	Name string
	// Site is where in the author's code the topology was made, as file:line.
	Site string
	// Nodes lists every node after its input.
	Nodes []*Node
	// Log is the plan's Home. Nil lets the planner choose among the states' stores.
	Log states.Store
	// BadShare, if positive, is the share of its records that the job may skip as bad.
	BadShare float64
}

// A Node is one step of a stream. Its [Op] says which of the other fields it uses.
type Node struct {
	Op    Op
	Input *Node
	// MoreInputs are the inputs after the first.
	MoreInputs []*Node
	// Site is the call that made the node, as file:line.
	Site string
	// Err is a mistake in that call.
	Err error

	Name     string
	Spout    spouts.Spout
	Function ops.Function
	Combiner ops.Combiner
	Bolt     ops.Bolt
	Tasks    int
	Routing  Routing
	Part     Part
	Fields   tuple.Schema
	Value    tuple.Spec
	State    states.Map
	Target   *Node
	// FeedsState marks the Aggregate before a Persist.
	FeedsState bool
	// PerPartition marks an Aggregate that reduces each partition by itself.
	PerPartition bool
	// Overwrites lets an Each replace any field, and not only one that it reads.
	Overwrites bool
	// Kept marks a Shuffle that the planner must not drop.
	Kept bool
	// Outer marks the Shuffle of a side of a Join that may be absent. With Zeros its fields are then zero, not null.
	Outer, Zeros bool
	// Scans marks a Query that lists its state's keys.
	Scans  bool
	Static *ops.Static
	Sink   states.Sink
	Port   Port
	// Window makes an Each assign rows to windows, and a Persist keep them.
	Window *ops.Window
	// Keep is how long a Persist keeps a window after its end, or negative for ever. For Dedupe see there.
	Keep time.Duration
	// Timing belongs to an EventTime.
	Timing Timing
	// Partitioner belongs to a Partitioned.
	Partitioner groups.Partitioner

	// Schema is the fields that leave the node. The planner sets it, and all below.
	Schema tuple.Schema
	// Read names those that something downstream reads.
	Read map[string]bool
	// Outputs are the nodes that have this one as their input.
	Outputs []*Node
	Stage   *Stage
	// Clock is the EventTime, ProcessingTime or Number that the node's rows have been through, if they still have its
	// field. For a Persist it is that of its windows.
	Clock *Node
	// Records says that each row that leaves the node comes from one record of a spout.
	Records bool
	// Carries is the clock whose watermark goes with the rows of a Send or a Receive, if the state behind them needs one.
	Carries *Node
	// Route belongs to a Persist or a Dedupe of a divided plan.
	Route Route

	pruned  bool // only the fields in Read leave the node
	fused   bool // the node runs in its input's stage
	unknown bool // a mistake upstream hides what fields there are
	spread  partitioning
	feeders []*Node // of DeadLetters: every Source
}

// Inputs lists all of the node's inputs.
func (n *Node) Inputs() []*Node {
	if n.Input == nil {
		return nil
	}
	return append([]*Node{n.Input}, n.MoreInputs...)
}

// upstream lists the node and all that lead to it, each once.
func (n *Node) upstream() []*Node { return n.upstreamTo(func(*Node) bool { return false }) }

// upstreamTo is upstream, but goes no further than the nodes of which last is true.
func (n *Node) upstreamTo(last func(*Node) bool) []*Node {
	nodes := []*Node{n}
	for i := 0; i < len(nodes); i++ {
		for _, input := range nodes[i].Inputs() {
			if !last(nodes[i]) && !slices.Contains(nodes, input) {
				nodes = append(nodes, input)
			}
		}
	}
	return nodes
}

// sources lists the Source nodes that feed the node and have a spout.
func (n *Node) sources() []*Node {
	nodes := n.upstream()
	if at := slices.IndexFunc(nodes, is(DeadLetters)); at >= 0 {
		nodes = slices.Clone(nodes[at].feeders)
	}
	return slices.DeleteFunc(nodes, func(up *Node) bool { return up.Spout == nil })
}

func is(op Op) func(*Node) bool {
	return func(n *Node) bool { return n.Op == op }
}

// Root is the Source, Request or DeadLetters that the node's stream starts with, by way of each first input.
func (n *Node) Root() *Node {
	for n.Input != nil {
		n = n.Input
	}
	return n
}

// ordered reports whether the node runs in txid order, after the batch before it.
func (n *Node) ordered() bool {
	return slices.ContainsFunc(n.upstreamTo(is(Receive)), (*Node).startsOrdered)
}

func (n *Node) startsOrdered() bool {
	switch n.Op {
	case Persist, Number, Dedupe, DeadLetters, Publish, Send:
		return true
	case Query:
		return n.Static == nil && n.Root().Op != Request
	}
	return n.Bolt.Commits
}

// clone copies the nodes, so that planning leaves the author's graph as it was.
func (g Graph) clone() *Graph {
	copies := make(map[*Node]*Node, len(g.Nodes))
	g.Nodes = slices.Clone(g.Nodes)
	for i, n := range g.Nodes {
		c := *n
		c.Input, c.Target = copies[n.Input], copies[n.Target]
		c.MoreInputs = nil
		for _, input := range n.MoreInputs {
			c.MoreInputs = append(c.MoreInputs, copies[input])
		}
		copies[n], g.Nodes[i] = &c, &c
	}
	return &g
}

// remove takes a node out, and hands its input to its outputs.
func (g *Graph) remove(n *Node) {
	for _, other := range g.Nodes {
		if other.Input == n {
			other.Input = n.Input
		}
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, func(other *Node) bool { return other == n })
}

// insertBefore puts n between next and its input.
func (g *Graph) insertBefore(next, n *Node) {
	n.Input, next.Input = next.Input, n
	g.Nodes = slices.Insert(g.Nodes, slices.Index(g.Nodes, next), n)
}
