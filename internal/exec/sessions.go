package exec

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/tuple"
)

// sessions is the step of a Persist with session windows. Its rows have a time of their own in place of a window. The
// index has each group's list of sessions, and lists the group under the time at which one of them may end.
type sessions struct {
	*windows
	group    keyer
	arrivals map[string][]member // the batch's, by group; their values are in arrived
	arrived  *tuple.Column
}

// A session holds the times from Start to Last.
type session struct {
	Start  int64 `json:"start"`
	Last   int64 `json:"last"`
	Closed bool  `json:"closed,omitempty"`
}

// A member is a session that is stored, with a row of -1, or a row that has arrived.
type member struct {
	session
	row int32
}

// listedClosed bounds the closed sessions that a group's list keeps for queries.
const listedClosed = 256

func listKey(group string) string { return "sessions:" + group }

func (s *sessions) push(in chunk) error {
	fields := len(s.group.columns)
	in.pick(s.group.columns, s.keyPlaces[:fields])
	groups, _, err := s.group.stored(in.rows, "")
	if err != nil {
		return s.node.failed("", err)
	}
	if s.arrived == nil {
		s.arrived = tuple.NewColumn(s.value)
	}
	for row, t := range tuple.Values[int64](in.columns[s.keyPlaces[fields]]) {
		group := strings.Clone(groups[row])
		s.arrivals[group] = append(s.arrivals[group], member{session{Start: t, Last: t}, int32(s.arrived.Len() + row)})
	}
	s.arrived.Gather(in.columns[s.valueAt], s.groups.upTo(in.rows))
	s.index.added += in.rows // Expiry runs before these are listed, and must keep up with them.
	return nil
}

func (s *sessions) finish() error { return s.endBatch(s.expire, s.mergeArrivals, s.closeDue) }

func (s *sessions) keyOf(group string, start int64) string {
	return windowKey(group, len(s.group.columns), start)
}

// windowKey is the key of a group with so many fields, in one window.
func windowKey(group string, fields int, start int64) string {
	if fields > 0 {
		group += ":"
	}
	return group + strconv.FormatInt(start, 10)
}

// lists reads the lists of some groups, lets edit change them, and writes those of which it says that it has.
func (s *sessions) lists(groups []string, edit func(group string, list []session) ([]session, bool)) error {
	keys := make([]string, len(groups))
	for i, group := range groups {
		keys[i] = listKey(group)
	}
	lists, err := read[[]session](s.index, keys...)
	for i, list := range lists {
		if list, changed := edit(groups[i], list); changed {
			if write(s.index, keys[i], list); len(list) == 0 {
				s.index.drop(keys[i])
			}
		}
	}
	return err
}

// A merged is a session that a batch has changed, and what it is made of.
type merged struct {
	group string
	session
	members []member
}

func (s *sessions) mergeArrivals() error {
	for groups := range slices.Chunk(slices.Sorted(maps.Keys(s.arrivals)), ledger.MaxKeys) {
		var changed []merged
		err := s.lists(groups, func(group string, list []session) ([]session, bool) {
			members := s.arrivals[group]
			for len(list) > 0 && !list[len(list)-1].Closed { // Sessions close in their order.
				members, list = append(members, member{list[len(list)-1], -1}), list[:len(list)-1]
			}
			for _, m := range s.join(group, members) {
				if list = append(list, m.session); len(m.members) > 1 || m.members[0].row >= 0 {
					changed = append(changed, m)
				}
			}
			return list, true
		})
		if err == nil {
			err = s.store(changed)
		}
		if err != nil {
			return err
		}
	}
	if clear(s.arrivals); s.arrived != nil {
		s.arrived.Reset()
	}
	return nil
}

// join makes sessions of members that are less than the gap apart.
func (s *sessions) join(group string, members []member) (all []merged) {
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.row, b.row)) })
	for i, m := range members {
		if n := len(all) - 1; n >= 0 && m.Start < all[n].Last+s.window.Gap {
			all[n].Last, all[n].members = max(all[n].Last, m.Last), members[i-len(all[n].members):i+1]
		} else {
			all = append(all, merged{group, m.session, members[i : i+1]})
		}
	}
	return all
}

