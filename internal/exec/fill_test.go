package exec_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// A laggard takes a while over each batch, and may fail once.
type laggard struct {
	generated
	delay time.Duration
	fails *atomic.Bool
}

func (l laggard) NextBatch(ctx context.Context, previous int) (int, error) {
	if time.Sleep(l.delay); previous == 1 && l.fails.Swap(false) {
		return 0, errors.New("crash")
	}
	return l.generated.NextBatch(ctx, previous)
}

func TestAJoinsSidesStayInStep(t *testing.T) {
	for why, bytes := range map[string]int{"past the limit of bytes": 1, "through a failed fill": 1 << 20} {
		synctest.Test(t, func(t *testing.T) {
			input, fails := generated{3, func(i int) []Event { return []Event{{Word: "abc"[i:]}} }}, new(atomic.Bool)
			fails.Store(bytes > 1)
			top := trident.NewTopology("t")
			side := func(name string, l laggard) trident.Side {
				return top.NewStream(name, spouts.Coordinated[int, Event](name, 1, l)).Project(word).On(word)
			}
			none := new(atomic.Bool)
			var joined []string
			top.Join(side("a", laggard{input, 0, none}), side("b", laggard{input, 10 * time.Millisecond, none}), side("c", laggard{input, 50 * time.Millisecond, fails})).
				Each(ops.Peek(word, func(w string) { joined = append(joined, w) }))
			if err := top.Run(t.Context(), trident.WithLogger(nil), trident.WithBatchBytes(bytes), trident.WithMaxPending(1)); err != nil {
				t.Fatal(err)
			}
			agree(t, why, []string{"abc", "bc", "c"}, slices.Compact(joined))
		})
	}
}

func TestNoCommitterGetsABatchWithTooManyBadRecords(t *testing.T) {
	top := trident.NewTopology("t")
	top.SkipBadRecords(0.001)
	words := top.NewStream("s", events("a@1 a@1 a@1")).Each(ops.TryMap(word, n, func(string) (int64, error) { return 0, ops.Reject(errors.New("no")) }))
	top.NewBolt("b", 1, ops.Committer(collect(func(ops.Task, []Word, func(none)) error {
		t.Error("the committer ran")
		return nil
	})), words.GlobalGrouping())
	if err := top.Run(t.Context(), quiet(new(states.Memory))...); !errors.Is(err, trident.ErrTooManyBad) {
		t.Errorf("got %v", err)
	}
}
