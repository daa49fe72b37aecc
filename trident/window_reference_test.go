package trident_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"
)

// A windowReference is what docs/windows.md says, in plain code that works everything out afresh for each batch. It
// takes from the job only what is the job's to choose: where batches end, which copy of an id is kept, and the order
// of a batch's numbers.
type windowReference struct {
	*windowCase
	read      int
	times     map[string][]int64 // by partition
	watermark int64
	seen      map[int64]int64
	counted   []timedRecord // with a row's number as its time, for windows by count
}

func newWindowReference(c *windowCase) *windowReference {
	return &windowReference{windowCase: c, times: map[string][]int64{}, watermark: math.MinInt64, seen: map[int64]int64{}}
}

func (r *windowReference) check(t *testing.T, got *windowRig, txid int64) {
	t.Helper()
	what := func(part string) string { return fmt.Sprintf("txid %d: %s", txid, part) }
	seqs := func(rows []struct{ Seq int64 }) (all []int64) {
		for _, row := range rows {
			all = append(all, row.Seq)
		}
		slices.Sort(all)
		return all
	}
	clock, before := r.clock(), r.totals()
	var late, passes, passed, numbers []int64
	copies := map[int64]int64{} // by Seq, what stands for a record that may pass
	for _, seq := range seqs(got.read[txid]) {
		e := r.records[seq]
		r.read, r.times[e.Partition] = r.read+1, append(r.times[e.Partition], e.At.UnixMilli())
		switch at, seen := r.seen[e.ID]; {
		case e.At.UnixMilli() < r.watermark:
			late = append(late, seq)
		case r.within < 0:
			copies[seq] = seq + 1
		case !seen || at+r.within < r.watermark:
			copies[seq] = e.ID + 1
		}
	}
	passes = slices.Compact(slices.Sorted(maps.Values(copies)))
	first := int64(len(r.counted))
	for _, row := range got.kept[txid] {
		e := r.records[row.Seq]
		if passed, r.seen[e.ID] = append(passed, copies[row.Seq]), e.At.UnixMilli(); r.window.ByCount {
			e.At, numbers = time.UnixMilli(row.Number), append(numbers, row.Number)
		}
		r.counted = append(r.counted, e)
	}
	slices.Sort(passed)
	slices.Sort(numbers)
	for i, number := range numbers {
		equal(t, what("a number"), first+int64(i), number)
	}
	equal(t, what("late"), late, seqs(got.late[txid]))
	equal(t, what("kept"), passes, passed)

	// Just after a take-over, a stream may not have listed its partitions yet.
	if !slices.ContainsFunc(got.resumed, func(at int64) bool { return at < txid && txid <= at+4 }) || got.watermarks[txid] != r.watermark {
		r.advance()
	}
	equal(t, what("the watermark"), r.watermark, got.watermarks[txid])
	equal(t, what("new values"), slices.DeleteFunc(r.totals(), func(w windowTotal) bool { return slices.Contains(before, w) }), sortedTotals(got.updated[txid]))
	equal(t, what("closed"), slices.DeleteFunc(r.totals(), func(w windowTotal) bool {
		due := toSixteenth(w.WindowEnd, r.gap)
		return due <= clock || due > r.clock()
	}), sortedTotals(got.closed[txid]))
}

func (r *windowReference) advance() {
	least := int64(math.MaxInt64)
	for _, stream := range r.streams {
		for partition := range stream {
			mark, times := int64(math.MinInt64), slices.Compact(slices.Clone(r.times[partition]))
			for i, at := range times {
				for _, j := range []int{i - 1, i + 1} {
					if j >= 0 && j < len(times) && at <= times[j]+r.leap {
						mark = max(mark, at-r.lateness)
					}
				}
			}
			least = min(least, mark)
		}
	}
	r.watermark = least
}

func (r *windowReference) clock() int64 {
	if r.window.ByCount {
		return int64(len(r.counted))
	}
	return r.watermark
}

func toSixteenth(t, of int64) int64 {
	step := float64(max(1, of/16))
	return int64(math.Ceil(float64(t)/step) * step)
}

func (r *windowReference) expired(w windowTotal) bool {
	return r.keep >= 0 && toSixteenth(w.WindowEnd, r.gap) <= r.clock() && toSixteenth(w.WindowEnd+r.keep, r.keep) <= r.clock()
}

func (r *windowReference) totals() []windowTotal {
	sums := map[windowTotal]int64{}
	sessions := map[string]windowTotal{}
	for _, e := range slices.SortedFunc(slices.Values(r.counted), func(a, b timedRecord) int { return a.At.Compare(b.At) }) {
		switch at := e.At.UnixMilli(); {
		case r.gap > 0:
			s, sum := windowTotal{e.Word, at, at + r.gap, 0}, e.Amount
			if last, ok := sessions[e.Word]; ok && at < last.WindowEnd {
				s.WindowStart, sum = last.WindowStart, sum+sums[last]
				delete(sums, last)
			}
			sessions[e.Word], sums[s] = s, sum
		case r.zone != nil:
			year, month, day := e.At.In(r.zone).Date()
			start := time.Date(year, month, day, 0, 0, 0, 0, r.zone)
			sums[windowTotal{e.Word, start.UnixMilli(), start.AddDate(0, 0, 1).UnixMilli(), 0}] += e.Amount
		default:
			for k := (at-r.size)/r.slide - 1; k <= (at+r.size)/r.slide+1; k++ {
				start := k * r.slide
				if r.window.ByCount {
					start -= r.size
				}
				if start <= at && at < start+r.size {
					sums[windowTotal{e.Word, start, start + r.size, 0}] += e.Amount
				}
			}
		}
	}
	var all []windowTotal
	for w, sum := range sums {
		w.Total = sum
		all = append(all, w)
	}
	return sortedTotals(all)
}

func sortedTotals(all []windowTotal) []windowTotal {
	return slices.SortedFunc(slices.Values(all), func(a, b windowTotal) int {
		return cmp.Or(cmp.Compare(a.Word, b.Word), cmp.Compare(a.WindowStart, b.WindowStart))
	})
}
