package exec

import "sync"

// spares keeps things for use again. Unlike a [sync.Pool] it drops none, so the steady state makes nothing anew.
type spares[T any] struct {
	mu   sync.Mutex
	free []T
}

func (s *spares[T]) take(p *program, makeNew func(*program) T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.free) == 0 {
		return makeNew(p)
	}
	last := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return last
}

func (s *spares[T]) put(thing T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free = append(s.free, thing)
}
