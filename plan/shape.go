package plan

import "strings"

// checkShape reports names that clash, and streams that end in the wrong way.
func (g *Graph) checkShape() (found mistakes) {
	if g.Name == "" || strings.ContainsAny(g.Name, ":{}") {
		found.add(g.Site, "%q cannot name a topology: use a name with no colon or brace", g.Name)
	}
	if len(g.Nodes) == 0 {
		found.add(g.Site, "the topology is empty: start a stream with NewStream")
	}
	names := map[Op]map[string]*Node{Source: {}, Request: {}, Bolt: {}}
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
		switch root := n.Root(); {
		case root.Op == Request && n.Op == Persist:
			found.add(n.Site, "DRPC function %q cannot write a state: persist from a stream made by NewStream", root.Name)
		case root.Op == Request && n.Op == Shuffle && n.Tasks > 0:
			found.add(n.Site, "DRPC function %q cannot feed a bolt: group a stream made by NewStream", root.Name)
		case root.Op == Request && len(n.Outputs) > 1:
			found.add(n.Outputs[1].Site, "DRPC function %q branches here, but has one reply: make each branch a function of its own", root.Name)
		case root.Op == Source && len(n.Outputs) == 0 && n.Op != Persist && n.Op != Each && n.Op != Bolt && n.Err == nil:
			found.add(n.Site, "stream %q ends here, and its rows would be lost: end it with PersistAggregate or Each", root.Name)
		}
	}
	return found
}
