package plan

import (
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// aggregatePartially reduces each partition's rows before a shuffle, which then moves one row per distinct key.
//
//	shuffle by word         partial Count by word
//	Count by word       =>  shuffle by word
//	                        final Count by word
func aggregatePartially(g *Graph) {
	for _, n := range slices.Clone(g.Nodes) {
		if n.Op != Aggregate || n.PerPartition || n.Input.Op != Shuffle || len(n.Input.Outputs) != 1 {
			continue
		}
		// With the GroupBy's shuffle dropped, this may be the user's, and need fields that the shares do not have.
		if slices.ContainsFunc(n.Input.Fields, func(field tuple.Spec) bool { return n.Fields.Index(field.Name) < 0 }) {
			continue
		}
		g.insertBefore(n.Input, &Node{Op: Aggregate, Part: Partial, Site: n.Site, Fields: n.Fields, Combiner: n.Combiner})
		n.Part = Final
	}
}
