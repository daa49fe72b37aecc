package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

type measurement struct {
	latencies []time.Duration // sorted
	took      time.Duration
}

// measure has each caller make one call after another, for random keys.
func measure(ctx context.Context, callers int, duration time.Duration, c call) (measurement, error) {
	all, ctx := errgroup.WithContext(ctx)
	latencies, began := make([][]time.Duration, callers), time.Now()
	for caller := range callers {
		all.Go(func() error {
			random := rand.New(rand.NewPCG(1, uint64(caller)))
			for more := true; more; more = time.Since(began) < duration {
				start := time.Now()
				if err := c(ctx, random.IntN(keys)); err != nil {
					return err
				}
				latencies[caller] = append(latencies[caller], time.Since(start))
			}
			return nil
		})
	}
	err := all.Wait()
	m := measurement{took: time.Since(began), latencies: slices.Concat(latencies...)}
	slices.Sort(m.latencies)
	return m, err
}

func (m measurement) millis(percentile int) float64 {
	return m.latencies[len(m.latencies)*percentile/100].Seconds() * 1000
}
