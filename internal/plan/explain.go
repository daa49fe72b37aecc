package plan

import (
	"fmt"
	"slices"
	"strings"
)

// Explain prints the stages with their phase and partitioning, each step with the fields that leave it, and each
// state's guarantee. A field with a question mark may be null.
func (p *Plan) Explain() string {
	var b strings.Builder
	fmt.Fprintf(&b, "topology %s", p.Name)
	if p.Group != "" {
		fmt.Fprintf(&b, " in group %s, layout in %s", p.Group, p.Home.Info().Name)
	} else if p.Log != nil {
		fmt.Fprintf(&b, ", batch log in %s", p.Log.Info().Name)
	}
	if p.BadShare > 0 {
		fmt.Fprintf(&b, ", goes on past bad records up to a share of %v", p.BadShare)
	}
	b.WriteByte('\n')
	numbers := map[*Node]int{}
	for _, stage := range p.Stages {
		fmt.Fprintf(&b, "stage %d: %s, %v\n", stage.Index+1, stage.phase(), stage.partitioning())
		for _, n := range stage.Nodes {
			numbers[n] = len(numbers) + 1
			fmt.Fprintf(&b, "%4d  ", numbers[n])
			if n.Input != nil && (numbers[n.Input] != numbers[n]-1 || len(n.MoreInputs) > 0) {
				fmt.Fprintf(&b, "after %d", numbers[n.Input])
				for _, input := range n.MoreInputs {
					fmt.Fprintf(&b, ", %d", numbers[input])
				}
				b.WriteString(": ")
			}
			b.WriteString(n.String())
			if n.Op != Persist && n.Op != Shuffle && n.Op != Publish && n.Op != Send {
				fmt.Fprintf(&b, " -> %v", n.Schema)
			}
			if n.Bolt.Commits {
				b.WriteString(": at least once, in txid order")
			}
			b.WriteByte('\n')
		}
	}
	for _, s := range p.Segments {
		fmt.Fprintf(&b, "each lane of %s: batch log in %s, stages", s.Name(), s.Log.Info().Name)
		for _, stage := range p.Stages {
			if slices.Contains(s.Nodes, stage.Nodes[0]) {
				fmt.Fprintf(&b, " %d", stage.Index+1)
			}
		}
		b.WriteByte('\n')
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(&b, "warning: %s\n", warning)
	}
	return b.String()
}

func (s *Stage) phase() string {
	switch {
	case s.Nodes[0].Root().Op == Request:
		return "query"
	case s.Ordered:
		return "ordered"
	}
	return "parallel"
}

func (s *Stage) partitioning() string {
	switch first := s.Nodes[0]; {
	case first.Op == Bolt && first.Tasks == 1:
		return "one task"
	case first.Op == Bolt && first.Tasks > 0:
		return fmt.Sprintf("%d tasks", first.Tasks)
	case first.Input == nil || first.Op == Merge || first.Op == Receive || first.Root().Op == Request:
		return first.spread.String()
	case first.Input.Op != Shuffle || first.Input.Tasks == 0:
		return first.Input.spread.String()
	case first.Input.Tasks == 1:
		return partitioning{single: true}.String()
	case first.Input.spread.single:
		return fmt.Sprintf("every row in the first of %d partitions", first.Input.Tasks)
	default:
		return fmt.Sprintf("%v, %d partitions", first.Input.spread, first.Input.Tasks)
	}
}
