//go:build integration

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/report"
)

// awaitShares waits until every copy shows the same members, with even shares of so many lanes.
func awaitShares(lanes int, copies ...*service) {
	copies[0].t.Helper()
	copies[0].Await("the copies to show their shares", func(ctx context.Context) error {
		var first map[string]string
		selves := map[string]bool{}
		for i, s := range copies {
			self, owners, err := s.shownLanes(ctx, lanes/len(copies))
			if err != nil {
				return err
			}
			if selves[self] = true; i == 0 {
				first = owners
			}
			if diff := cmp.Diff(first, owners); diff != "" || len(owners) != lanes || len(selves) != i+1 {
				return fmt.Errorf("copy %d is %q and shows the owners %v, and the first shows %v", i, self, owners, first)
			}
		}
		return nil
	})
}

// shownLanes gives the copy's name and each lane's owner, if its status page and its metrics agree on them.
func (s *service) shownLanes(ctx context.Context, each int) (self string, owners map[string]string, _ error) {
	var page struct {
		Members []report.Member
		Lanes   []struct {
			Name, Owner string
			State       report.LaneState
		}
	}
	_, body, err := s.get(ctx, "/?status")
	if err == nil {
		err = json.Unmarshal([]byte(body), &page)
	}
	if err != nil {
		return "", nil, err
	}
	_, metrics, err := s.get(ctx, "/metrics")
	if err != nil {
		return "", nil, err
	}
	owners = map[string]string{}
	for _, m := range page.Members {
		want := fmt.Sprintf("trident_member_lanes{member=%q,self=\"%t\",topology=\"wordservice\"} %d\n", m.Name, m.Self, each)
		if len(m.Lanes) != each || !strings.Contains(metrics, want) {
			return "", nil, fmt.Errorf("the page has the member %v, want %d lanes and the metric %s", m, each, want)
		}
		for _, lane := range m.Lanes {
			owners[lane] = m.Name
		}
		if m.Self {
			self = m.Name
		}
	}
	if len(page.Lanes) != len(owners) {
		return "", nil, fmt.Errorf("the page has the lanes %v and the members %v", page.Lanes, page.Members)
	}
	for _, lane := range page.Lanes {
		want := report.LaneElsewhere
		if lane.Owner == self {
			want = report.LaneUp
		}
		reported := strings.Contains(metrics, fmt.Sprintf("trident_lane_state{lane=%q,state=\"up\",topology=\"wordservice\"} 1\n", lane.Name))
		if lane.Owner != owners[lane.Name] || lane.State != want || reported != (lane.Owner == self) {
			return "", nil, fmt.Errorf("%s shows the lane %v, which %s owns; up in its metrics: %t", self, lane, owners[lane.Name], reported)
		}
	}
	if status, body, err := s.get(ctx, "/healthz"); err != nil || status != 200 {
		return "", nil, fmt.Errorf("/healthz says %d %q (%w)", status, body, err)
	}
	return self, owners, nil
}
