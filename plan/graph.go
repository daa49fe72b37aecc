package plan

import (
	"slices"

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
	// Log is where to keep the batch log. Nil lets the planner choose among the states' stores.
	Log states.Store
}

// An Op is what a node does.
type Op int

const (
	// Source starts the stream Name with the records of Spout.
	Source Op = iota
	// Request starts the DRPC function Name with one row, [Args].
	Request
	// Each applies Function.
	Each
	// Project keeps only Fields.
	Project
	// Shuffle moves rows between partitions, as Routing says. Before a Bolt, those are its Tasks.
	Shuffle
	// Aggregate reduces the batch's rows with equal Fields to one, by Combiner.
	Aggregate
	// Persist merges rows into State, under the key Fields, by Combiner. Its input is an Aggregate.
	Persist
	// Query applies Function, which reads the state of Target, and expects the key Fields and the value Value.
	Query
	// Bolt runs the bolt Name in so many Tasks. Each of its inputs is a Shuffle.
	Bolt
)

// A Routing is where a Shuffle sends a row.
type Routing int

const (
	// ByKey brings rows with equal Fields to one partition. With no fields, that is all rows and partition 0.
	ByKey Routing = iota
	// Evenly gives each partition about as many rows.
	Evenly
	// ToAll gives each partition every row.
	ToAll
)

// A Part is how much of an aggregation a node does.
type Part int

const (
	// Whole takes rows and gives the results.
	Whole Part = iota
	// Partial takes rows and gives each partition's share.
	Partial
	// Final takes shares and gives the results.
	Final
)

// A Node is one step of a stream. Its [Op] says which of the other fields it uses.
type Node struct {
	Op    Op
	Input *Node
	// MoreInputs are a Bolt's inputs after the first.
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

	// Schema is the fields that leave the node. The planner sets it, and all below.
	Schema tuple.Schema
	// Read names those that something downstream reads.
	Read map[string]bool
	// Outputs are the nodes that have this one as their input.
	Outputs []*Node
	Stage   *Stage

	pruned  bool // only the fields in Read leave the node
	fused   bool // the node runs in its input's stage
	unknown bool // a mistake upstream hides what fields there are
	spread  partitioning
}

// Inputs lists all of the node's inputs.
func (n *Node) Inputs() []*Node {
	if n.Input == nil {
		return nil
	}
	return append([]*Node{n.Input}, n.MoreInputs...)
}

// upstream lists the node and all that lead to it, each once.
func (n *Node) upstream() []*Node {
	nodes := []*Node{n}
	for i := 0; i < len(nodes); i++ {
		for _, input := range nodes[i].Inputs() {
			if !slices.Contains(nodes, input) {
				nodes = append(nodes, input)
			}
		}
	}
	return nodes
}

// sources lists the Source nodes that feed the node and have a spout.
func (n *Node) sources() []*Node {
	return slices.DeleteFunc(n.upstream(), func(up *Node) bool { return up.Spout == nil })
}

// Root is the Source or Request that the node's stream starts with, by way of each first input.
func (n *Node) Root() *Node {
	for n.Input != nil {
		n = n.Input
	}
	return n
}

// ordered reports whether the node runs in txid order, after the batch before it.
func (n *Node) ordered() bool {
	return slices.ContainsFunc(n.upstream(), (*Node).startsOrdered)
}

func (n *Node) startsOrdered() bool {
	return n.Op == Persist || n.Op == Query && n.Root().Op == Source || n.Op == Bolt && n.Bolt.Commits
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
