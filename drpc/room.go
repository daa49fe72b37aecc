package drpc

import (
	"container/list"
	"sync"
)

// A room shares out something scarce, connections or bytes, so that slow callers cannot keep it from others. When it is
// full, the seat that has waited longest for its caller is evicted. A seat that the server is working for never is.
//
// Strangers, who have not made a call yet, go first while they are many. A flood of silent connections therefore spares
// a client that calls now and then, which matters because a plain Thrift client does not reconnect.
type room struct {
	limit int

	mu                  sync.Mutex
	used                int
	clock               uint64
	strangers, regulars list.List // of the waiting seats, longest wait first
}

// A seat is one caller's share of a room.
type seat struct {
	room *room
	// evict makes the owner give up. It runs under the room's lock, so never after leave, and must not block.
	evict func()

	size          int
	regular, gone bool
	since         uint64
	waiting       *list.Element
}

// take adds n to the seat, which then waits. It reports false if there is no room, or if the seat has been evicted.
func (s *seat) take(n int) bool {
	r := s.room
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.gone || s.size+n > r.limit {
		return false
	}
	for r.used+n > r.limit {
		victim := r.slowest(s)
		if victim == nil {
			return false
		}
		victim.vacate()
		victim.evict()
	}
	r.used, s.size = r.used+n, s.size+n
	s.enqueue()
	return true
}

func (r *room) isFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.used == r.limit
}

func (r *room) slowest(except *seat) *seat {
	first := func(queue *list.List) *seat {
		for e := queue.Front(); e != nil; e = e.Next() {
			if s := e.Value.(*seat); s != except {
				return s
			}
		}
		return nil
	}
	stranger, regular := first(&r.strangers), first(&r.regulars)
	if regular == nil || stranger != nil && (r.strangers.Len() > max(1, r.limit/4) || stranger.since < regular.since) {
		return stranger
	}
	return regular
}

// work protects the seat from eviction, and reports false if that comes too late.
func (s *seat) work() bool {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	s.dequeue()
	s.regular = true
	return !s.gone
}

// wait says that the next move is the caller's.
func (s *seat) wait() {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	s.enqueue()
}

func (s *seat) leave() {
	s.room.mu.Lock()
	defer s.room.mu.Unlock()
	s.vacate()
}

func (s *seat) vacate() {
	s.dequeue()
	s.room.used, s.size, s.gone = s.room.used-s.size, 0, true
}

func (s *seat) queue() *list.List {
	if s.regular {
		return &s.room.regulars
	}
	return &s.room.strangers
}

func (s *seat) enqueue() {
	if s.waiting == nil && !s.gone {
		s.room.clock++
		s.since, s.waiting = s.room.clock, s.queue().PushBack(s)
	}
}

func (s *seat) dequeue() {
	if s.waiting != nil {
		s.queue().Remove(s.waiting)
		s.waiting = nil
	}
}
