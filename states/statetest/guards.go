package statetest

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/gotrident/go-trident/states"
)

// checkGuards tries each guard in each place among three, with its key kept, put and deleted.
func checkGuards(s subject) error {
	guards := []struct {
		stored, wanted []byte
		holds          bool
	}{
		{nil, nil, true},
		{[]byte("one"), []byte("one"), true},
		{nil, []byte("one"), false},
		{[]byte("one"), nil, false},
		{[]byte("one"), []byte("two"), false},
		{[]byte("one"), []byte("on"), false},
		{[]byte("one"), []byte("one "), false},
		{[]byte("1"), []byte("1.0"), false},
	}
	for i, guard := range guards {
		for place := range 3 {
			for _, action := range []string{"kept", "put", "deleted"} {
				s := s
				s.space += "-" + strconv.Itoa(i) + action + strconv.Itoa(place)
				if err := checkGuard(s, guard.stored, guard.wanted, guard.holds, place, action); err != nil {
					return fmt.Errorf("with guard %d of 3 wanting %s of a key that is %s and is to be %s: %w",
						place+1, show(guard.wanted), show(guard.stored), action, err)
				}
			}
		}
	}
	if err := s.store.Write(s.ctx, s.shard, s.holds(), nil); err != nil {
		return during("with no puts and a guard that holds", err)
	}
	return during("with no puts", conflict(s.store.Write(s.ctx, s.shard, []states.Guard{{Key: s.key("a"), Value: []byte("1")}}, nil)))
}

func checkGuard(s subject, stored, wanted []byte, holds bool, place int, action string) error {
	guarded := states.Put{Key: s.key("guarded"), Value: stored}
	before := []states.Put{s.put("first", "old"), s.put("head", "old"), {Key: s.key("log")}, s.put("last", "old"), guarded}
	if err := s.set(before...); err != nil {
		return err
	}
	guards := []states.Guard{{Key: s.key("head"), Value: []byte("old")}, {Key: s.key("log")}, {Key: guarded.Key, Value: wanted}}
	guards[place], guards[2] = guards[2], guards[place]
	puts := []states.Put{s.put("first", "new"), s.put("head", "new"), s.put("log", "new"), {Key: s.key("last")}}
	switch action {
	case "put":
		guarded.Value = []byte("new")
		puts = append(puts, guarded)
	case "deleted":
		guarded.Value = nil
		puts = append(puts, guarded)
	}
	err := s.store.Write(s.ctx, s.shard, guards, puts)
	if holds {
		return cmp.Or(err, s.expect(append(puts, guarded)...))
	}
	return cmp.Or(conflict(err), during("after the conflict", s.expect(before...)))
}

func conflict(err error) error {
	if errors.Is(err, states.ErrConflict) && !errors.Is(err, states.ErrUnavailable) {
		return nil
	}
	return fmt.Errorf("a Write whose guard does not hold returned %s, want ErrConflict", fmt.Sprint(err))
}
