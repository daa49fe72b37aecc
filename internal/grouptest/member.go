package grouptest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gotrident/go-trident/groups"
)

// patience bounds every wait.
const patience = time.Minute

// A Member is a call of Join that is under way.
type Member struct {
	t     testing.TB
	name  string
	stop  func()
	ended chan struct{}
	err   error

	mu      sync.Mutex
	lanes   int
	told    []groups.Assignment
	changed chan struct{}
}

// Join offers some lanes of one input, until the test ends.
func Join(t testing.TB, group groups.Group, name, plan string, lanes int) *Member {
	ctx, stop := context.WithCancel(t.Context())
	m := &Member{t: t, name: name, stop: stop, ended: make(chan struct{}), lanes: lanes, changed: make(chan struct{})}
	go func() {
		defer close(m.ended)
		m.err = group.Join(ctx, groups.Offer{Member: name, Plan: plan, Lanes: m.list, Assigned: m.assigned, Logger: slog.New(slog.DiscardHandler)})
	}()
	t.Cleanup(func() { _ = m.Leave() })
	return m
}

func (m *Member) list(context.Context) (lanes []groups.Lane, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.lanes {
		lanes = append(lanes, groups.Lane{Input: "in: \"\xff", Partition: fmt.Sprint("t/", i)})
	}
	return lanes, nil
}

func (m *Member) assigned(a groups.Assignment) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.told = append(m.told, a)
	close(m.changed)
	m.changed = make(chan struct{})
}

// List changes the number of lanes that the member lists.
func (m *Member) List(lanes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lanes = lanes
}

// Told gives the assignments so far.
func (m *Member) Told() []groups.Assignment {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.told)
}

// Await waits until the latest assignment has so many members and lanes, and gives it.
func (m *Member) Await(members, lanes int) groups.Assignment {
	m.t.Helper()
	return m.await(fmt.Sprintf("%d lanes among %d members", lanes, members), func(told []groups.Assignment) bool {
		last, n := told[len(told)-1], 0
		for _, share := range last.Members {
			n += len(share)
		}
		return len(last.Members) == members && n == lanes
	})
}

func (m *Member) await(what string, done func(told []groups.Assignment) bool) groups.Assignment {
	m.t.Helper()
	for timeout := time.After(patience); ; {
		m.mu.Lock()
		told, changed := m.told, m.changed
		m.mu.Unlock()
		if len(told) > 0 && done(told) {
			return told[len(told)-1]
		}
		select {
		case <-changed:
		case <-m.ended:
			m.t.Fatalf("%s: Join has returned %v", m.name, m.err)
		case <-timeout:
			m.t.Fatalf("%s awaits %s, and has been told %v", m.name, what, told)
		}
	}
}

// Outcome waits for Join to return.
func (m *Member) Outcome() error {
	m.t.Helper()
	select {
	case <-m.ended:
	case <-time.After(patience):
		m.t.Fatalf("%s: Join does not return", m.name)
	}
	return m.err
}

// Leave ends Join's context, and gives its outcome.
func (m *Member) Leave() error {
	m.t.Helper()
	m.stop()
	return m.Outcome()
}
