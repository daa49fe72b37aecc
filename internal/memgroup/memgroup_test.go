package memgroup_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/grouptest"
	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

var must = expect.NoError

func TestContract(t *testing.T) {
	for name, tell := range grouptest.Stories() {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := &memgroup.Cluster{Keep: 200 * time.Millisecond}
				tell(t, func() (groups.Group, func(), func()) {
					c := cluster.Copy("g", 2)
					return c, c.Drop, c.Wake
				})
			})
		})
	}
}

func stage(t *testing.T, c *memgroup.Copy, s *grouptest.Sender, word string) {
	t.Helper()
	sink := memgroup.Sink(c, "out", tuple.Field[string]("word"), tuple.Field[int]("n"))
	in := sink.In.Columns()
	tuple.Extend[string](in[0], 1)[0], tuple.Extend[int](in[1], 1)[0] = word, 7
	_, err := sink.New(s.Session)(t.Context(), 1, in)
	must(t, err)
}

func TestFail(t *testing.T) {
	for when, want := range map[memgroup.Moment][]string{memgroup.Before: nil, memgroup.After: {"a 7"}} {
		cluster := new(memgroup.Cluster)
		c := cluster.Copy("g", 1)
		c.Fail(memgroup.Call{Op: memgroup.Publish, On: "lane"}, when)
		grouptest.Own(t, c.Log(), "another").Commit("1")
		s := grouptest.Own(t, c.Log(), "lane")
		stage(t, c, s, "a")
		if err := s.Try("1"); !errors.Is(err, states.ErrUnavailable) || !slices.Equal(cluster.Published("out"), want) {
			t.Errorf("after its effect=%v: got %v and %q, want %q", when, err, cluster.Published("out"), want)
		}
	}
}

func TestClaimSettlesALateWrite(t *testing.T) {
	cluster := new(memgroup.Cluster)
	c := cluster.Copy("g", 1)
	var late func() error
	c.Intercept = func(_ context.Context, call memgroup.Call, effect func() error) error {
		if call.Op == memgroup.Publish {
			late = effect
			return states.ErrUnavailable
		}
		return effect()
	}
	s := grouptest.Own(t, c.Log(), "lane")
	stage(t, c, s, "a")
	_ = s.Try("1")
	must(t, s.Claim(t.Context()))
	if err := late(); err == nil || s.Log() != "" || cluster.Published("out") != nil {
		t.Errorf("a write took effect after the next claim: %v", err)
	}
}
