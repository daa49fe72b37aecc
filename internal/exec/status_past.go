package exec

import (
	"slices"
	"time"

	"github.com/gotrident/go-trident/report"
)

const (
	periodLength = 5 * time.Second
	periodsKept  = 120
)

// past is a job's latest periods, with no gap. It moves on only when it is used, and so needs no timer.
type past []report.Period

// at gives the period of now.
func (p *past) at(now time.Time) *report.Period {
	start, all := now.Truncate(periodLength), *p
	next := start
	if len(all) > 0 {
		next = all[len(all)-1].Start.Add(periodLength)
		if oldest := start.Add(-(periodsKept - 1) * periodLength); next.Before(oldest) {
			next = oldest
		}
	}
	for ; !next.After(start); next = next.Add(periodLength) {
		all = append(all, report.Period{Start: next, Lag: -1})
	}
	*p = slices.Delete(all, 0, max(0, len(all)-periodsKept))
	return &(*p)[len(*p)-1]
}
