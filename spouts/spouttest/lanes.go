package spouttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gotrident/go-trident/spouts"
)

// divides checks each partition of a Divider alone, from nothing but its own position, while the others are open too.
func divides(x *trial) error {
	divider, ok := x.spout.(spouts.Divider)
	if !ok {
		return errNotPromised
	}
	list := func() ([]string, error) { return divider.Partitions(x.ctx) }
	names, err := await("Partitions", list)
	if err != nil {
		return err
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) || slices.Contains(names, "") {
		return broken("Partitions gave %q: a name is empty or repeated", names)
	}
	steps, err := x.read(reading{spout: x.spout, from: x.begin, limit: noLimit}, x.records)
	if err != nil {
		return err
	}
	records := map[string][]string{}
	for _, p := range steps {
		if !slices.Contains(names, p.Partition) {
			return broken("a piece is of partition %q, which Partitions left out of %q", p.Partition, names)
		}
		records[p.Partition] = append(records[p.Partition], p.records...)
	}
	if err := x.lanes(names, records); err != nil {
		return err
	}
	again, err := await("Partitions", list)
	if gone := without(names, again); err == nil && len(gone) > 0 {
		return broken("Partitions no longer names %q", gone[0])
	}
	return err
}

// lanes opens every lane before it reads any, and closes each before it reads the next.
func (x *trial) lanes(names []string, records map[string][]string) error {
	if len(names) == 0 {
		return nil
	}
	name := names[0]
	r := reading{spout: x.spout, from: only(x.begin, name), only: name, limit: 3}
	var steps []*step
	err := x.with(r, func(s *session) (err error) {
		if err := x.lanes(names[1:], records); err != nil {
			return err
		}
		steps, err = s.lane(records[name])
		return err
	})
	if err != nil || len(steps) == 0 {
		return err
	}
	cuts := cutsOf(steps)
	first, rest := steps[:cuts[1]], steps[cuts[1]:]
	middle := first[len(first)-1].after
	if x.info.Kind == spouts.Transactional {
		r.until = middle
		if _, err := x.read(r, recordsOf(first)); err != nil {
			return fmt.Errorf("in a replay of partition %q alone: %w", name, err)
		}
	}
	if x.info.Kind == spouts.NonTransactional {
		return nil
	}
	return x.with(reading{spout: x.fresh(), from: middle, only: name, limit: noLimit}, func(s *session) error {
		_, err := s.lane(recordsOf(rest))
		return err
	})
}

// lane reads a partition alone. Even one of an endless spout may end, if it can never have more.
func (s *session) lane(want []string) (steps []*step, err error) {
	name := s.reading.only
	ctx, cancel := context.WithTimeout(s.ctx, patience/2)
	defer cancel()
	for got := 0; got < len(want) || s.open; {
		p, err := s.take(ctx)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			break
		} else if err != nil {
			return nil, err
		}
		if p.Partition != name {
			return nil, broken("a source for only %q gave a piece of %q", name, p.Partition)
		}
		steps, got = append(steps, p), got+p.rows
	}
	ctx, cancel = context.WithTimeout(s.ctx, quiet)
	defer cancel()
	if p, err := s.take(ctx); err == nil && (p.Partition != name || p.rows > 0) {
		return nil, broken("a source for only %q gave a further piece, of %q", name, p.Partition)
	}
	if err := errors.Join(sameRecords(recordsOf(steps), want), s.watchesOnly(name)); err != nil {
		return nil, fmt.Errorf("reading only %q: %w", name, err)
	}
	return steps, nil
}

func (s *session) watchesOnly(name string) error {
	if !s.info.Watched {
		return nil
	}
	watcher, ok := s.source.(spouts.Watcher)
	if !ok {
		return broken("Info says Watched, but the source, a %T, is not a spouts.Watcher", s.source)
	}
	ends, err := await("Ends", func() (map[string]spouts.End, error) { return watcher.Ends(), nil })
	for other := range ends {
		if other != name {
			return broken("Ends lists %q, which the source does not read", other)
		}
	}
	return err
}

func only(positions spouts.Positions, name string) spouts.Positions {
	if position, ok := positions[name]; ok {
		return spouts.Positions{name: position}
	}
	return spouts.Positions{}
}

// gauges checks the lag before and after the records, with no source open.
func gauges(x *trial) error {
	gauge, ok := x.spout.(spouts.Gauge)
	if !ok {
		return errNotPromised
	}
	lag := func(at spouts.Positions) (map[string]int64, error) {
		return await("Lag", func() (map[string]int64, error) { return gauge.Lag(x.ctx, at) })
	}
	before, err := lag(x.begin)
	if err != nil {
		return err
	}
	steps, err := x.read(reading{spout: x.spout, from: x.begin, limit: noLimit}, x.records)
	if err != nil {
		return err
	}
	after, err := lag(x.positionsAfter(steps))
	if err != nil {
		return err
	}
	rows := map[string]int64{}
	for _, p := range steps {
		rows[p.Partition] += int64(p.rows)
	}
	for name, n := range rows {
		if left, listed := after[name]; before[name] < n || !listed || left != 0 {
			return broken("partition %q has %d records, but Lag gave %v before them and %v after", name, n, before, after)
		}
	}
	return nil
}
