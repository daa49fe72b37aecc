package statuspage

import (
	"errors"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/trident"
)

// lagging is a healthy job that commits so many records a second, and has had those lags, 5 s apart, the last one now.
func lagging(rate int64, lags ...int64) trident.Status {
	s := trident.Status{At: time.Unix(1_800_000_000, 0)}
	for i, lag := range lags {
		s.History = append(s.History, report.Period{Start: s.At.Add(time.Duration(i-len(lags)) * 5 * time.Second), Records: 5 * rate, Lag: lag})
	}
	s.Lanes = []report.LaneStatus{{State: report.LaneUp, Lag: []report.Lag{{Stream: "s", Partitions: map[string]int64{"0": lags[len(lags)-1]}}}}}
	return s
}

func TestVerdicts(t *testing.T) {
	failing := func(state report.LaneState, lagErr error) trident.Status {
		s := lagging(0, 7)
		s.Unhealthy, s.Lanes[0].State, s.Lanes[0].Lag[0].Err = errors.New("why"), state, lagErr
		return s
	}
	const few, lacking = "What waits is a few seconds of work at most.", "Answers lack the input that waits."
	for name, test := range map[string]struct {
		status trident.Status
		want   verdict
	}{
		"nothing waits":           {lagging(0, 500, 0), verdict{"ok", "Up to date", "All input has been committed.", 0}},
		"five seconds of work":    {lagging(1000, 5000, 5000, 5000), verdict{"ok", "Up to date", few, 5000}},
		"more than that":          {lagging(1000, 5001, 5001, 5001), verdict{"warn", "Behind", lacking, 5001}},
		"a record after a rest":   {lagging(0, 0, 0, 1), verdict{"ok", "Up to date", few, 1}},
		"a record that stays":     {lagging(0, 1, 1, 1), verdict{"warn", "Behind", lacking, 1}},
		"a flood after a rest":    {lagging(0, 0, 0, 1e6), verdict{"warn", "Falling behind", "Input comes faster than it is committed.", 1e6}},
		"a backlog at first look": {lagging(10, -1, -1, 1e6), verdict{"warn", "Behind", lacking, 1e6}},
		"a backlog that shrinks":  {lagging(10, 0, 0, 9000, 8000, 6000), verdict{"warn", "Catching up", "At this pace it is up to date in 30s.", 6000}},
		"no gauge": {
			trident.Status{Lanes: []report.LaneStatus{{State: report.LaneUp}}},
			verdict{"ok", "Running", "No spout of this job can tell how much input waits.", -1},
		},
		"a spare member": {
			trident.Status{Lanes: []report.LaneStatus{{State: report.LaneElsewhere}}, Members: []report.Member{{Self: true}, {}}},
			verdict{"ok", "Standing by", "The group has given this copy no lane.", -1},
		},
		"starting":      {failing(report.LaneStarting, nil), verdict{"warn", "Starting", "why", 7}},
		"retrying":      {failing(report.LaneRetrying, nil), verdict{"bad", "Retrying", "why", 7}},
		"stuck":         {failing(report.LaneStuck, nil), verdict{"bad", "Stuck", "why", 7}},
		"stopped":       {failing(report.LaneStopped, nil), verdict{"bad", "Stopped", "why", 7}},
		"a broker down": {failing(report.LaneUp, errors.New("down")), verdict{"bad", "A server does not answer", "why", -1}},
	} {
		expect.Equal(t, name, test.want, judge(test.status))
	}
}
