package quantile_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/internal/combinertest"
	"github.com/gotrident/go-trident/ops/quantile"
)

type reading struct{ N float64 }

func newRun(t *testing.T, seed int) *combinertest.Run[reading] {
	return &combinertest.Run[reading]{T: t, Combiner: quantile.Of[float64]("n", "v"), Seed: uint64(seed)}
}

func TestErrorIsWithinItsBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"long tail":  func() float64 { return math.Exp(3 * random.NormFloat64()) },
		"both signs": func() float64 { return math.Round(5 * random.NormFloat64()) },
		"all sizes":  func() float64 { return math.Pow(10, float64(random.IntN(59)-29)) },
		"the limits": func() float64 { return []float64{-1e30, -1e-30, 1e-30, 1e30}[random.IntN(4)] },
	} {
		for seed, size := range []int{1, 2, 3, 10, 5000} {
			var readings []reading
			var exact []float64
			for i := range size {
				exact = append(exact, draw())
				readings = append(readings, reading{exact[i]})
			}
			slices.Sort(exact)
			var err error
			state := map[string]string{}
			for batch := range slices.Chunk(readings, size/3+1) {
				err = errors.Join(err, newRun(t, seed).Persist(state, batch))
			}
			var sketch quantile.Sketch
			if err = errors.Join(err, json.Unmarshal([]byte(state[""]), &sketch)); err != nil || sketch.Count() != int64(size) {
				t.Fatalf("%s: counted %d of %d: %v", name, sketch.Count(), size, err)
			}
			for _, q := range []float64{0, 0.01, 0.25, 0.5, 0.9, 0.999, 1} {
				got, place := sketch.Quantile(q), q*float64(size-1)
				near := func(want float64) bool { return math.Abs(got-want) <= 0.0100001*math.Abs(want) }
				if !near(exact[int(place)]) && !near(exact[int(math.Ceil(place))]) {
					t.Errorf("%s, %d numbers: quantile %v is %v, want %v", name, size, q, got, exact[int(place)])
				}
			}
		}
	}
}

func TestEdges(t *testing.T) {
	for _, n := range []float64{math.NaN(), math.Inf(1), -2e30} {
		if _, err := newRun(t, 0).Aggregate([]reading{{n}}); !errors.Is(err, ops.ErrBadRecord) {
			t.Errorf("%v gave %v", n, err)
		}
	}
	got, err := newRun(t, 0).Aggregate([]reading{{1e-31}})
	tiny := got[""][0][0].(quantile.Sketch)
	if err != nil || tiny.Quantile(1) != 0 {
		t.Errorf("got %v, %v", tiny.Quantile(1), err)
	}
	var empty quantile.Sketch
	if data, err := json.Marshal(empty); err != nil || json.Unmarshal(data, &empty) != nil {
		t.Errorf("the empty sketch does not come back from %s: %v", data, err)
	}
	for _, none := range []float64{empty.Quantile(0.5), tiny.Quantile(1.1), tiny.Quantile(math.NaN())} {
		if !math.IsNaN(none) {
			t.Errorf("got %v, want NaN", none)
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	state := map[string]string{}
	var whole struct{ Bins []byte }
	if err := errors.Join(newRun(t, 0).Persist(state, []reading{{1}, {50}, {900}}), json.Unmarshal([]byte(state[""]), &whole)); err != nil {
		t.Fatal(err)
	}
	damaged := []string{`{}`, `7`, strings.Replace(state[""], `"count":3`, `"count":4`, 1)}
	for size := range whole.Bins {
		cut, _ := json.Marshal(map[string]any{"count": 3, "bins": whole.Bins[:size]})
		damaged = append(damaged, string(cut))
	}
	for _, text := range damaged {
		if json.Unmarshal([]byte(text), new(quantile.Sketch)) == nil {
			t.Errorf("%s was taken for a sketch", text)
		}
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	if got := testing.AllocsPerRun(5, newRun(t, 0).Steady(slices.Repeat([]reading{{1}, {-50}, {900}}, 100))); got > 0 {
		t.Errorf("got %v allocations", got)
	}
}
