package distinct_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gotrident/go-trident/ops/distinct"
	"github.com/gotrident/go-trident/ops/internal/combinertest"
	"github.com/gotrident/go-trident/tuple"
)

type visit struct {
	Site string
	User int
}

const (
	site tuple.Field[string] = "site"
	user tuple.Field[int]    = "user"
)

func visits(name string, users int) (all []visit) {
	for i := range users {
		all = append(all, visit{name, i})
	}
	return all
}

// estimate persists the batches, and reads the state.
func estimate(t *testing.T, run *combinertest.Run[visit], batches ...[]visit) int64 {
	t.Helper()
	var err error
	state := map[string]string{}
	for _, batch := range batches {
		err = errors.Join(err, run.Persist(state, batch))
	}
	var sketch distinct.Sketch
	if err = errors.Join(err, json.Unmarshal([]byte(state[""]), &sketch)); err != nil || len(state[""]) > 23_000 {
		t.Fatalf("%d bytes are stored: %v", len(state[""]), err)
	}
	return sketch.Estimate()
}

func TestErrorIsWithinItsBound(t *testing.T) {
	var squares, trials float64
	for i, users := range []int{1, 2, 3, 100, 1000, 10_000, 20_000, 40_000, 50_000, 60_000, 80_000, 150_000} {
		run, all := &combinertest.Run[visit]{T: t, Combiner: distinct.Count("n", site, user), Seed: uint64(i)}, visits(fmt.Sprint(i), users)
		miss := float64(estimate(t, run, all[:users/2+1], all[users/3:]))/float64(users) - 1
		if math.Abs(miss) > 0.025 || users <= 100 && miss != 0 {
			t.Errorf("%d users are off by %.2f%%", users, 100*miss)
		}
		if users >= 20_000 {
			squares, trials = squares+miss*miss, trials+1
		}
		if users > 1 && run.Grew == 0 || run.Grew > 10*16<<10 {
			t.Errorf("%d users are reported to take %d bytes", users, run.Grew)
		}
	}
	if deviation := math.Sqrt(squares / trials); deviation > 0.012 {
		t.Errorf("the standard error is %.2f%%", 100*deviation)
	}
}

func TestOnlyTheNamedFieldsCount(t *testing.T) {
	all := slices.Concat(visits("a", 5), visits("b", 7))
	for want, fields := range map[int64][]tuple.Ref{2: {site}, 7: {user}, 12: {site, user}} {
		if got := estimate(t, &combinertest.Run[visit]{T: t, Combiner: distinct.Count("n", fields[0], fields[1:]...)}, all, all); got != want {
			t.Errorf("%v: got %d, want %d", fields, got, want)
		}
	}
}

func TestStoredSketchesStayReadable(t *testing.T) {
	run, state := combinertest.Run[visit]{T: t, Combiner: distinct.Count("n", user)}, map[string]string{}
	if err := run.Persist(state, visits("", 1)); err != nil || state[""] != `"Ag4AAQAAAAEBjNFcAAAAAAAAAAAAAAAA"` {
		t.Errorf("the hash or the format has changed: %s, %v", state[""], err)
	}
}

func TestEmptyAndBad(t *testing.T) {
	sketch := distinct.Sketch{}
	if text, err := sketch.MarshalText(); err != nil || sketch.UnmarshalText(text) != nil || sketch.Estimate() != 0 {
		t.Errorf("the empty set came back as %d: %v", sketch.Estimate(), err)
	}
	for _, text := range []string{"", "!", "AAAAAAAAAAAAAAAA"} {
		if sketch.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was taken for a sketch", text)
		}
	}
	if distinct.Count("n", tuple.Field[[]int]("list")).Init.Err == nil || distinct.Count("n", nil).Init.Err == nil {
		t.Error("a field that has no text was taken")
	}
}

func TestLargeSetsAllocateNothing(t *testing.T) {
	step := (&combinertest.Run[visit]{T: t, Combiner: distinct.Count("n", user)}).Steady(visits("", 20_000))
	if got := testing.AllocsPerRun(2, step); got > 0 {
		t.Errorf("got %v allocations", got)
	}
}
