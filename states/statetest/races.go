package statetest

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/states"
)

const (
	racers = 4
	rounds = 50
)

// race runs the racers at once, and ends them all at the first error.
func (s subject) race(run func(s subject, racer int) error) error {
	group, ctx := errgroup.WithContext(s.ctx)
	s.ctx = ctx
	for racer := range racers {
		group.Go(func() error { return run(s, racer) })
	}
	return group.Wait()
}

// number reads a counter. An absent one is zero.
func number(value []byte) int {
	n, _ := strconv.Atoi(string(value))
	return n
}

func checkLostUpdates(s subject) error {
	err := s.race(func(s subject, _ int) error {
		for added := 0; added < rounds; {
			values, err := s.get(s.key("counter"))
			if err != nil {
				return err
			}
			err = s.store.Write(s.ctx, s.shard, []states.Guard{{Key: s.key("counter"), Value: values[0]}},
				[]states.Put{s.put("counter", strconv.Itoa(number(values[0])+1))})
			if err == nil {
				added++
				continue
			}
			if !errors.Is(err, states.ErrConflict) {
				return err
			}
			if s.expect(states.Put{Key: s.key("counter"), Value: values[0]}) == nil {
				return fmt.Errorf("a Write returned ErrConflict, though its guard, %s, still holds", show(values[0]))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return during("after concurrent guarded increments", s.expect(s.put("counter", strconv.Itoa(racers*rounds))))
}

// checkOneCreator races to create a key. The losers must leave nothing that they listed after it, and in an atomic
// store nothing at all.
func checkOneCreator(s subject) error {
	for round := range rounds {
		name := func(part string, racer int) string { return fmt.Sprint(round, part, racer) }
		head := strconv.Itoa(round)
		var results [racers]error
		err := s.race(func(s subject, racer int) error {
			results[racer] = s.store.Write(s.ctx, s.shard, []states.Guard{{Key: s.key(head)}}, []states.Put{
				s.put(name("before", racer), "1"), s.put(head, strconv.Itoa(racer)), s.put(name("after", racer), "1"),
			})
			if errors.Is(results[racer], states.ErrConflict) {
				return nil
			}
			return results[racer]
		})
		if err != nil {
			return err
		}
		winner := slices.Index(results[:], nil)
		if winner < 0 || slices.Contains(results[winner+1:], nil) {
			return fmt.Errorf("concurrent Writes that each create one key returned %v, want one success", results)
		}
		want := []states.Put{s.put(head, strconv.Itoa(winner))}
		for racer := range racers {
			if racer == winner {
				continue
			}
			want = append(want, states.Put{Key: s.key(name("after", racer))})
			if s.store.Info().Atomic {
				want = append(want, states.Put{Key: s.key(name("before", racer))})
			}
		}
		if err := s.expect(want...); err != nil {
			return during("after a race to create a key", err)
		}
	}
	return nil
}

// observe has one racer write each round's number under a row of keys, laid out as a commit is, while the others look.
// The guarded keys are "head" and "log".
func (s subject) observe(look func(s subject, row []states.Key) error) error {
	row := []states.Key{s.key("undo"), s.key("head")}
	for i := range 20 {
		row = append(row, s.key("data"+strconv.Itoa(i)))
	}
	row = append(row, s.key("log"), s.key("tail"))
	var done atomic.Bool
	return s.race(func(s subject, racer int) error {
		if racer > 0 {
			for !done.Load() {
				if err := look(s, row); err != nil {
					return err
				}
				runtime.Gosched()
			}
			return nil
		}
		defer done.Store(true)
		var last []byte
		for round := range 2 * rounds {
			next, puts := []byte(strconv.Itoa(round+1)), make([]states.Put, len(row))
			for i, key := range row {
				puts[i] = states.Put{Key: key, Value: next}
			}
			guards := []states.Guard{{Key: s.key("log"), Value: last}, {Key: s.key("head"), Value: last}}
			if err := s.store.Write(s.ctx, s.shard, guards, puts); err != nil {
				return err
			}
			last = next
		}
		return nil
	})
}

// checkPutOrder reads the row backwards, a stage at a time, so no stage may be behind the one read before it.
func checkPutOrder(s subject) error {
	return s.observe(func(s subject, row []states.Key) error {
		n := len(row)
		var newest int
		var witness states.Key
		for _, stage := range [][]states.Key{row[n-1:], row[n-2 : n-1], row[2 : n-2], row[1:2], row[:1]} {
			values, err := s.get(stage...)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(values, func(value []byte) bool { return number(value) < newest }); i >= 0 {
				return fmt.Errorf("write %d reached %q before %q, which it lists earlier", newest, witness.Name, stage[i].Name)
			}
			for i, value := range values {
				if number(value) > newest {
					newest, witness = number(value), stage[i]
				}
			}
		}
		return nil
	})
}

func checkAtomicity(s subject) error {
	if !s.store.Info().Atomic {
		return errNotDeclared
	}
	return s.observe(func(s subject, row []states.Key) error {
		values, err := s.get(row...)
		if slices.ContainsFunc(values, func(value []byte) bool { return number(value) != number(values[0]) }) {
			return fmt.Errorf("one Get saw parts of different writes: %s", values)
		}
		return err
	})
}
