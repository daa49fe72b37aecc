package plan

import (
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/states"
)

// A Plan is a checked topology, cut into stages.
type Plan struct {
	Name string
	// Stages lists each stage after those that it needs.
	Stages []*Stage
	// Log is where the batch log is kept, or nil if the topology has no state and needs none.
	Log states.Store
	// Home keeps the job's layout, and is the Log unless the topology publishes. It is nil if there is no state.
	Home states.Store
	// Group and Segments are empty unless the plan is divided. Each segment comes after those that send to it.
	Group    string
	Segments []*Segment
	// BadShare is the [Graph]'s.
	BadShare float64
	// Warnings are things that are allowed but may not be meant.
	Warnings []string
}

// A Stage is a tree of nodes that each chunk goes through in one go.
type Stage struct {
	// Index is the stage's place in [Plan.Stages].
	Index int
	// Nodes lists each node after its input. Only the first has none in the stage.
	Nodes []*Node
	// Ordered says that the stage runs in txid order, and not for many batches at once.
	Ordered bool
}

// Rules is a set of the planner's rules. A plan gives the same results under any set.
type Rules uint

// The rules, in the order in which they run.
const (
	PushFilters Rules = 1 << iota
	DropShuffles
	AggregatePartially
	PruneFields
	Fuse

	AllRules = Fuse<<1 - 1
)

// Build checks a graph and plans it. Its error joins a *report.Mistake for everything that is wrong.
func Build(graph Graph, rules Rules) (*Plan, error) { return build(graph, rules, nil) }

// Divide is [Build] for the copies of a group. It cuts the plan into segments, with topics between them.
func Divide(graph Graph, rules Rules, group groups.Group) (*Plan, error) {
	return build(graph, rules, group)
}

func build(graph Graph, rules Rules, group groups.Group) (*Plan, error) {
	g := graph.clone()
	p := &Plan{Name: g.Name, BadShare: g.BadShare}
	g.placeDeadLetters()
	found := slices.Concat(g.infer(), g.checkShape(), g.checkClocks(), g.checkDeadLetters(), p.checkStates(g), p.checkCommitters(g))
	if len(found) == 0 && group != nil {
		g.divide()
		found = slices.Concat(g.infer(), p.checkDivided(g, group))
	}
	if len(found) > 0 {
		return nil, g.inOrder(found)
	}
	for i, rule := range []func(*Graph){pushFilters, dropShuffles, aggregatePartially, pruneFields, fuse} {
		if rules&(1<<i) == 0 {
			continue
		}
		rule(g)
		if found := g.infer(); len(found) > 0 {
			return nil, fmt.Errorf("rule %d broke the plan, which is a bug in the planner: %w", i+1, g.inOrder(found))
		}
	}
	g.markRead()
	bind(g)
	for _, n := range g.Nodes {
		if n.fused {
			n.Stage = n.Input.Stage
		} else {
			n.Stage = &Stage{Index: len(p.Stages), Ordered: n.ordered()}
			p.Stages = append(p.Stages, n.Stage)
		}
		n.Stage.Nodes = append(n.Stage.Nodes, n)
	}
	if group != nil {
		p.placeSegments(g, group)
	}
	return p, nil
}

// Starts lists the nodes with that op which start a stage, as every Source, Request, Persist and Dedupe does.
func (p *Plan) Starts(op Op) []*Node {
	var nodes []*Node
	for _, stage := range p.Stages {
		if first := stage.Nodes[0]; first.Op == op {
			nodes = append(nodes, first)
		}
	}
	return nodes
}
