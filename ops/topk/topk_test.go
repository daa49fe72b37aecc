package topk_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/internal/combinertest"
	"github.com/gotrident/go-trident/ops/topk"
)

type search struct{ Term string }

func newRun(t *testing.T, k int) *combinertest.Run[search] {
	return &combinertest.Run[search]{T: t, Combiner: topk.Of(k, "term", "top"), Seed: uint64(k)}
}

func TestErrorIsWithinItsBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 1, 1<<20)
	for name, test := range map[string]struct {
		k, rows, batch int
		draw           func(row int) uint64
		exact          bool
	}{
		"skewed":      {10, 40_000, 9000, func(int) uint64 { return zipf.Uint64() }, false},
		"large k":     {200, 40_000, 9000, func(int) uint64 { return zipf.Uint64() }, false},
		"flat":        {5, 20_000, 3000, func(int) uint64 { return random.Uint64N(2000) }, false},
		"few values":  {3, 5000, 700, func(row int) uint64 { return uint64(row % 768) }, true},
		"one value":   {3, 9, 2, func(int) uint64 { return 0 }, true},
		"all dropped": {1, 769 * 5, 769, func(row int) uint64 { return uint64(row % 769) }, false},
	} {
		var searches []search
		exact := map[string]int64{}
		for row := range test.rows {
			term := fmt.Sprint(test.draw(row))
			searches = append(searches, search{term})
			exact[term]++
		}
		var err error
		run, state := newRun(t, test.k), map[string]string{}
		for batch := range slices.Chunk(searches, test.batch) {
			err = errors.Join(err, run.Persist(state, batch))
			run.Seed++
		}
		var sketch topk.Sketch
		if err = errors.Join(err, json.Unmarshal([]byte(state[""]), &sketch)); err != nil || sketch.Rows() != int64(test.rows) {
			t.Fatalf("%s: counted %d rows: %v", name, sketch.Rows(), err)
		}
		top, slack := sketch.Top(), sketch.MaxError()
		if bound := min(0.0035, 1/(9*float64(test.k))) * float64(test.rows); float64(slack) > bound || test.exact && slack > 0 || len(top) > test.k {
			t.Errorf("%s: %d items with an error of %d, bound by %v", name, len(top), slack, bound)
		}
		var least int64
		for _, item := range top {
			if want := exact[item.Value]; want < item.Count || want > item.Count+slack {
				t.Errorf("%s: got %v + %d, want %d", name, item, slack, want)
			}
			if delete(exact, item.Value); len(top) == test.k {
				least = item.Count
			}
		}
		for term, count := range exact {
			if count > least+slack {
				t.Fatalf("%s: %s is left out with %d rows, above %d + %d", name, term, count, least, slack)
			}
		}
	}
}

func TestStateTakesOnANewK(t *testing.T) {
	state := map[string]string{}
	err := errors.Join(newRun(t, 1).Persist(state, []search{{"b"}, {""}, {"b"}}), newRun(t, 2).Persist(state, []search{{"a"}}))
	const want = `{"k":2,"rows":4,"max_error":0,"items":[{"value":"b","count":2},{"value":"","count":1},{"value":"a","count":1}]}`
	if err != nil || state[""] != want {
		t.Errorf("got %s, %v", state[""], err)
	}
}

func TestEmptyAndBad(t *testing.T) {
	var sketch topk.Sketch
	if data, err := json.Marshal(sketch); err != nil || json.Unmarshal(data, &sketch) != nil || len(sketch.Top()) > 0 {
		t.Errorf("the empty sketch does not come back from %s: %v", data, err)
	}
	for _, text := range []string{`{}`, `{"k":99999999,"items":[]}`, `{"k":1,"rows":1,"items":[{"count":-1}]}`} {
		if json.Unmarshal([]byte(text), &sketch) == nil {
			t.Errorf("%s was taken for a sketch", text)
		}
	}
	if _, err := newRun(t, 1).Aggregate([]search{{"\xff"}}); !errors.Is(err, ops.ErrBadRecord) {
		t.Errorf("got %v for a value that is not UTF-8", err)
	}
	if topk.Of(0, "term", "top").Init.Err == nil {
		t.Error("a k of 0 was taken")
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	if got := testing.AllocsPerRun(5, newRun(t, 3).Steady(slices.Repeat([]search{{"ab"}, {"cd"}}, 100))); got > 0 {
		t.Errorf("got %v allocations", got)
	}
}
