package plan

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

func TestAssignGivesEveryWindowThatHoldsARow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		slide := 1 + r.Int64N(7)
		size, times := slide+r.Int64N(15), tuple.SchemaOf(tuple.Field[time.Time]("at")).Columns()
		var want, got [][2]int64
		for row, at := int64(0), int64(-30); row < 60; row, at = row+1, at+r.Int64N(7)-2 {
			tuple.Extend[time.Time](times[0], 1)[0] = time.UnixMilli(at)
			for start := at; start > at-size; start-- {
				if start%slide == 0 {
					want = append(want, [2]int64{row, start})
				}
			}
		}
		f := assign(ops.Sliding(time.Duration(size)*time.Millisecond, time.Duration(slide)*time.Millisecond), "at")
		call := &ops.Call{Rows: 60, In: times, Out: f.Out.Columns()}
		if err := f.New()(t.Context(), call); err != nil {
			t.Fatal(err)
		}
		for i, start := range tuple.Values[int64](call.Out[0]) {
			got = append(got, [2]int64{int64(call.From[i]), start})
		}
		if !slices.Equal(want, got) {
			t.Fatalf("%s: -want +got:\n%s", f.Name, cmp.Diff(want, got))
		}
	}
}
