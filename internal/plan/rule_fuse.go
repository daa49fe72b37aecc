package plan

// fuse runs everything between shuffles as one stage, so that a chunk goes through it while it is in the CPU's cache.
//
//	stage 1: spout          stage 1: spout
//	stage 2: Split      =>           Split
//	stage 3: Count                   Count
//
// A step that reads or writes a state starts a stage, which keeps the phases apart and those steps in their order.
func fuse(g *Graph) {
	for _, n := range g.Nodes {
		n.fused = n.Input != nil && n.Input.Op != Shuffle && n.Op != Receive && !n.startsOrdered()
	}
}

// bind fuses what cannot run apart, with or without the rule: a tap with its node, and an EventTime with its spout.
func bind(g *Graph) {
	for _, n := range g.Nodes {
		n.fused = n.fused || n.Op == Tap
		if n.Op == EventTime {
			for ; n.Input != nil; n = n.Input {
				n.fused = true
			}
		}
	}
}
