package spouttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

// renewal is the second within which an End must be renewed, and some slack.
const renewal = 1500 * time.Millisecond

// watchesEnds asks for Ends before each piece and, of an endless source, while Next waits after the last.
func watchesEnds(x *trial) error {
	if !x.info.Watched {
		return errNotPromised
	}
	return x.watch(x.begin, len(x.records))
}

// watchesEndsOnResume opens a source that has nothing left to read, and so no piece to learn its ends from.
func watchesEndsOnResume(x *trial) error {
	if !x.info.Watched || !x.resumes() {
		return errNotPromised
	}
	steps, err := x.read(reading{spout: x.spout, from: x.begin, limit: noLimit}, x.records)
	if err != nil {
		return err
	}
	return x.watch(x.positionsAfter(steps), 0)
}

// A watch holds a source's pieces against what its Ends has said. No record is added after Load, so a partition that
// was once at its end has no more.
type watch struct {
	*session
	watcher spouts.Watcher
	given   map[string][]string // each partition's Ends
	ended   map[string]bool
	// listings are the answers that were not nil.
	listings []map[string]spouts.End
}

func (x *trial) watch(from spouts.Positions, records int) error {
	return x.with(reading{spout: x.spout, from: from, limit: 3}, func(s *session) error {
		watcher, ok := s.source.(spouts.Watcher)
		if !ok {
			return broken("Info says Watched, but the source, a %T, is not a spouts.Watcher", s.source)
		}
		w := &watch{session: s, watcher: watcher, given: map[string][]string{}, ended: map[string]bool{}}
		ctx, cancel := context.WithTimeout(x.ctx, patience-time.Second)
		defer cancel()
		for got, n := 0, 0; got < records || s.open; n++ {
			if n < 2 {
				time.Sleep(quiet) // A source that reads ahead gets to the end before Next does.
			}
			if _, err := w.ask(); err != nil {
				return err
			}
			p, err := s.take(ctx)
			if err == nil {
				err = w.note(p)
			}
			if err != nil {
				return fmt.Errorf("after %d of %d records: %w", got, records, err)
			}
			got += p.rows
		}
		if x.Endless {
			return w.idle(ctx)
		}
		_, err := w.ask()
		return err
	})
}

func (w *watch) note(p *step) error {
	if p.rows > 0 && w.ended[p.Partition] {
		return broken("Ends had partition %q at its end, and then Next gave its record %q", p.Partition, p.records[0])
	}
	for _, ends := range w.listings {
		if _, ok := ends[p.Partition]; !ok {
			return unlisted(p.Partition)
		}
	}
	if known := w.given[p.Partition]; p.End != nil || known == nil {
		w.given[p.Partition] = append(known, p.endWas)
	}
	return nil
}

func unlisted(name string) error {
	return broken("Ends was not nil, but had no entry for partition %q", name)
}

func (w *watch) ends() (map[string]spouts.End, error) {
	return await("Ends", func() (map[string]spouts.End, error) { return w.watcher.Ends(), nil })
}

// ask checks Ends while Next is not running.
func (w *watch) ask() (map[string]spouts.End, error) {
	ends, err := w.ends()
	if ends == nil {
		return nil, err
	}
	w.listings = append(w.listings, ends)
	for name := range w.given {
		if _, ok := ends[name]; !ok {
			return nil, unlisted(name)
		}
	}
	for name, end := range ends {
		switch {
		case end.At.IsZero():
		case end.At.After(time.Now()):
			return nil, broken("the At of partition %q is in the future", name)
		case end.After != nil && !slices.Contains(w.given[name], string(end.After)):
			return nil, broken("the After of partition %q is %s, but Next has returned no piece with that End", name, end.After)
		default:
			w.ended[name] = true
		}
	}
	return ends, nil
}

func (w *watch) lastGiven(name string) string {
	if given := w.given[name]; len(given) > 0 {
		return given[len(given)-1]
	}
	return ""
}

// idle keeps Next waiting, as a job does, until it has seen every partition's End renewed.
func (w *watch) idle(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	pieces := make(chan *step)
	var nextErr error
	go func() {
		defer close(pieces)
		for nextErr == nil {
			var p *step
			if p, nextErr = w.take(ctx); nextErr == nil {
				pieces <- p
			}
		}
	}()
	err := w.awaitRenewals(pieces)
	cancel()
	for range pieces {
	}
	switch {
	case errors.Is(nextErr, io.EOF):
		return broken("an endless source returned io.EOF")
	case errors.Is(nextErr, errBroken), !errors.Is(nextErr, context.Canceled) && !errors.Is(nextErr, context.DeadlineExceeded):
		return nextErr
	case err != nil:
		return err
	}
	_, err = w.ask()
	return err
}

// awaitRenewals is content with one renewal in time for each partition, so that a busy machine fails no sound spout.
func (w *watch) awaitRenewals(pieces <-chan *step) error {
	seen, renewed := map[string]time.Time{}, map[string]bool{}
	for {
		ends, err := w.ends()
		if err != nil {
			return err
		}
		var lack error
		if len(ends) == 0 {
			lack = broken("Ends lists no partition, though every record has been read")
		}
		for name, end := range ends {
			switch last := seen[name]; {
			case renewed[name]:
			case end.At.IsZero():
				lack = broken("partition %q has been read to its end, but its At is zero", name)
			case string(end.After) != w.lastGiven(name):
				lack = broken("the After of partition %q is %q, but the End of its last piece is %q", name, end.After, w.lastGiven(name))
			case end.At.After(last) && end.At.Sub(last) <= renewal:
				renewed[name] = true
			default:
				seen[name], lack = end.At, broken("the At of partition %q is not renewed once a second", name)
			}
		}
		if lack == nil {
			return nil
		}
		select {
		case p, open := <-pieces:
			if !open {
				return lack
			}
			if err := w.note(p); err != nil {
				return err
			}
		case <-time.After(quiet):
		}
	}
}
