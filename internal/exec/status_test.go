package exec

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
)

// echoGauge gives each partition the length of its position as its lag, and cannot reach partition "down".
type echoGauge struct {
	spouts.Spout
	calls *int
}

func (g echoGauge) Lag(_ context.Context, at spouts.Positions) (map[string]int64, error) {
	*g.calls++
	return map[string]int64{"0": int64(len(at["0"])), "1": int64(len(at["1"])), "2": 99}, errors.New("no leader")
}

func TestStatusInAGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		source := &plan.Node{Op: plan.Source, Name: "in", Spout: echoGauge{calls: &calls}}
		m := newMonitor(&plan.Plan{Stages: []*plan.Stage{{Nodes: []*plan.Node{source}}}}, nil)
		open := func(partition, position string) *laneWatch {
			w := m.open("in/"+partition, partition, []*node{{Node: source, Spout: source.Spout}})
			at := spouts.Positions{"0": []byte("stale"), "1": []byte("stale")}
			at[partition] = []byte(position)
			w.resumed(ledger.Resume{Positions: ledger.Streams{"in": at}}, time.Time{}, &clocks{})
			return w
		}
		want := func(lines ...string) {
			t.Helper()
			s := m.snapshot(t.Context(), time.Minute)
			got := []string{fmt.Sprint(s.Unhealthy), fmt.Sprint(s.Members)}
			for _, lane := range s.Lanes {
				got = append(got, fmt.Sprint(lane.Name, " of ", lane.Owner, " ", lane.State, " ", lane.Lag))
			}
			if diff := cmp.Diff(lines, got); diff != "" {
				t.Errorf("status (-want +got):\n%s", diff)
			}
		}

		m.setMembers("a", map[string][]string{"a": {"in/1", "in/0"}, "b": {"in/2"}})
		zero := open("0", "7")
		want(`lane "in/1" is starting`, "[{a true [in/0 in/1]} {b false [in/2]}]",
			"in/0 of a up [{in map[0:1] <nil>}]", "in/1 of a starting []", "in/2 of b elsewhere []")
		one := open("1", "77")
		want("<nil>", "[{a true [in/0 in/1]} {b false [in/2]}]",
			"in/0 of a up [{in map[0:1] <nil>}]", "in/1 of a up [{in map[1:2] <nil>}]", "in/2 of b elsewhere []")
		if calls != 2 {
			t.Errorf("the gauge was called %d times, want once for each status", calls)
		}

		m.setMembers("a", map[string][]string{"a": {"in/down"}, "b": {"in/0", "in/1"}})
		zero.close(nil)
		one.close(ledger.ErrReplaced)
		down := open("down", "7")
		want(`the lag of stream "in" is unknown: no leader`, "[{a true [in/down]} {b false [in/0 in/1]}]",
			"in/0 of b elsewhere []", "in/1 of b elsewhere []", "in/down of a up [{in map[] no leader}]")

		m.setMembers("a", nil)
		down.close(nil)
		want("this copy has no assignment from its group", "[]")
	})
}

func TestHooksOfManyLanesAreCalledOneAtATime(t *testing.T) {
	inside := 0
	m := newMonitor(&plan.Plan{}, []report.Hooks{{Failed: func(error) {
		inside++
		runtime.Gosched()
		if inside--; inside != 0 {
			t.Error("two calls overlap")
		}
	}}})
	var lanes sync.WaitGroup
	for i := range 100 {
		lanes.Go(func() { m.open(fmt.Sprint(i), "", nil).failed(errDropped) })
	}
	lanes.Wait()
}
