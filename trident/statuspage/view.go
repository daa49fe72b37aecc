package statuspage

import (
	"time"

	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/trident"
)

// A view is a status as the page's script reads it. Errors are text, and times are Unix milliseconds, or 0 for none.
type view struct {
	Plan      report.Diagram
	At        int64
	Verdict   verdict
	Rate      float64
	Totals    report.Totals
	Commits   histogramView
	Functions []functionView
	Lanes     []laneView
	Members   []report.Member
	Errors    []incidentView
	History   []periodView
}

type histogramView struct {
	Count int64
	// Bounds are in milliseconds, and Counts has the durations up to each.
	Bounds []float64
	Counts []int64
}

type functionView struct {
	Name   string
	Failed int64
	Time   histogramView
}

type laneView struct {
	Name, Owner, State, Err      string
	Since                        int64
	TxID, CommittedAt, Watermark int64
	InFlight                     []batchView
	Lag                          []lagView
}

type batchView struct {
	TxID, Begun        int64
	Replay, Committing bool
}

type lagView struct {
	Stream, Err string
	Partitions  map[string]int64
}

type incidentView struct {
	At, Count        int64
	Kind, Lane, Text string
}

type periodView struct{ Start, Records, Lag int64 }

func newView(diagram report.Diagram, s trident.Status) view {
	v := view{
		Plan: diagram, At: millis(s.At), Verdict: judge(s), Rate: recentRate(s),
		Totals: s.Totals, Commits: viewHistogram(s.Totals.CommitTime), Members: s.Members,
	}
	for _, f := range s.Functions {
		v.Functions = append(v.Functions, functionView{f.Name, f.Failed, viewHistogram(f.Time)})
	}
	for _, lane := range s.Lanes {
		v.Lanes = append(v.Lanes, viewLane(lane))
	}
	for _, i := range s.Errors {
		v.Errors = append(v.Errors, incidentView{millis(i.At), i.Count, i.Kind, i.Lane, i.Text})
	}
	for _, p := range s.History {
		v.History = append(v.History, periodView{millis(p.Start), p.Records, p.Lag})
	}
	return v
}

func viewLane(l report.LaneStatus) laneView {
	v := laneView{
		Name: l.Name, Owner: l.Owner, State: string(l.State), Err: text(l.Err), Since: millis(l.Since),
		TxID: l.TxID, CommittedAt: millis(l.CommittedAt), Watermark: millis(l.Watermark),
	}
	for _, b := range l.InFlight {
		v.InFlight = append(v.InFlight, batchView{b.TxID, millis(b.Begun), b.Replay, b.Committing})
	}
	for _, lag := range l.Lag {
		v.Lag = append(v.Lag, lagView{lag.Stream, text(lag.Err), lag.Partitions})
	}
	return v
}

func viewHistogram(h report.Histogram) histogramView {
	v := histogramView{Count: h.Count}
	for bound, count := range h.Buckets {
		v.Bounds, v.Counts = append(v.Bounds, float64(bound)/float64(time.Millisecond)), append(v.Counts, count)
	}
	return v
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
