package plan

// pruneFields drops each field as soon as nothing later reads it, so that it is not copied through filters and
// shuffles, and a spout or a decoder need not produce it at all.
//
//	JSON -> (id, user, page)        JSON -> (user)
//	Count by user               =>  Count by user
func pruneFields(g *Graph) {
	g.markRead()
	for _, n := range g.Nodes {
		n.pruned = true
		if n.Op == Project {
			n.Fields = n.onlyRead(n.Fields)
		}
	}
}
