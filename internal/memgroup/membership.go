package memgroup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/assign"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// ListEvery is how often a member lists its lanes.
const ListEvery = 2 * time.Second

// A roster is one group's members, which all have the same plan.
type roster struct {
	seats      []*seat
	generation int
	assignment groups.Assignment
}

// A seat is one call of Join.
type seat struct {
	copy  *Copy
	offer groups.Offer
	lanes []groups.Lane
	told  int // the generation, or 0
}

func (r *roster) rebalance() {
	owners := map[groups.Lane]string{}
	for member, lanes := range r.assignment.Members {
		for _, lane := range lanes {
			owners[lane] = member
		}
	}
	var members []string
	var lanes []groups.Lane
	for _, s := range r.seats {
		members, lanes = append(members, s.offer.Member), append(lanes, s.lanes...)
	}
	r.generation, r.assignment = r.generation+1, assign.Lanes(lanes, members, owners)
}

func (r *roster) snapshot() groups.Assignment {
	members := maps.Clone(r.assignment.Members)
	for member, lanes := range members {
		members[member] = slices.Clone(lanes)
	}
	return groups.Assignment{Members: members}
}

// Assignment gives a group's latest.
func (c *Cluster) Assignment(group string) groups.Assignment {
	c.mu.Lock()
	defer c.mu.Unlock()
	return entry(&c.rosters, group).snapshot()
}

// Drop takes the copy out of its group and does not tell it, as if it had been paused. All its other calls still work.
func (c *Copy) Drop() {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	c.dropped = true
	c.remove(func(s *seat) bool { return s.copy == c })
}

// Wake lets a copy learn that it was dropped. It gets the zero assignment, and joins again.
func (c *Copy) Wake() {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	c.dropped = false
	c.cluster.announce()
}

func (c *Copy) remove(gone func(*seat) bool) {
	if r := entry(&c.cluster.rosters, c.info.Name); slices.ContainsFunc(r.seats, gone) {
		r.seats = slices.DeleteFunc(r.seats, gone)
		r.rebalance()
		c.cluster.announce()
	}
}

// Join implements [groups.Group].
func (c *Copy) Join(ctx context.Context, offer groups.Offer) error {
	if c.info.Name == "" {
		return errors.New("a group with no name cannot be joined")
	}
	s := &seat{copy: c, offer: offer}
	defer s.leave()
	tick := time.NewTicker(ListEvery)
	defer tick.Stop()
	var lanes []groups.Lane
	for due, listed := true, false; ctx.Err() == nil; {
		if due {
			more, err := offer.Lanes(ctx)
			if err == nil {
				lanes, listed = assign.Sorted(lanes, more), true
			} else if !listed && ctx.Err() == nil && !errors.Is(err, spouts.ErrUnavailable) && !errors.Is(err, states.ErrUnavailable) {
				return err
			}
			due = false
		}
		var changed <-chan struct{}
		if listed {
			news, next, err := s.attend(lanes)
			if err != nil {
				return err
			}
			if changed = next; news != nil {
				offer.Assigned(*news)
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-tick.C:
			due = true
		}
	}
	return nil
}

// attend brings the roster up to date, and gives what the member has yet to be told.
func (s *seat) attend(lanes []groups.Lane) (news *groups.Assignment, changed <-chan struct{}, err error) {
	c := s.copy.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	r := entry(&c.rosters, s.copy.info.Name)
	switch seated := slices.Contains(r.seats, s); {
	case s.copy.dropped:
		return nil, c.nextChange(), nil
	case !seated && s.told != 0:
		s.told = 0
		return &groups.Assignment{}, nil, nil
	case !seated && len(r.seats) > 0 && r.seats[0].offer.Plan != s.offer.Plan:
		return nil, nil, fmt.Errorf("%w: this copy has %q, and the group %q", groups.ErrOtherPlan, s.offer.Plan, r.seats[0].offer.Plan)
	case !seated:
		r.seats = append(r.seats, s)
		fallthrough
	case len(lanes) > len(s.lanes):
		s.lanes = lanes
		r.rebalance()
		c.announce()
	}
	if s.told == r.generation {
		return nil, c.nextChange(), nil
	}
	s.told = r.generation
	return new(r.snapshot()), nil, nil
}

func (s *seat) leave() {
	if s.told != 0 {
		s.offer.Assigned(groups.Assignment{})
	}
	s.copy.cluster.mu.Lock()
	defer s.copy.cluster.mu.Unlock()
	s.copy.remove(func(other *seat) bool { return other == s })
}
