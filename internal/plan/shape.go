package plan

import (
	"slices"
	"strings"
)

// checkShape reports names that clash, and streams that end in the wrong way.
func (g *Graph) checkShape() (found mistakes) {
	if g.Name == "" || strings.ContainsAny(g.Name, ":{}") {
		found.add(g.Site, "%q cannot name a topology: use a name with no colon or brace", g.Name)
	}
	if len(g.Nodes) == 0 {
		found.add(g.Site, "the topology is empty: start a stream with NewStream")
	}
	names := map[Op]map[string]*Node{Source: {}, Request: {}, Bolt: {}}
	replies := map[*Node]bool{}
	for _, n := range g.Nodes {
		if named := names[n.Op]; named != nil {
			what := "stream"
			if n.Op == Bolt {
				what = "bolt"
			}
			if n.Name == "" {
				found.add(n.Site, "the %s has no name", what)
			} else if first := named[n.Name]; first != nil {
				found.add(n.Site, "the name %q is taken by the %s at %s", n.Name, what, first.Site)
			} else {
				named[n.Name] = n
			}
		}
		if root := n.Root(); root.Op == Request {
			n.checkInRequest(root, replies, &found)
		} else if len(n.Outputs) == 0 && n.Err == nil && !slices.Contains([]Op{Persist, Each, Bolt, Publish}, n.Op) {
			found.add(n.Site, "stream %q ends here, and its rows would be lost: end it with PersistAggregate or Each", root.Name)
		}
		for _, input := range n.MoreInputs {
			if a, b := n.Root(), input.Root(); a != b && (a.Op == Request || b.Op == Request) {
				found.add(n.Site, "%q and %q cannot be combined: a DRPC stream goes only with its own branches", a.Name, b.Name)
			}
		}
	}
	return found
}

func (n *Node) checkInRequest(root *Node, replies map[*Node]bool, found *mistakes) {
	switch n.Op {
	case Persist:
		found.add(n.Site, "DRPC function %q cannot write a state: persist from a stream made by NewStream", root.Name)
	case Bolt:
		found.add(n.Site, "DRPC function %q cannot feed a bolt: group a stream made by NewStream", root.Name)
	case EventTime, ProcessingTime, Number, Dedupe, Publish:
		found.add(n.Site, "DRPC function %q has no batches to time, number, dedupe or publish: do that in a stream made by NewStream", root.Name)
	default:
		if len(n.Outputs) == 0 && replies[root] {
			found.add(n.Site, "DRPC function %q branches here, but has one reply: merge or join the branches, or make each a function of its own", root.Name)
		}
		replies[root] = replies[root] || len(n.Outputs) == 0
	}
}
