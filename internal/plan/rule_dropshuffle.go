package plan

import "slices"

// dropShuffles removes a shuffle whose input already has equal keys in one partition.
//
//	Count by user               Count by user
//	shuffle by user, count  =>  Count by user, count
//	Count by user, count
func dropShuffles(g *Graph) {
	for _, n := range slices.Clone(g.Nodes) {
		if n.Op == Shuffle && !n.Kept && n.Input.spread.groups(n.Fields) {
			g.remove(n)
			g.infer() // What follows now has the input's partitioning, not the shuffle's.
		}
	}
}
