package exec

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gotrident/go-trident/plan"
)

// A monitor gathers what an engine's lanes and queries report, and calls the hooks. It has no goroutine of its own.
type monitor struct {
	topology string
	numbers  map[*plan.Node]int // as in Explain
	hooks    hookSet

	mu        sync.Mutex // also guards every laneWatch
	lanes     map[string]*laneWatch
	members   []Member
	totals    Totals
	incidents []Incident
}

func newMonitor(p *plan.Plan, hooks []Hooks) *monitor {
	m := &monitor{
		topology: p.Name, numbers: map[*plan.Node]int{}, hooks: hookSet{all: hooks}, lanes: map[string]*laneWatch{},
		totals: Totals{Streams: map[string]int64{}, Rows: map[int]int64{}},
	}
	for _, stage := range p.Stages {
		for _, n := range stage.Nodes {
			m.numbers[n] = len(m.numbers) + 1
		}
	}
	return m
}

// setMembers gives the names of each member's lanes, and which member this copy is. With no members, this copy is in a
// group but has no assignment.
func (m *monitor) setMembers(self string, lanes map[string][]string) { //nolint:unused // Groups call it.
	var members []Member
	for name, own := range lanes {
		members = append(members, Member{Name: name, Self: name == self, Lanes: slices.Sorted(slices.Values(own))})
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	m.mu.Lock()
	defer m.mu.Unlock()
	m.members = members
}

// These bound what is kept of errors.
const (
	maxIncidents    = 20
	maxIncidentText = 2000
)

// note needs the lock.
func (m *monitor) note(kind, lane string, err error) {
	next := Incident{At: time.Now(), Count: 1, Kind: kind, Lane: lane, Text: err.Error()}
	if len(next.Text) > maxIncidentText {
		next.Text = strings.ToValidUTF8(next.Text[:maxIncidentText], "") + "…"
	}
	same := func(i Incident) bool { return i.Kind == kind && i.Lane == lane && i.Text == next.Text }
	if at := slices.IndexFunc(m.incidents, same); at >= 0 {
		next.Count += m.incidents[at].Count
		m.incidents = slices.Delete(m.incidents, at, at+1)
	}
	m.incidents = slices.Insert(m.incidents, 0, next)
	m.incidents = m.incidents[:min(len(m.incidents), maxIncidents)]
}

func (t Totals) clone() Totals { //nolint:unused // Status calls it.
	t.Streams, t.Rows = maps.Clone(t.Streams), maps.Clone(t.Rows)
	return t
}
