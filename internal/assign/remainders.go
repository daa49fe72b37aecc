package assign

import (
	"math"
	"slices"
)

// remainders places the lanes that are left over once every member has the same number of each input. A member takes at
// most one of an input. This is a flow of least cost, built by shortest paths: an even load comes first, and then the
// lanes that stay.
type remainders struct {
	// has says, by input and member, who takes one. keeps says who would then keep a lane that must otherwise move.
	has, keeps [][]bool
	load       []int
}

func newRemainders(inputs, members int) *remainders {
	r := &remainders{load: make([]int, members)}
	for range inputs {
		r.has, r.keeps = append(r.has, make([]bool, members)), append(r.keeps, make([]bool, members))
	}
	return r
}

const unreached = math.MaxInt

// place adds one of an input. The member that takes it may pass on one of another input, and so on.
func (r *remainders) place(start int) {
	// A path's cost is the number of lanes that it makes move. via is the step before.
	type step struct{ cost, via int }
	inputs, members := slices.Repeat([]step{{unreached, -1}}, len(r.has)), slices.Repeat([]step{{unreached, -1}}, len(r.load))
	inputs[start].cost = 0
	for changed := true; changed; {
		changed = false
		for i, has := range r.has {
			for m, taken := range has {
				moves := 1
				if r.keeps[i][m] {
					moves = 0
				}
				switch from, to := &inputs[i], &members[m]; {
				case !taken && from.cost != unreached && from.cost+moves < to.cost:
					*to, changed = step{from.cost + moves, i}, true
				case taken && to.cost != unreached && to.cost-moves < from.cost:
					*from, changed = step{to.cost - moves, m}, true
				}
			}
		}
	}
	end := -1
	for m, s := range members {
		if s.cost != unreached && (end < 0 || r.load[m] < r.load[end] || r.load[m] == r.load[end] && s.cost < members[end].cost) {
			end = m
		}
	}
	r.load[end]++
	for m := end; ; {
		i := members[m].via
		if r.has[i][m] = true; i == start {
			return
		}
		m = inputs[i].via
		r.has[i][m] = false
	}
}
