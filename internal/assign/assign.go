// Package assign divides a group's lanes among its members.
package assign

import (
	"cmp"
	"slices"

	"github.com/gotrident/go-trident/groups"
)

// Sorted gives the lanes of some lists in order, each once.
func Sorted(lists ...[]groups.Lane) []groups.Lane {
	lanes := slices.Concat(lists...)
	slices.SortFunc(lanes, func(a, b groups.Lane) int {
		return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Partition, b.Partition))
	})
	return slices.Compact(lanes)
}

// Lanes gives each lane to one member. No member has two more than another, of one input or in all. Of the assignments
// that are so even, it picks one that takes the fewest lanes from their owners. The order of the arguments plays no part.
func Lanes(lanes []groups.Lane, members []string, owners map[groups.Lane]string) groups.Assignment {
	members = slices.Compact(slices.Sorted(slices.Values(members)))
	if len(members) == 0 {
		return groups.Assignment{}
	}
	inputs := byInput(Sorted(lanes))
	owner := func(lane groups.Lane) (int, bool) {
		name, owned := owners[lane]
		m, present := slices.BinarySearch(members, name)
		return m, owned && present
	}

	rest := newRemainders(len(inputs), len(members))
	for i, input := range inputs {
		held := make([]int, len(members))
		for _, lane := range input {
			if m, ok := owner(lane); ok {
				held[m]++
				rest.keeps[i][m] = held[m] > len(input)/len(members)
			}
		}
		for range len(input) % len(members) {
			rest.place(i)
		}
	}

	shares := make([][]groups.Lane, len(members))
	for i, input := range inputs {
		room := make([]int, len(members))
		for m := range room {
			if room[m] = len(input) / len(members); rest.has[i][m] {
				room[m]++
			}
		}
		give := func(m int, lane groups.Lane) { shares[m], room[m] = append(shares[m], lane), room[m]-1 }
		var moving []groups.Lane
		for _, lane := range input {
			if m, ok := owner(lane); ok && room[m] > 0 {
				give(m, lane)
			} else {
				moving = append(moving, lane)
			}
		}
		for _, lane := range moving {
			give(slices.IndexFunc(room, func(n int) bool { return n > 0 }), lane)
		}
	}
	assignment := groups.Assignment{Members: map[string][]groups.Lane{}}
	for m, name := range members {
		assignment.Members[name] = Sorted(shares[m])
	}
	return assignment
}

func byInput(sorted []groups.Lane) (inputs [][]groups.Lane) {
	for i, lane := range sorted {
		if i == 0 || lane.Input != sorted[i-1].Input {
			inputs = append(inputs, nil)
		}
		inputs[len(inputs)-1] = append(inputs[len(inputs)-1], lane)
	}
	return inputs
}
