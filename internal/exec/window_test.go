package exec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const at trident.Field[time.Time] = "at"

type Event struct {
	Word string
	At   time.Time
}

// events reads a batch written as "a@3 b@12", in seconds.
func events(batches ...string) spouts.Spout {
	all := make([][]Event, len(batches))
	for i, batch := range batches {
		for _, text := range strings.Fields(batch) {
			var e Event
			var seconds int64
			if _, err := fmt.Sscanf(strings.Replace(text, "@", " ", 1), "%s %d", &e.Word, &seconds); err != nil {
				panic(err)
			}
			e.At = time.Unix(seconds, 0)
			all[i] = append(all[i], e)
		}
	}
	return spouts.FixedRows(all...)
}

type Total struct {
	Word                 string
	Window, WindowEnd, N int64
}

func keysOf(t *testing.T, m *states.Memory, space string) (keys []string) {
	t.Helper()
	for page, err := range m.Scan(t.Context(), 0, space) {
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, page...)
	}
	slices.Sort(keys)
	return keys
}

func TestWindowsCloseOnceAndExpire(t *testing.T) {
	for _, test := range []struct {
		window       ops.Window
		input        []string
		closed, kept []string
	}{
		{ops.Tumbling(10 * time.Second), []string{"a@1 a@9 b@10", "a@14 a@7", "a@15", "a@9 b@24", "b@51"},
			[]string{"txid 3: a [0,10) 3", "txid 5: a [10,20) 2", "txid 5: b [10,20) 1", "txid 5: b [20,30) 1"}, []string{"b:20000", "b:50000"}},
		{ops.Sliding(10*time.Second, 5*time.Second), []string{"a@1 a@7", "a@20"},
			[]string{"txid 2: a [-5,5) 1", "txid 2: a [0,10) 2", "txid 2: a [5,15) 1"},
			[]string{"a:-5000", "a:0", "a:15000", "a:20000", "a:5000"}},
		{ops.Session(4 * time.Second), []string{"a@10 a@16 b@12", "a@13 b@11", "b@15", "a@60"},
			[]string{"txid 4: a [10,20) 3", "txid 4: b [11,19) 3"}, []string{"a:60000"}},
	} {
		t.Run(test.window.Name, func(t *testing.T) {
			memory, top := new(states.Memory), trident.NewTopology("t")
			state := top.NewStream("s", events(test.input...)).EventTime(at, 5*time.Second).DropLate().
				GroupBy(word).Window(test.window).KeepFor(20*time.Second).PersistAggregate(memory.Opaque("counts"), ops.Count(n))
			var closed []string
			top.NewBolt("closed", 1, ops.Committer(collect(func(task ops.Task, rows []Total, _ func(none)) error {
				for _, r := range rows {
					closed = append(closed, fmt.Sprintf("txid %d: %s [%d,%d) %d", task.TxID, r.Word, r.Window/1000, r.WindowEnd/1000, r.N))
				}
				return nil
			})), state.Closed().GlobalGrouping())
			if err := top.Run(t.Context(), quiet(memory)...); err != nil {
				t.Fatal(err)
			}
			slices.Sort(closed)
			if diff := cmp.Diff([][]string{test.closed, test.kept}, [][]string{closed, keysOf(t, memory, "counts")}); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}
