package report

import (
	"slices"
	"time"
)

// A Histogram counts durations. Its zero value is empty.
type Histogram struct {
	Count int64
	Sum   time.Duration
	// buckets has the durations up to each of the bounds, and above the one before.
	buckets [len(bounds)]int64
}

var bounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second, 30 * time.Second,
}

// Add counts one more.
func (h *Histogram) Add(d time.Duration) {
	h.Count, h.Sum = h.Count+1, h.Sum+d
	if i, _ := slices.BinarySearch(bounds[:], d); i < len(bounds) {
		h.buckets[i]++
	}
}

// Buckets yields rising bounds, each with the number of durations up to and including it.
func (h Histogram) Buckets(yield func(bound time.Duration, count int64) bool) {
	var count int64
	for i, bound := range bounds {
		if count += h.buckets[i]; !yield(bound, count) {
			return
		}
	}
}
