package exec

import (
	"cmp"
	"reflect"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/plan"
	"github.com/gotrident/go-trident/tuple"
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
}

type node struct {
	*plan.Node
	index   int
	input   *node
	outputs []*node
	stage   *stage
	// lives says, for each field that leaves the node, how long its strings last.
	lives []life
	state *state // the one that a Persist writes or a Query reads
}

// A life is how long the bytes behind a column's strings or byte slices stay as they are.
type life int

const (
	forever life = iota
	thisBatch
	thisChunk
)

type stage struct {
	index int
	nodes []*node
	// width is the number of partitions. That of a source's stage is the number of workers, each its own partition.
	width   int
	ordered bool
	// serial says that the stage uses the ledger, which takes one caller at a time.
	serial bool
	// senders has the stage's inputs, each with the first of its lanes. lanes is their number into one partition.
	senders map[*node]int
	lanes   int
}

func compile(p *plan.Plan, workers int) (*program, error) {
	prog, nodes := &program{requests: map[string][]*stage{}}, map[*plan.Node]*node{}
	written := map[*plan.Node]*state{}
	for i, persist := range p.Starts(plan.Persist) {
		s, err := newState(i, persist)
		if err != nil {
			return nil, err
		}
		written[persist], prog.states = s, append(prog.states, s)
	}
	for _, ps := range p.Stages {
		s := &stage{index: ps.Index, ordered: ps.Ordered, senders: map[*node]int{}}
		for _, pn := range ps.Nodes {
			n := &node{Node: pn, index: len(prog.nodes), input: nodes[pn.Input], stage: s}
			for _, input := range pn.Inputs() {
				from := nodes[input]
				if from.outputs = append(from.outputs, n); from.stage != s {
					s.senders[from], s.lanes = s.lanes, s.lanes+from.stage.width
				}
			}
			prog.commits = prog.commits || n.Bolt.Commits
			n.state = cmp.Or(written[pn], written[pn.Target])
			n.lives = n.outputLives()
			s.serial = s.serial || n.state != nil
			nodes[pn], prog.nodes, s.nodes = n, append(prog.nodes, n), append(s.nodes, n)
		}
		switch first, root := s.nodes[0], ps.Nodes[0].Root(); {
		case root.Op == plan.Request:
			s.width, prog.requests[root.Name] = 1, append(prog.requests[root.Name], s)
			continue
		case first.input == nil:
			s.width, prog.sources = workers, append(prog.sources, first)
		case first.Op == plan.Bolt:
			s.width = first.Tasks
		case first.input.Op != plan.Shuffle:
			s.width = first.input.stage.width
		case len(first.input.Fields) == 0:
			s.width = 1
		default:
			s.width = workers
		}
		prog.stages = append(prog.stages, s)
	}
	return prog, nil
}

func (n *node) outputLives() []life {
	lives := make([]life, len(n.Schema))
	for i, field := range n.Schema {
		switch f := n.Function; {
		case !isText(field.Type):
		case n.Op == plan.Source && n.Spout.Info().Borrows:
			lives[i] = thisChunk
		case n.input == nil || n.Op == plan.Bolt:
		case n.Op == plan.Aggregate:
			if n.Fields.Index(field.Name) >= 0 {
				lives[i] = thisBatch
			}
		case f.Out.Index(field.Name) >= 0:
			if f.Borrows {
				lives[i] = thisChunk
			}
		case f.In.Index(field.Name) < 0 || f.Borrows:
			lives[i] = n.inputLife(field.Name)
		}
	}
	return lives
}

// inputLife is how long a field lasts as it reaches the node.
func (n *node) inputLife(field string) life {
	lasts := n.input.lives[n.input.Schema.Index(field)]
	if n.input.stage != n.stage {
		return min(lasts, thisBatch) // The exchange copied it.
	}
	return lasts
}

func isText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// places finds fields among those that reach the node.
func (n *node) places(fields tuple.Schema) []int {
	places := make([]int, len(fields))
	for i, field := range fields {
		places[i] = n.arrives().Index(field.Name)
	}
	return places
}

// arrives is the fields that reach the node. A bolt gets only those that it reads, so that all its inputs are alike.
func (n *node) arrives() tuple.Schema {
	if n.Op == plan.Bolt {
		return n.Bolt.In
	}
	return n.input.Schema
}

// mustCopy lists the function's inputs that it may keep for longer than they last.
func (n *node) mustCopy(f ops.Function) (inputs []int) {
	for i, field := range f.In {
		if !f.Borrows && n.inputLife(field.Name) != forever {
			inputs = append(inputs, i)
		}
	}
	return inputs
}
