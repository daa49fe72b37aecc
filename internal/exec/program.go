package exec

import (
	"cmp"
	"slices"

	"github.com/gotrident/go-trident/internal/plan"
)

// A program is a plan with all that running it needs worked out once. It never changes.
type program struct {
	nodes    []*node
	stages   []*stage // of the streams
	sources  []*node
	requests map[string][]*stage
	states   []*state
	// commits says that there is a committer.
	commits bool
	// badShare is the share of records that may be skipped, or 0.
	badShare float64
	// lane is nil unless the program is that of one lane of a group, and so has only some of the plan's stages.
	lane *share
}

type stage struct {
	nodes []*node
	// width is the number of partitions. That of a source's stage is the number of workers, each its own partition.
	width   int
	ordered bool
	// serial says that the stage uses the ledger, which takes one caller at a time.
	serial bool
	// atOnce says that the user chose the width, so every partition gets a goroutine of its own.
	atOnce bool
	// senders has the stage's inputs, each with the first of its lanes. lanes is their number into one partition.
	senders map[*node]int
	lanes   int
}

// compile makes the program of one lane, or with nil that of the whole plan.
func compile(p *plan.Plan, workers int, lane *share) (*program, error) {
	prog, nodes := &program{requests: map[string][]*stage{}, badShare: p.BadShare, lane: lane}, map[*plan.Node]*node{}
	written := map[*plan.Node]*state{}
	for _, n := range slices.Concat(p.Starts(plan.Persist), p.Starts(plan.Dedupe)) {
		var err error
		if written[n], err = newState(n); err != nil {
			return nil, err
		}
	}
	for _, ps := range p.Stages {
		first := ps.Nodes[0]
		if lane != nil && !lane.runs(first, nodes) {
			continue
		}
		prog.write(written[first])
		s := &stage{ordered: ps.Ordered, senders: map[*node]int{}}
		for _, pn := range ps.Nodes {
			n := &node{Node: pn, Spout: pn.Spout, Function: pn.Function, index: len(prog.nodes), stage: s, state: cmp.Or(written[pn], written[pn.Target])}
			if pn.Op == plan.Receive {
				n.Spout = lane.spout
			}
			for _, input := range pn.Inputs() {
				from := nodes[input]
				if from == nil {
					continue // It is another lane's.
				}
				n.input = cmp.Or(n.input, from)
				if from.outputs = append(from.outputs, n); from.stage != s {
					s.senders[from], s.lanes = s.lanes, s.lanes+from.stage.width
				}
			}
			prog.commits = prog.commits || n.Bolt.Commits
			s.serial = s.serial || n.state != nil || n.Op == plan.Number || n.Op == plan.Publish || n.Op == plan.Send
			nodes[pn], prog.nodes, s.nodes = n, append(prog.nodes, n), append(s.nodes, n)
		}
		if root := first.Root(); root.Op == plan.Request {
			s.width, prog.requests[root.Name] = 1, append(prog.requests[root.Name], s)
			continue
		}
		s.setWidth(workers)
		prog.stages = append(prog.stages, s)
	}
	for _, n := range prog.nodes {
		n.traceLives()
	}
	prog.sources = append(prog.all(plan.Source), prog.all(plan.Receive)...)
	return prog, nil
}

func (s *stage) setWidth(workers int) {
	first := s.nodes[0]
	switch in := first.input; {
	case first.Op == plan.DeadLetters:
		s.width = 1
	case in == nil:
		s.width = workers
	case in.Op != plan.Shuffle || in.Routing == plan.InPlace:
		for from := range s.senders {
			s.width, s.atOnce = max(s.width, from.stage.width), s.atOnce || from.stage.atOnce
		}
	case in.Tasks > 0:
		s.width, s.atOnce = in.Tasks, true
	case in.Routing == plan.ByKey && len(in.Fields) == 0:
		s.width = 1
	default:
		s.width = workers
	}
	s.atOnce = s.atOnce || first.Op == plan.Bolt
}

func (p *program) all(op plan.Op) []*node {
	return slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return n.Op != op })
}

func (p *program) has(ops ...plan.Op) bool {
	return slices.ContainsFunc(p.nodes, func(n *node) bool { return slices.Contains(ops, n.Op) })
}
