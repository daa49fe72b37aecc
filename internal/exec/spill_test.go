package exec_test

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

type keyed struct {
	Name  *string
	Shard int
	N     int64
}

// manyKeys has 70,000 keys, one of them null, each so many times in a row, and then the first 1,000 again.
func manyKeys(times int) (rows []keyed) {
	for i := range 71_000 {
		row := keyed{Shard: i % 70_000 % 3, N: int64(i)}
		if i%70_000 != 5 {
			row.Name = new("key:" + strconv.Itoa(i%70_000))
		}
		for range times {
			rows = append(rows, row)
		}
	}
	return rows
}

func TestSpillsLoseNoRow(t *testing.T) {
	const name, shard = trident.Field[string]("name"), trident.Field[int]("shard")
	for _, test := range []struct {
		why            string
		times, workers int
		twoFields      bool
	}{{"bypassed", 1, 3, false}, {"bypassed, with a key of two fields", 1, 1, true}, {"spilled", 3, 2, false}} {
		rows, top := manyKeys(test.times), trident.NewTopology("t")
		groups := top.NewStream("s", spouts.FixedRows(rows)).GroupBy(name)
		if test.twoFields {
			top = trident.NewTopology("t")
			groups = top.NewStream("s", spouts.FixedRows(rows)).GroupBy(shard, name)
		}
		sums, results := map[string]int64{}, make(chan string, 71_000)
		groups.Aggregate(ops.Sum(n, n)).Each(ops.PeekFunc(func(row struct {
			Name string `default:"null"`
			N    int64
		}) {
			results <- row.Name + "=" + strconv.FormatInt(row.N, 10)
		}))
		if err := top.Run(t.Context(), trident.WithLogger(nil), trident.WithParallelism(test.workers)); err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			if row.Name == nil {
				row.Name = new("null")
			}
			sums[*row.Name] += row.N
		}
		for range len(results) {
			key, sum, _ := strings.Cut(<-results, "=")
			if want, owed := sums[key]; !owed || sum != fmt.Sprint(want) {
				t.Fatalf("%s: %s has %s, want %d once", test.why, key, sum, want)
			}
			delete(sums, key)
		}
		agree(t, test.why+": the keys with no result", 0, len(sums))
	}
}

func TestAFailedMergeAfterASpillNamesItsRecord(t *testing.T) {
	rows, top := manyKeys(1)[:20_000], trident.NewTopology("t")
	rows = append(rows, keyed{Name: rows[1].Name, N: math.MaxInt64})
	top.NewStream("s", spouts.FixedRows(rows)).GroupBy(trident.Field[string]("name")).Aggregate(ops.Sum(n, n)).Each(ops.Peek(n, func(int64) {}))
	err := top.Run(t.Context(), trident.WithLogger(nil), trident.WithRetries(0))
	if text := fmt.Sprint(err); !errors.Is(err, ops.ErrOverflow) || !strings.Contains(text, "record 20001") || !strings.Contains(text, `:1"`) {
		t.Errorf("got %v", err)
	}
}
