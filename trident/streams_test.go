package trident_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

// A replay has nothing of an opaque stream, so with a transactional stream beside it, batches commit between its failures.

// mixed counts a transactional stream into "counts", and an opaque one into "other". The step comes after a shuffle.
func mixed(store *steeredStore, transactional []string, opaque spouts.Spout, step ops.Function) *trident.Topology {
	top := wordCount(uncutLines(spouts.Transactional, transactional), store.opaque("counts"))
	top.NewStream("other", opaque).GroupBy(line).Aggregate(counting).Each(step).
		GroupBy(line).PersistAggregate(store.opaque("other"), ops.Sum(count, count))
	return top
}

func TestStreamsOfBothKindsStayExactThroughAFailure(t *testing.T) {
	first, second := numbered(25), append(numbered(30), numbered(10)...)
	for n := range int64(12) {
		inBubble(t, fmt.Sprint(n), func(t *testing.T) {
			store := newSteeredStore(2)
			store.cutAt(1+int(n/2), n%2 == 0)
			var calls atomic.Int64
			flaky := visit(func(context.Context, string) error {
				if calls.Add(1) == 1+3*n {
					return errBoom
				}
				return nil
			})
			run(t, mixed(store, first, uncutLines(spouts.Opaque, second), flaky), trident.WithBatchSize(10))
			equal(t, "transactional", tally(first), committed(t, store.opaque("counts")))
			equal(t, "opaque", tally(second), committed(t, store.opaque("other")))
		})
	}
}

func TestAFailingStreamEndsTheJobThoughAnotherCommits(t *testing.T) {
	for _, where := range []string{"the spout", "a function", "the store"} {
		for _, records := range []int{0, 1000} {
			inBubble(t, fmt.Sprintf("%s, beside %d records", where, records), func(t *testing.T) {
				store, spout, step := newSteeredStore(1), uncutLines(spouts.Opaque, numbered(3)), ops.FilterNull(line)
				switch where {
				case "the spout":
					spout.onEmit = func(spouts.Attempt, []string) error { return errBoom }
				case "a function":
					step = visit(func(context.Context, string) error { return errBoom })
				default:
					store.around = func(context.Context, func() error) error { return errBoom }
				}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				retries := 0
				hooks := trident.Hooks{Failed: func(error) {
					if retries++; retries == 50 {
						cancel()
					}
				}}
				top := mixed(store, numbered(records), spout, step)
				err := build(t, top, trident.WithBatchSize(10), trident.WithRetries(2), trident.WithHooks(hooks)).Run(ctx)
				equal(t, "retries", 2, retries)
				isError(t, err, errBoom)
			})
		}
	}
}

func TestAnOutageOfOneStreamIsRetriedWithBackOff(t *testing.T) {
	inBubble(t, "an opaque stream", func(t *testing.T) {
		var tries atomic.Int64
		store, spout := newSteeredStore(1), uncutLines(spouts.Opaque, numbered(3))
		spout.onEmit = func(spouts.Attempt, []string) error {
			if tries.Add(1) <= 20 {
				return spouts.ErrUnavailable
			}
			return nil
		}
		began := time.Now()
		run(t, mixed(store, nil, spout, ops.FilterNull(line)))
		if took := time.Since(began); took < 10*time.Second {
			t.Errorf("20 tries took only %v", took)
		}
		equal(t, "counts", tally(numbered(3)), committed(t, store.opaque("other")))
	})
}
