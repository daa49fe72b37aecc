package exec

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/report"
)

// A monitor gathers what an engine's lanes and queries report, and calls the hooks. It has no goroutine of its own.
type monitor struct {
	topology string
	numbers  map[*plan.Node]int // as in Explain
	hooks    hookSet
	prober   prober
	streams  bool // the plan has any

	mu        sync.Mutex // also guards every laneWatch
	lanes     map[string]*laneWatch
	started   bool   // a lane has taken over, or the group has assigned
	self      string // the member's name, in a group
	members   []report.Member
	functions map[string]*report.FunctionStatus
	past      past
	totals    report.Totals
	incidents []report.Incident
}

func newMonitor(p *plan.Plan, hooks []report.Hooks) *monitor {
	m := &monitor{
		topology: p.Name, numbers: map[*plan.Node]int{}, hooks: hookSet{all: hooks}, lanes: map[string]*laneWatch{},
		prober: newProber(p), functions: map[string]*report.FunctionStatus{"": {}},
		totals: report.Totals{Streams: map[string]int64{}, Rows: map[int]int64{}},
	}
	for _, stage := range p.Stages {
		for _, n := range stage.Nodes {
			switch m.numbers[n] = len(m.numbers) + 1; n.Op {
			case plan.Source:
				m.streams, m.totals.Streams[n.Name] = true, 0
			case plan.Request:
				m.functions[n.Name] = &report.FunctionStatus{Name: n.Name}
			}
		}
	}
	return m
}

// setMembers gives the names of each member's lanes, and which member this copy is. With no members, this copy is in a
// group but has no assignment.
func (m *monitor) setMembers(self string, lanes map[string][]string) {
	var members []report.Member
	for name, own := range lanes {
		members = append(members, report.Member{Name: name, Self: name == self, Lanes: slices.Sorted(slices.Values(own))})
	}
	slices.SortFunc(members, func(a, b report.Member) int { return strings.Compare(a.Name, b.Name) })
	m.mu.Lock()
	defer m.mu.Unlock()
	m.self, m.members, m.started = self, members, m.started || len(members) > 0
}

// forget drops a lane that has ended, and is no longer this copy's.
func (m *monitor) forget(lane string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.lanes, lane)
}

// troubled takes an error of a group's member that is no lane's, and that it will try again after.
func (m *monitor) troubled(err error) {
	m.mu.Lock()
	m.totals.Failures++
	m.note("retried", "", err)
	m.mu.Unlock()
	m.hooks.failed(err)
}

// These bound what is kept of errors. The first is for each kind, so that failing queries hide no failure of a lane.
const (
	maxIncidents    = 8
	maxIncidentText = 2000
)

// note needs the lock.
func (m *monitor) note(kind, lane string, err error) {
	next := report.Incident{At: time.Now(), Count: 1, Kind: kind, Lane: lane, Text: err.Error()}
	if len(next.Text) > maxIncidentText {
		next.Text = strings.ToValidUTF8(next.Text[:maxIncidentText], "") + "…"
	}
	same := func(i report.Incident) bool { return i.Kind == kind && i.Lane == lane && i.Text == next.Text }
	if at := slices.IndexFunc(m.incidents, same); at >= 0 {
		next.Count += m.incidents[at].Count
		m.incidents = slices.Delete(m.incidents, at, at+1)
	}
	m.incidents = slices.Insert(m.incidents, 0, next)
	kept := 0
	m.incidents = slices.DeleteFunc(m.incidents, func(i report.Incident) bool {
		if i.Kind == kind {
			kept++
		}
		return i.Kind == kind && kept > maxIncidents
	})
}

// ExecuteAndCount is [Engine.Execute] for a call that the status and the hooks are to know of.
func (e *Engine) ExecuteAndCount(ctx context.Context, function, args string) (string, error) {
	start := time.Now()
	result, err := e.Execute(ctx, function, args)
	e.monitor.queried(function, time.Since(start), err)
	return result, err
}

func (m *monitor) queried(function string, took time.Duration, err error) {
	m.mu.Lock()
	f := m.functions[function]
	if f == nil {
		f = m.functions[""] // Callers must not be able to make up labels for metrics.
	}
	if f.Time.Add(took); err != nil {
		if f.Failed++; f.Name != "" {
			m.note("query", "", err)
		}
	}
	m.mu.Unlock()
	m.hooks.queried(report.Query{Function: f.Name, Time: took, Err: err})
}
