package plan

import (
	"slices"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// pushFilters moves a filter ahead of work on the rows that it drops.
//
//	Map(order) -> price         Filter(region)
//	Filter(region)          =>  Map(order) -> price
//
// The filter must see the same rows as before, so it passes only steps that keep every row. A step that can fail, on
// a null too, is not passed either: the filter would hide a bad record.
func pushFilters(g *Graph) {
	for _, n := range slices.Clone(g.Nodes) {
		if n.Op != Each || n.Function.Shape != ops.Selects || !n.Function.Pure {
			continue
		}
		for passes(n, n.Input) {
			passed := n.Input
			g.remove(n)
			g.insertBefore(passed, n)
			g.infer()
		}
	}
}

func passes(filter, n *Node) bool {
	if len(n.Outputs) != 1 {
		return false
	}
	f := n.Function
	feedsFilter := func(out tuple.Spec) bool { return filter.Function.In.Index(out.Name) >= 0 }
	mayRejectNull := func(in tuple.Spec) bool {
		return !in.Nullable && n.Input.Schema[n.Input.Schema.Index(in.Name)].Nullable
	}
	return n.Op == Project || n.Op == Each && f.Shape == ops.OneToOne && f.Pure &&
		!slices.ContainsFunc(f.Out, feedsFilter) && !slices.ContainsFunc(f.In, mayRejectNull)
}