// store stages each session's total under its start, and a tombstone for each stored session that it has taken in.
func (s *sessions) store(changed []merged) error {
	var oldKeys []string
	for _, m := range changed {
		for _, part := range m.members {
			if part.row < 0 {
				oldKeys = append(oldKeys, s.keyOf(m.group, part.Start))
			}
		}
	}
	old, err := s.values(nil, oldKeys)
	if err != nil {
		return err
	}
	keys, ends := make([]string, len(changed)), make([]int64, len(changed))
	for i, m := range changed {
		keys[i], ends[i] = s.keyOf(m.group, m.Start), m.Last+s.window.Gap
	}
	if err := s.total(changed, keys, oldKeys, old); err != nil {
		return err
	}
	next := 0
	for i, m := range changed {
		var stored, previous []byte
		listed := false
		for _, part := range m.members {
			if part.row >= 0 {
				continue
			}
			if listed = listed || s.dueAt(part.Last) == s.dueAt(m.Last); part.Start == m.Start {
				stored, previous = s.stored[next], old[next]
			} else {
				s.put(oldKeys[next], s.stored[next], old[next], nil)
				s.index.add(&s.index.expires, math.MinInt64, oldKeys[next])
			}
			next++
		}
		if err := s.putTotal(keys[i], stored, previous, i); err != nil {
			return err
		}
		if !listed {
			s.index.add(&s.index.closes, s.dueAt(m.Last), m.group)
		}
	}
	return s.emit(s.newValues, keys, ends)
}

// total merges the members' values into a row of totals for each session.
func (s *sessions) total(changed []merged, keys, oldKeys []string, old [][]byte) error {
	s.shares.Reset()
	s.rows = s.rows[:0]
	for i, m := range changed {
		for _, part := range m.members {
			if s.rows = append(s.rows, int32(i)); part.row >= 0 {
				s.shares.Gather(s.arrived, []int32{part.row})
				continue
			}
			if old[0] == nil {
				return ledger.BadValue(s.name, oldKeys[0], errGone)
			}
			if err := s.decodeAll(s.shares, oldKeys[:1], old[:1]); err != nil {
				return err
			}
			oldKeys, old = oldKeys[1:], old[1:]
		}
	}
	s.totals.Reset()
	s.totals.AppendZeros(len(changed))
	bad, err := s.merger.merge(s.worker.ctx, s.shares, s.rows, s.totals, 0)
	if err != nil && bad >= 0 {
		return s.node.failed(s.place(keys[s.rows[bad]]), err)
	}
	return err
}

// dueAt is when a session with that last row is looked at: up to a sixteenth of the gap after its end.
func (s *sessions) dueAt(last int64) int64 { return roundUp(last+s.window.Gap, s.window.Gap, 1) }

func (s *sessions) closeDue(groups []string, _ int64) error {
	var keys []string
	var ends []int64
	slices.Sort(groups)
	err := s.lists(slices.Compact(groups), func(group string, list []session) ([]session, bool) {
		before, closed := len(keys), 0
		for i, stored := range list {
			if !stored.Closed && s.dueAt(stored.Last) <= s.clock().after {
				keys, ends, list[i].Closed = append(keys, s.keyOf(group, stored.Start)), append(ends, stored.Last+s.window.Gap), true
			}
			if list[i].Closed {
				closed++
			}
		}
		return list[max(0, closed-listedClosed):], len(keys) > before
	})
	if err != nil {
		return err
	}
	return s.close(keys, ends)
}

// expire purges tombstones and old sessions, and takes the latter off their lists.
func (s *sessions) expire(keys []string, due int64) error {
	if due > math.MinInt64 {
		gone, groups := map[string]bool{}, map[string]bool{}
		for _, key := range keys {
			gone[key], groups[key[:max(0, strings.LastIndexByte(key, ':'))]] = true, true
		}
		err := s.lists(slices.Sorted(maps.Keys(groups)), func(group string, list []session) ([]session, bool) {
			left := slices.DeleteFunc(list, func(stored session) bool { return gone[s.keyOf(group, stored.Start)] })
			return left, len(left) < len(list)
		})
		if err != nil {
			return err
		}
	}
	return s.purge(keys, due)
}
