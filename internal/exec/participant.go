package exec

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/commit"
	"github.com/gotrident/go-trident/internal/ledger"
)

const (
	// A member reads the layout every lookEvery, and more often while it waits for one.
	lookEvery, lookSoon = time.Second, 100 * time.Millisecond
	lookTimeout         = 3 * time.Second
	// cutOffAfter is how long a member keeps its lanes without reaching the layout's store. Another may do better.
	cutOffAfter = 10 * time.Second
)

// A participant is one call of Run in a group. It runs the lanes that the group assigns to it, once the job's layout has
// them, and moves the job to such a layout if it is the first member by name. No count rests on any of that: each lane's
// log fences all but its last owner.
type participant struct {
	*Engine
	crew *crew

	// These are set by the group's goroutines, which then signal news.
	mu       sync.Mutex
	assigned groups.Assignment
	inputs   []ledger.Input
	news     chan struct{}

	joined, moving *errand
	// layout is as last read, at seen. own says that it has been this member's kind.
	layout *ledger.Layout
	seen   time.Time
	own    bool
	// failedMoves counts those in a row that waiting does not cure.
	failedMoves int
	nextMove    time.Time
}

func (e *Engine) runInGroup(ctx context.Context) (err error) {
	m := &participant{Engine: e, news: make(chan struct{}, 1), seen: time.Now()}
	m.crew = newCrew(e, m.signal)
	e.monitor.setMembers(e.member, nil)
	defer func() {
		// The lanes commit what they have while they are still ours.
		m.moving.stop()
		err = errors.Join(err, m.crew.stop())
		m.leave()
	}()
	for {
		wait, err := m.step(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-m.news:
		case <-time.After(wait):
		}
	}
}

func (m *participant) signal() {
	select {
	case m.news <- struct{}{}:
	default:
	}
}

// step does what the layout and the assignment ask for now, and says how soon to look again.
func (m *participant) step(ctx context.Context) (time.Duration, error) {
	if m.joined != nil && m.joined.ended() {
		return 0, fmt.Errorf("group %q: %w", m.division.aim.Group, m.joined.err)
	}
	faults := m.crew.reap() // They are judged by a layout that is read after them.
	fresh, err := m.look(ctx)
	if err != nil {
		return 0, err
	}
	if fresh {
		if err := m.crew.judge(faults, m.layout); err != nil {
			return 0, err
		}
		m.join(ctx)
	} else if m.joined != nil && time.Since(m.seen) > cutOffAfter {
		m.cfg.Logger.Warn("leaving the group until the store answers again")
		m.leave()
	}

	m.mu.Lock()
	members, want := m.assigned.Members, wish{m.division.aim, m.inputs}
	m.mu.Unlock()
	if m.layout == nil || m.layout.Moving || m.layout.Aim != want.aim {
		m.crew.assign(ctx, nil, nil)
	} else {
		m.crew.assign(ctx, m.layout, members[m.member])
		m.monitor.setMembers(m.member, laneNames(m.layout, members))
	}
	settled := m.layout != nil && want.metBy(m.layout, m.log)
	_, in := members[m.member]
	if err := m.lead(ctx, want, in && slices.Min(slices.Collect(maps.Keys(members))) == m.member, fresh && !settled); err != nil {
		return 0, err
	}
	if fresh && in && !settled {
		return lookSoon, nil
	}
	return lookEvery, nil
}

// look reads the layout, and reports whether it could.
func (m *participant) look(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	y, err := m.readLayout(ctx)
	switch {
	case err != nil && faultOf(err).Remedy == commit.None:
		return false, err
	case err != nil:
		if ctx.Err() == nil || errors.Is(ctx.Err(), context.DeadlineExceeded) {
			m.troubled(err)
		}
		return false, nil
	case m.own && y.Generation < m.layout.Generation:
		return false, ledger.Lost("the job's layout has gone back: its store was flushed or rolled back, or the job was reset")
	case m.own && y.Aim != m.division.aim:
		return false, fmt.Errorf("%w %q, and runs it alone, in another group or with another plan", ledger.ErrReplaced, m.name)
	}
	m.layout, m.seen, m.own = y, time.Now(), y.Aim == m.division.aim
	return true, nil
}

func (m *participant) troubled(err error) {
	m.cfg.Logger.Warn("the job will try again", logAttrs(err)...)
	m.monitor.troubled(err)
}

func (m *participant) join(ctx context.Context) {
	if m.joined != nil {
		return
	}
	offer := groups.Offer{Member: m.member, Plan: m.division.aim.Plan, Lanes: m.listLanes, Assigned: m.take, Logger: m.cfg.Logger}
	m.joined = startErrand(ctx, m.signal, func(ctx context.Context) error { return m.division.group.Join(ctx, offer) })
}

func (m *participant) leave() {
	m.joined.stop()
	m.joined = nil
	m.take(groups.Assignment{})
	m.monitor.setMembers(m.member, nil)
}

func (m *participant) take(a groups.Assignment) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.assigned = a
	m.signal()
}

func (m *participant) listLanes(ctx context.Context) (lanes []groups.Lane, err error) {
	inputs, err := m.division.list(ctx)
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		for _, partition := range input.Partitions {
			lanes = append(lanes, groups.Lane{Input: input.Name, Partition: partition})
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inputs = inputs
	return lanes, nil
}

// lead moves the job if this member leads and there is need, and fails if a move cannot succeed.
func (m *participant) lead(ctx context.Context, want wish, leads, needed bool) error {
	switch {
	case m.moving != nil && !leads:
		m.moving.stop()
		m.moving = nil
	case m.moving != nil && m.moving.ended():
		err := m.moving.err
		m.moving.stop()
		if m.moving = nil; err == nil {
			m.failedMoves = 0
			m.signal()
			return nil
		}
		remedy := faultOf(err).Remedy
		if remedy == commit.Retry {
			m.failedMoves++
		}
		if remedy == commit.None || m.failedMoves > m.cfg.Retries {
			return err
		}
		m.troubled(err)
		m.nextMove = time.Now().Add(lookEvery / 2)
	case m.moving == nil && leads && needed && want.inputs != nil && !time.Now().Before(m.nextMove):
		m.moving = startErrand(ctx, m.signal, func(ctx context.Context) error {
			_, err := m.settle(ctx, want)
			return err
		})
	}
	return nil
}

// placeOf reports false for a lane that the layout does not have yet.
func placeOf(y *ledger.Layout, lane groups.Lane) (ledger.Place, bool) {
	input := inputIndex(y.Inputs, lane.Input)
	if input < 0 {
		return ledger.Place{}, false
	}
	partition := slices.Index(y.Inputs[input].Partitions, lane.Partition)
	return ledger.Place{Layout: y, Input: input, Partition: partition}, partition >= 0
}

func laneNames(y *ledger.Layout, members map[string][]groups.Lane) map[string][]string {
	names := map[string][]string{}
	for member, lanes := range members {
		names[member] = nil
		for _, lane := range lanes {
			if at, known := placeOf(y, lane); known {
				names[member] = append(names[member], at.String())
			}
		}
	}
	return names
}
