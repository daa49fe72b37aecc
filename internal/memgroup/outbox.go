package memgroup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/states"
)

// A laneLog holds a lane's keys. As in Kafka, no other lane sees them.
type laneLog struct {
	values map[string][]byte
	holder *session
	claims int
}

type outbox struct{ copy *Copy }

func (outbox) Info() states.StoreInfo {
	return states.StoreInfo{Name: "memgroup", Shards: 1, Atomic: true, Durable: true}
}

var errNoStates = errors.New("an outbox is used only through its sessions")

func (outbox) Get(context.Context, int, []states.Key) ([][]byte, error) { return nil, errNoStates }

func (outbox) Write(context.Context, int, []states.Guard, []states.Put) error { return errNoStates }

func (o outbox) Open(lane string) states.Session { return &session{outbox: o, lane: lane} }

type session struct {
	outbox
	lane string
	// claim is the number of the last one that was seen to succeed, or 0. It is sound until a call fails.
	claim int
	sound bool
	// staged are the effects of the next Publish.
	staged []func()
}

func (s *session) call(ctx context.Context, op Op, effect func(*laneLog) error) error {
	err := s.copy.call(ctx, Call{op, s.lane}, func() error { return effect(entry(&s.copy.cluster.logs, s.lane)) })
	s.sound = s.sound && err == nil
	return err
}

func (s *session) Claim(ctx context.Context) error {
	first, claim := s.claim == 0, 0
	err := s.call(ctx, Claim, func(log *laneLog) error {
		if !first && log.holder != s {
			return fmt.Errorf("%w of lane %q", states.ErrFenced, s.lane)
		}
		log.claims++
		log.holder, claim = s, log.claims
		return nil
	})
	if err == nil {
		s.claim, s.sound = claim, true
	}
	return err
}

func (s *session) Get(ctx context.Context, _ int, keys []states.Key) ([][]byte, error) {
	keys, values := slices.Clone(keys), make([][]byte, len(keys))
	err := s.call(ctx, Get, func(log *laneLog) error {
		for i, key := range keys {
			values[i] = log.values[key.String()]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func (s *session) Write(ctx context.Context, _ int, guards []states.Guard, puts []states.Put) error {
	return s.write(ctx, Write, guards, puts, nil)
}

func (s *session) Publish(ctx context.Context, guards []states.Guard, puts []states.Put) error {
	defer s.Discard()
	return s.write(ctx, Publish, guards, puts, s.staged)
}

func (s *session) write(ctx context.Context, op Op, guards []states.Guard, puts []states.Put, staged []func()) error {
	if !s.sound {
		return errors.New("the log is written without a claim")
	}
	// The effect may come after the call has returned.
	claim, guards, puts := s.claim, slices.Clone(guards), slices.Clone(puts)
	for i := range guards {
		guards[i].Value = bytes.Clone(guards[i].Value)
	}
	for i := range puts {
		puts[i].Value = bytes.Clone(puts[i].Value)
	}
	return s.call(ctx, op, func(log *laneLog) error {
		if log.claims != claim {
			// As in Kafka, only a claim tells whether this is for good.
			return fmt.Errorf("%w: lane %q has been claimed since", states.ErrUnavailable, s.lane)
		}
		for _, guard := range guards {
			if !bytes.Equal(log.values[guard.Key.String()], guard.Value) {
				return states.ErrConflict
			}
		}
		for _, put := range puts {
			if put.Value == nil {
				delete(log.values, put.Key.String())
			} else {
				set(&log.values, put.Key.String(), put.Value)
			}
		}
		for _, publish := range staged {
			publish()
		}
		s.copy.cluster.announce()
		return nil
	})
}

func (s *session) Discard() { s.staged = nil }

func (s *session) Close() { s.staged, s.sound = nil, false }
