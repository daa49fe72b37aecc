package spouttest

import (
	"errors"
	"slices"

	"github.com/gotrident/go-trident/spouts"
)

const (
	few     = 24
	many    = 5*spouts.ChunkRows + 7
	noLimit = 1 << 22
)

var checks = []check{
	{"no records", 0, delivers(noLimit)},
	{"every record once", many, delivers(noLimit)},
	{"limit of 1", few, delivers(1)},
	{"limit of 100", many, delivers(100)},
	{"only the records' field", many, prunesOthers},
	{"no field", many, prunesAll},
	{"failed flush", few, returnsFlushError},
	{"parallel emit", many, emitsInParallel},
	{"resume", few, resumes},
	{"retry", few, retries},
	{"replay", few, replays},
	{"ends", few, watchesEnds},
	{"ends on resume", few, watchesEndsOnResume},
	{"lanes", few, divides},
	{"lag", few, gauges},
	{"cancel", few, cancels},
	{"close", many, leavesNoGoroutine},
}

func delivers(limit int) func(*trial) error {
	return func(x *trial) error {
		steps, err := x.read(reading{spout: x.spout, from: x.begin, limit: limit}, x.records)
		if err != nil {
			return err
		}
		return errors.Join(inOrder(steps), placed(steps), x.unchanged(steps))
	}
}

// inOrder lets the pieces that NoCut joins share their records out in any way.
func inOrder(steps []*step) error {
	latest := map[string]string{}
	cuts := cutsOf(steps)
	for i := 1; i < len(cuts); i++ {
		batch := steps[cuts[i-1]:cuts[i]]
		for _, p := range batch {
			if !slices.IsSorted(append([]string{latest[p.Partition]}, p.records...)) {
				return broken("the records of partition %q are out of order, in the piece that starts with %q", p.Partition, p.records[0])
			}
		}
		for _, p := range batch {
			if len(p.records) > 0 {
				latest[p.Partition] = max(latest[p.Partition], slices.Max(p.records))
			}
		}
	}
	return nil
}

func placed(steps []*step) error {
	seen := map[string]bool{}
	for _, p := range steps {
		for _, place := range p.places {
			if place == "" || seen[place] {
				return broken("the place %q does not tell one record from the others", place)
			}
			seen[place] = true
		}
	}
	return nil
}

func (x *trial) unchanged(steps []*step) error {
	for _, p := range steps {
		if string(p.End) != p.endWas {
			return broken("the End %s was later overwritten", p.endWas)
		}
		if !x.info.Borrows && !slices.Equal(p.lent, p.records) {
			return broken("records were overwritten after Emit, but Info does not say Borrows")
		}
	}
	return nil
}

func prunesOthers(x *trial) error {
	_, err := x.read(reading{spout: x.spout, from: x.begin, limit: noLimit, pruned: func(i int) bool { return i != x.field }}, x.records)
	return err
}

func prunesAll(x *trial) error {
	return x.with(reading{spout: x.spout, from: x.begin, limit: noLimit, pruned: func(int) bool { return true }}, func(s *session) error {
		steps, err := s.all(len(x.records))
		if err != nil {
			return err
		}
		rows := 0
		for _, p := range steps {
			rows += p.rows
		}
		if rows != len(x.records) {
			return broken("with every column nil, Flush was told of %d rows for %d records", rows, len(x.records))
		}
		return placed(steps)
	})
}

func returnsFlushError(x *trial) error {
	errStage := errors.New("the stage failed")
	return x.with(reading{spout: x.spout, from: x.begin, limit: noLimit}, func(s *session) error {
		for range len(x.records) + many {
			p, err := s.next(x.ctx)
			if err != nil {
				return err
			}
			failed := false
			err = s.emit(p, func() error {
				failed = true
				return errStage
			})
			switch {
			case failed && errors.Is(err, errStage):
				return nil
			case failed:
				return broken("Flush failed, and Emit returned %v instead of that error", err)
			case err != nil:
				return err
			}
		}
		return broken("no piece called Flush")
	})
}
