package assign_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/assign"
)

type problem struct {
	lanes   []groups.Lane
	members []string
	owners  map[groups.Lane]string
}

// Some lanes have no owner, and some one that has left.
func newProblem(r *rand.Rand, lanes, inputs, members int) problem {
	p := problem{owners: map[groups.Lane]string{}}
	for m := range 1 + r.IntN(members) {
		p.members = append(p.members, fmt.Sprint("m", m))
	}
	for n := range r.IntN(lanes + 1) {
		lane := groups.Lane{Input: fmt.Sprint("in", r.IntN(inputs)), Partition: fmt.Sprint(n)}
		if p.lanes = append(p.lanes, lane); r.IntN(8) > 0 {
			p.owners[lane] = fmt.Sprint("m", r.IntN(1+r.IntN(members+1)))
		}
	}
	return p
}

func (p problem) solve(t *testing.T) map[groups.Lane]string {
	t.Helper()
	got := assign.Lanes(p.lanes, p.members, p.owners).Members
	owners, count := map[groups.Lane]string{}, 0
	for member, lanes := range got {
		for _, lane := range lanes {
			owners[lane], count = member, count+1
		}
	}
	if lanes := assign.Sorted(p.lanes); count != len(lanes) || !slices.Equal(assign.Sorted(slices.Collect(maps.Keys(owners))), lanes) {
		t.Fatalf("%v: %v does not have each lane once", p, got)
	}
	if len(got) != len(p.members) || !p.even(owners) {
		t.Fatalf("%v: %v is uneven, or leaves a member out", p, got)
	}
	return owners
}

func (p problem) even(owners map[groups.Lane]string) bool {
	counts := map[string][]int{}
	for lane, member := range owners {
		for _, of := range []string{lane.Input, "all"} {
			if counts[of] == nil {
				counts[of] = make([]int, len(p.members))
			}
			counts[of][slices.Index(p.members, member)]++
		}
	}
	for _, count := range counts {
		if slices.Max(count)-slices.Min(count) > 1 {
			return false
		}
	}
	return true
}

func (p problem) kept(owners map[groups.Lane]string) (n int) {
	for lane, member := range owners {
		if p.owners[lane] == member {
			n++
		}
	}
	return n
}

// mostKept tries every assignment.
func (p problem) mostKept(owners map[groups.Lane]string, rest []groups.Lane) (most int) {
	if len(rest) == 0 {
		if p.even(owners) {
			return p.kept(owners)
		}
		return 0
	}
	for _, member := range p.members {
		owners[rest[0]] = member
		most = max(most, p.mostKept(owners, rest[1:]))
	}
	return most
}

func TestMovesTheFewest(t *testing.T) {
	for seed := range uint64(400) {
		p := newProblem(rand.New(rand.NewPCG(seed, 1)), 7, 4, 3)
		if got, want := p.kept(p.solve(t)), p.mostKept(map[groups.Lane]string{}, p.lanes); got != want {
			t.Fatalf("seed %d, %v: %d lanes stay, and %d could", seed, p, got, want)
		}
	}
}

func TestEvenAndSettled(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		p := newProblem(r, 150, 8, 20)
		first := p.solve(t)

		p.lanes = append(p.lanes, p.lanes...)
		r.Shuffle(len(p.lanes), func(i, j int) { p.lanes[i], p.lanes[j] = p.lanes[j], p.lanes[i] })
		slices.Reverse(p.members)
		if diff := cmp.Diff(first, p.solve(t)); diff != "" {
			t.Fatalf("seed %d: the order of the arguments matters:\n%s", seed, diff)
		}
		p.owners = first
		if diff := cmp.Diff(first, p.solve(t)); diff != "" {
			t.Fatalf("seed %d: lanes move though nothing has changed:\n%s", seed, diff)
		}
	}
}
