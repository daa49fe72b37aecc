package statuspage

import (
	"fmt"
	"slices"
	"time"

	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/trident"
)

// A verdict is the first thing that the page says. Its level is "ok", "warn" or "bad".
type verdict struct {
	Level, Headline, Detail string
	// Lag is the records that wait for this copy's lanes, or -1 if that is unknown.
	Lag int64
}

const (
	// A job is up to date if it commits as much as waits within freshTime.
	freshTime = 5 * time.Second
	// A job at rest has no rate to go by. It is up to date if no more than trickle has come since nothing waited.
	trickle = 1000
	// A trend is taken over at least leastTrend and at most mostTrend.
	leastTrend, mostTrend = 10 * time.Second, time.Minute
)

func judge(s trident.Status) verdict {
	lag := currentLag(s)
	switch {
	case s.Unhealthy != nil:
		level, headline := nameTrouble(s)
		return verdict{level, headline, s.Unhealthy.Error(), lag}
	case len(s.Members) > 0 && !slices.ContainsFunc(s.Lanes, func(l report.LaneStatus) bool { return l.State != report.LaneElsewhere }):
		return verdict{"ok", "Standing by", "The group has given this copy no lane.", lag}
	case lag < 0:
		return verdict{"ok", "Running", "No spout of this job can tell how much input waits.", lag}
	case lag == 0:
		return verdict{"ok", "Up to date", "All input has been committed.", lag}
	case float64(lag) <= recentRate(s)*freshTime.Seconds() || lag <= trickle && justHadNone(s):
		return verdict{"ok", "Up to date", "What waits is a few seconds of work at most.", lag}
	}
	switch growth, known := lagGrowth(s, lag); {
	case known && growth < 0:
		left := time.Duration(min(float64(lag)/-growth, 1e9)) * time.Second
		return verdict{"warn", "Catching up", fmt.Sprintf("At this pace it is up to date in %v.", left), lag}
	case known && growth > 0:
		return verdict{"warn", "Falling behind", "Input comes faster than it is committed.", lag}
	}
	return verdict{"warn", "Behind", "Answers lack the input that waits.", lag}
}

func nameTrouble(s trident.Status) (level, headline string) {
	has := func(state report.LaneState) bool {
		return slices.ContainsFunc(s.Lanes, func(l report.LaneStatus) bool { return l.State == state })
	}
	switch {
	case has(report.LaneStuck):
		return "bad", "Stuck"
	case has(report.LaneRetrying):
		return "bad", "Retrying"
	case has(report.LaneStopped):
		return "bad", "Stopped"
	case has(report.LaneStarting) || len(s.Lanes) == 0:
		return "warn", "Starting"
	}
	return "bad", "A server does not answer"
}

// currentLag does not come from the history, whose last period may have it from an earlier call.
func currentLag(s trident.Status) int64 {
	total := int64(-1)
	for _, lane := range s.Lanes {
		for _, lag := range lane.Lag {
			if total = max(total, 0); lag.Err != nil {
				return -1
			}
			for _, records := range lag.Partitions {
				total += records
			}
		}
	}
	return total
}

// recentRate is the records per second of the last three periods.
func recentRate(s trident.Status) float64 {
	recent := s.History[max(0, len(s.History)-3):]
	var records int64
	for _, p := range recent {
		records += p.Records
	}
	if records == 0 {
		return 0
	}
	return float64(records) / max(s.At.Sub(recent[0].Start), time.Second).Seconds()
}

func justHadNone(s trident.Status) bool {
	n := len(s.History)
	return n >= 2 && s.History[n-2].Lag == 0
}

// lagGrowth is in records per second. It goes back no further than where the lag turned.
func lagGrowth(s trident.Status, lag int64) (growth float64, known bool) {
	later := lag
	for _, p := range slices.Backward(s.History) {
		age := s.At.Sub(p.Start)
		if age < leastTrend || p.Lag < 0 {
			continue
		}
		if age > mostTrend || known && float64(later-p.Lag)*growth <= 0 {
			break
		}
		growth, known, later = float64(lag-p.Lag)/age.Seconds(), true, p.Lag
	}
	return growth, known
}
