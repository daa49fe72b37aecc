package plan

import (
	"slices"

	"github.com/gotrident/go-trident/report"
)

// Diagram gives the plan as data.
func (p *Plan) Diagram() report.Diagram {
	numbers := map[*Node]int{}
	for _, stage := range p.Stages {
		for _, n := range stage.Nodes {
			numbers[n] = len(numbers) + 1
		}
	}
	d := report.Diagram{Topology: p.Name, Warnings: slices.Clone(p.Warnings)}
	for _, stage := range p.Stages {
		drawn := report.DiagramStage{Number: stage.Index + 1, Phase: stage.phase(), Partitioning: stage.partitioning()}
		for _, n := range stage.Nodes {
			drawn.Steps = append(drawn.Steps, n.diagramStep(numbers))
		}
		d.Stages = append(d.Stages, drawn)
	}
	return d
}

func (n *Node) diagramStep(numbers map[*Node]int) report.DiagramStep {
	step := report.DiagramStep{Number: numbers[n], Text: n.String(), Reads: numbers[n.Target]}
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
