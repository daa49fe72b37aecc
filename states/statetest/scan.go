package statetest

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/gotrident/go-trident/states"
)

func checkScan(s subject) error {
	scanner, ok := s.store.(states.Scanner)
	if !ok {
		return errNotDeclared
	}
	if err := s.expectNames(nil); err != nil {
		return during("before any write", err)
	}
	names := oddNames()
	for i := range 2500 {
		names = append(names, "n"+strconv.Itoa(i))
	}
	puts := []states.Put{s.put("deleted", "1")}
	for _, name := range names {
		puts = append(puts, s.put(name, "1"))
	}
	err := cmp.Or(s.set(puts...), s.set(states.Put{Key: s.key("deleted")}))
	if other := s; s.shard > 0 {
		other.shard = 0
		err = cmp.Or(err, other.set(s.put("of another shard", "1")))
	}
	neighbours := map[string]subject{}
	for _, suffix := range oddSpaces()[1:] {
		other := s
		other.space += suffix
		neighbours["of "+suffix] = other
		err = cmp.Or(err, other.set(other.put("of "+suffix, "1")))
	}
	for name, other := range neighbours {
		err = cmp.Or(err, other.expectNames([]string{name}))
	}
	if err != nil {
		return err
	}

	pages := 0
	scanner.Scan(s.ctx, s.shard, s.space)(func([]string, error) bool { pages++; return false })
	if pages != 1 {
		return fmt.Errorf("a Scan that was stopped at its first page gave %d", pages)
	}
	return s.expectNames(names)
}

// expectNames scans the space, and reads each page as it comes, as a reader of states does.
func (s subject) expectNames(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		seen[name] = false
	}
	for page, err := range s.store.(states.Scanner).Scan(s.ctx, s.shard, s.space) {
		var puts []states.Put
		for _, name := range page {
			if _, ok := seen[name]; !ok {
				return fmt.Errorf("a Scan of %.80q gave %.80q, which is not in it", s.space, name)
			}
			seen[name], puts = true, append(puts, s.put(name, "1"))
		}
		if err = cmp.Or(err, s.expect(puts...)); err != nil {
			return during("in a Scan", err)
		}
	}
	for _, name := range names {
		if !seen[name] {
			return fmt.Errorf("a Scan of %.80q missed %.80q", s.space, name)
		}
	}
	return nil
}
