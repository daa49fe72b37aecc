package tridenttest

import (
	"context"
	"fmt"
	"sync"

	"github.com/gotrident/go-trident/states"
)

// A batchLog is an outbox, since one sees where a batch begins and commits. So it can fail a batch whatever store holds
// the states, and show a sink's rows exactly once.
type batchLog struct {
	states.Memory
	mu    sync.Mutex
	fault fault
	kill  func()
	dead  bool // the job that it serves has crashed
}

var errInjected = fmt.Errorf("the test failed this batch: %w", states.ErrUnavailable)

// serve comes before each job.
func (l *batchLog) serve(kill func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kill, l.dead = kill, false
}

func (l *batchLog) armed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fault.at != 0
}

func (l *batchLog) crashed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dead
}

// reach fails if the test has asked for that.
func (l *batchLog) reach(at Moment) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault.at != at {
		return nil
	}
	if l.dead, l.fault = l.fault.crash, (fault{}); l.dead {
		l.kill()
	}
	return errInjected
}

func (l *batchLog) Open(string) states.Session { return &session{batchLog: l} }

// A session needs no fence, since a job has ended before the next starts.
type session struct {
	*batchLog
	inBatch bool
	staged  []func() // each shows some rows in a sink
}

func (s *session) Claim(context.Context) error {
	s.inBatch = false
	return nil
}

func (s *session) Discard() { s.inBatch, s.staged = true, nil }
func (s *session) Close()   {}

// Write, within a batch, logs its range. That comes before any write of a state.
func (s *session) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	if s.inBatch {
		if err := s.reach(BeforeWrites); err != nil {
			return err
		}
	}
	return s.Memory.Write(ctx, shard, guards, puts)
}

func (s *session) Publish(ctx context.Context, guards []states.Guard, puts []states.Put) error {
	if err := s.reach(MidWrites); err != nil {
		return err
	}
	if err := s.Write(ctx, 0, guards, puts); err != nil {
		return err
	}
	for _, show := range s.staged {
		show()
	}
	s.staged = nil
	return s.reach(AfterCommit)
}
