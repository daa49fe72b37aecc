package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/tuple"
)

// MaxTasks bounds a stage's partitions, since two stages need a buffer for every pair of theirs.
const MaxTasks = 1024

func (c checker) bolt() tuple.Schema {
	who := fmt.Sprintf("bolt %q", c.Name)
	if c.Input.Routing != InPlace && (c.Tasks < 1 || c.Tasks > MaxTasks) {
		c.report("%s has %d tasks: give it 1 to %d", who, c.Tasks, MaxTasks)
	}
	switch {
	case c.Bolt.Err != nil:
		c.report("%s: %w", who, c.Bolt.Err)
	case c.Bolt.New == nil:
		c.report("%s is empty: make one with ops.Batch or ops.Committer", who)
	case slices.ContainsFunc(slices.Concat(c.Bolt.In, c.Bolt.Out), func(s tuple.Spec) bool { return s.Type == nil }):
		c.report("%s has a field with no type", who)
	default:
		for _, input := range c.Inputs() {
			c.findIn(input, who, c.Bolt.In)
		}
		c.unknown = false
		return c.distinct(who, c.Bolt.Out)
	}
	c.unknown = true
	return nil
}

func (n *Node) describeBolt() string {
	kind := "bolt"
	if n.Bolt.Commits {
		kind = "committer"
	}
	return fmt.Sprintf("%s %s(%s)", kind, n.Name, strings.Join(n.Bolt.In.Names(), ", "))
}

// checkCommitters refuses a committer whose txids would start again from 1 at each restart, unless that was asked for.
func (p *Plan) checkCommitters(g *Graph) (found mistakes) {
	for _, n := range g.Nodes {
		if n.Op == Bolt && n.Bolt.Commits && g.Log == nil && (p.Log == nil || !p.Log.Info().Durable) {
			found.add(n.Site, "committer %q needs a batch log that lasts as long as what it writes, or a restart would commit the input again: "+
				"name its store with trident.WithLogStore", n.Name)
		}
	}
	return found
}
