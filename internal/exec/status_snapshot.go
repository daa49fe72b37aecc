package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gotrident/go-trident/report"
)

// stuckAfter is how much longer than the batch delay a batch may be in flight in a lane that is up.
const stuckAfter = time.Minute

// Status asks the servers, unless another call has just done so.
func (e *Engine) Status(ctx context.Context) report.Status {
	return e.monitor.snapshot(ctx, e.cfg.BatchDelay+stuckAfter)
}

func (m *monitor) snapshot(ctx context.Context, stuck time.Duration) report.Status {
	found := m.prober.get(ctx, m.places)
	m.mu.Lock()
	defer m.mu.Unlock()
	s := report.Status{Topology: m.topology, At: time.Now(), Lanes: m.laneStatuses(found, stuck), Totals: m.totals, Errors: slices.Clone(m.incidents)}
	s.Totals.Streams, s.Totals.Rows = maps.Clone(m.totals.Streams), maps.Clone(m.totals.Rows)
	for _, member := range m.members {
		member.Lanes = slices.Clone(member.Lanes)
		s.Members = append(s.Members, member)
	}
	for _, name := range slices.Sorted(maps.Keys(m.functions)) {
		s.Functions = append(s.Functions, *m.functions[name])
	}
	if now, lag := m.past.at(s.At), totalLag(s.Lanes); lag >= 0 {
		now.Lag = lag
	}
	s.History = slices.Clone(m.past)
	s.Unhealthy, s.Unready = cmp.Or(m.trouble(s.Lanes), found.stores), cmp.Or(m.notStarted(s.Lanes), found.stores)
	return s
}

// own lists the lanes that run here, or should. It needs the lock.
func (m *monitor) own() (lanes []*laneWatch) {
	assigned := map[string]bool{}
	for _, member := range m.members {
		for _, name := range member.Lanes {
			assigned[name] = member.Self
		}
	}
	for name, w := range m.lanes {
		if w.status.State != report.LaneStopped || m.self == "" || assigned[name] {
			lanes = append(lanes, w)
		}
	}
	return lanes
}

func (m *monitor) places() (places []place) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.own() {
		if w.positions != nil {
			places = append(places, place{w, w.positions})
		}
	}
	return places
}

func (m *monitor) laneStatuses(found probe, stuck time.Duration) []report.LaneStatus {
	lanes := map[string]report.LaneStatus{}
	for _, member := range m.members {
		state := report.LaneElsewhere
		if member.Self {
			state = report.LaneStarting
		}
		for _, name := range member.Lanes {
			lanes[name] = report.LaneStatus{Name: name, Owner: member.Name, State: state}
		}
	}
	for _, w := range m.own() {
		w.settle()
		lane := w.status
		lane.Owner, lane.InFlight = m.self, slices.Clone(lane.InFlight)
		if len(lane.InFlight) > 0 && time.Since(lane.InFlight[0].Begun) > stuck {
			lane.State, lane.Since = report.LaneStuck, lane.InFlight[0].Begun
		}
		for _, lag := range found.lags[w] {
			lag.Partitions = maps.Clone(lag.Partitions)
			lane.Lag = append(lane.Lag, lag)
		}
		lanes[lane.Name] = lane
	}
	return slices.SortedFunc(maps.Values(lanes), func(a, b report.LaneStatus) int { return cmp.Compare(a.Name, b.Name) })
}

// totalLag is -1 unless some lag is known, and none is missing.
func totalLag(lanes []report.LaneStatus) int64 {
	var total int64
	known := false
	for _, lane := range lanes {
		for _, lag := range lane.Lag {
			if known = true; lag.Err != nil {
				return -1
			}
			for _, records := range lag.Partitions {
				total += records
			}
		}
	}
	if !known {
		return -1
	}
	return total
}

// trouble gives the first reason why the lanes do not all work. One with an error comes before one without.
func (m *monitor) trouble(lanes []report.LaneStatus) error {
	var failing, waiting, unreachable error
	for _, lane := range lanes {
		switch {
		case lane.State == report.LaneStuck:
			failing = cmp.Or(failing, fmt.Errorf("%s is stuck: batch %d has been in flight for %v",
				subjectOf(lane), lane.InFlight[0].TxID, time.Since(lane.Since).Truncate(time.Second)))
		case lane.Err != nil:
			failing = cmp.Or(failing, fmt.Errorf("%s is %s: %w", subjectOf(lane), lane.State, lane.Err))
		case lane.State == report.LaneStarting || lane.State == report.LaneStopped:
			waiting = cmp.Or(waiting, fmt.Errorf("%s is %s", subjectOf(lane), lane.State))
		}
		for _, lag := range lane.Lag {
			if lag.Err != nil {
				unreachable = cmp.Or(unreachable, fmt.Errorf("the lag of stream %q is unknown: %w", lag.Stream, lag.Err))
			}
		}
	}
	if m.self != "" && len(m.members) == 0 {
		waiting = errors.New("this copy has no assignment from its group")
	}
	return cmp.Or(failing, waiting, m.notStarted(nil), unreachable)
}

// notStarted is nil if the job has taken up its work, and none of the lanes has ended with an error.
func (m *monitor) notStarted(lanes []report.LaneStatus) error {
	for _, lane := range lanes {
		if lane.Err != nil && (lane.State == report.LaneStopped || !m.started) {
			return fmt.Errorf("%s is %s: %w", subjectOf(lane), lane.State, lane.Err)
		}
	}
	if m.streams && !m.started {
		return errors.New("the job has not started")
	}
	return nil
}

func subjectOf(l report.LaneStatus) string {
	if l.Name == "" {
		return "the job"
	}
	return fmt.Sprintf("lane %q", l.Name)
}
