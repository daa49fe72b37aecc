package plan

import (
	"cmp"
	"fmt"
	"strings"
)

// Explain prints the stages with their phase and partitioning, each step with the fields that leave it, and each
// state's guarantee. A field with a question mark may be null.
func (p *Plan) Explain() string {
	var b strings.Builder
	fmt.Fprintf(&b, "topology %s", p.Name)
	if p.Log != nil {
		fmt.Fprintf(&b, ", batch log in %s", p.Log.Info().Name)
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
			if n.Op != Persist && n.Op != Shuffle {
				fmt.Fprintf(&b, " -> %v", n.Schema)
			}
			if n.Bolt.Commits {
				b.WriteString(": at least once, in txid order")
			}
			b.WriteByte('\n')
		}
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
	case first.Op == Bolt:
		return fmt.Sprintf("%d tasks", first.Tasks)
	case first.Input != nil:
		return first.Input.spread.String()
	default:
		return first.spread.String()
	}
}

// String says what the node does.
func (n *Node) String() string {
	by := ""
	if len(n.Fields) > 0 {
		by = " by " + strings.Join(n.Fields.Names(), ", ")
	}
	switch n.Op {
	case Source:
		info := n.Spout.Info()
		return fmt.Sprintf("stream %s from %s, %v", n.Name, info.Name, info.Kind)
	case Request:
		return "drpc " + n.Name
	case Project:
		return "project"
	case Shuffle:
		return "shuffle" + cmp.Or(by, [...]string{ByKey: " to one partition", Evenly: " evenly", ToAll: " to every partition"}[n.Routing])
	case Bolt:
		return n.describeBolt()
	case Aggregate:
		init := n.Combiner.Init
		return fmt.Sprintf("%s%s(%s)%s", [...]string{"", "partial ", "final "}[n.Part], init.Name, strings.Join(init.In.Names(), ", "), by)
	case Persist:
		state := n.State.Settings()
		return fmt.Sprintf("state %s, %v in %s: %s", state.Name, state.Kind, n.State.Store().Info().Name, n.guarantee())
	}
	call := fmt.Sprintf("%s(%s)", n.Function.Name, strings.Join(n.Function.In.Names(), ", "))
	if n.Op == Query {
		return call + " in " + n.Target.State.Settings().Name
	}
	return call
}
