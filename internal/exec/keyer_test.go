package exec

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/tuple"
)

func randomKeyer(rows int) *keyer {
	schema := tuple.SchemaOf(tuple.Field[string]("a"), tuple.Field[string]("b"), tuple.Field[int64]("c"), tuple.Field[int]("d"))
	random, k := rand.New(rand.NewPCG(1, 1)), newKeyer(schema)
	k.columns = schema.Columns()
	texts := []string{"", "\x00", "\x01", "\x01\x00", "\x80\x00", ":", strings.Repeat("\x00", 128)}
	for row := range rows {
		tuple.Extend[string](k.columns[0], 1)[0] = texts[random.IntN(len(texts))]
		tuple.Extend[string](k.columns[1], 1)[0] = texts[random.IntN(len(texts))]
		tuple.Extend[int64](k.columns[2], 1)[0] = []int64{0, -1, 64, math.MinInt64}[random.IntN(4)]
		tuple.Extend[int](k.columns[3], 1)[0] = []int{0, 64}[random.IntN(2)]
		if i := random.IntN(8); i < len(k.columns) {
			k.columns[i].SetNull(row)
		}
	}
	return &k
}

func TestPackedKeysAreEqualWhereStoredOnesAre(t *testing.T) {
	const rows = 5000
	firsts := func(keys []string, _ int, err error) (all []int) {
		if err != nil || len(keys) != rows {
			t.Fatalf("%d keys: %v", len(keys), err)
		}
		seen := map[string]int{}
		for row, key := range keys {
			if _, known := seen[key]; !known {
				seen[key] = row
			}
			all = append(all, seen[key])
		}
		return all
	}
	k := randomKeyer(rows)
	if !slices.Equal(firsts(k.forTable(rows)), firsts(k.stored(rows, ""))) {
		t.Error("the two kinds of key group the rows differently")
	}
	if got := testing.AllocsPerRun(3, func() { _, _, _ = k.forTable(rows) }); got > 0 {
		t.Errorf("%v allocations for a chunk", got)
	}
}

func BenchmarkKeys(b *testing.B) {
	const rows = 512
	for k := randomKeyer(rows); b.Loop(); {
		_, _, _ = k.forTable(rows)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/key")
}
