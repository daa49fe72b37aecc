package plan

import "slices"

// A Diagram is a plan as plain data, for drawing. Stages and steps have the numbers that [Plan.Explain] gives them.
type Diagram struct {
	Topology string
	Stages   []DiagramStage
	Warnings []string
}

// A DiagramStage is a [Stage] in a diagram.
type DiagramStage struct {
	Number int
	// Phase is "parallel", "ordered" or "query".
	Phase        string
	Partitioning string
	Steps        []DiagramStep
}

// A DiagramStep is a [Node] in a diagram.
type DiagramStep struct {
	Number int
	Text   string
	// Inputs are the steps that hand it rows, and Reads is the one whose state it looks up, or 0.
	Inputs []int
	Reads  int
	// Stream names the stream that it starts, and Function the DRPC function.
	Stream, Function string
	// Writes names the state, sink or committer that it is, and Guarantee is what that promises.
	Writes, Guarantee string
}

// Diagram gives the plan as data.
func (p *Plan) Diagram() Diagram {
	numbers := map[*Node]int{}
	for _, stage := range p.Stages {
		for _, n := range stage.Nodes {
			numbers[n] = len(numbers) + 1
		}
	}
	d := Diagram{Topology: p.Name, Warnings: slices.Clone(p.Warnings)}
	for _, stage := range p.Stages {
		drawn := DiagramStage{Number: stage.Index + 1, Phase: stage.phase(), Partitioning: stage.partitioning()}
		for _, n := range stage.Nodes {
			drawn.Steps = append(drawn.Steps, n.diagramStep(numbers))
		}
		d.Stages = append(d.Stages, drawn)
	}
	return d
}

func (n *Node) diagramStep(numbers map[*Node]int) DiagramStep {
	step := DiagramStep{Number: numbers[n], Text: n.String(), Reads: numbers[n.Target]}
	for _, input := range n.Inputs() {
		step.Inputs = append(step.Inputs, numbers[input])
	}
	switch {
	case n.Op == Source:
		step.Stream = n.Name
	case n.Op == Request:
		step.Function = n.Name
	case n.Op == Persist || n.Op == Dedupe:
		step.Writes, step.Guarantee = n.State.Settings().Name, n.guarantee()
	case n.Op == Publish:
		step.Writes, step.Guarantee = n.Sink.Name, n.guarantee()
	case n.Bolt.Commits:
		step.Writes, step.Guarantee = n.Name, "at least once, in txid order"
		step.Text += ": " + step.Guarantee
	}
	return step
}
