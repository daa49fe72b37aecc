package kafkaspout

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A queue carries runs from the fetchers to Next. A push never waits: the pool of buffers is what bounds it.
type queue struct {
	wake chan struct{}

	closed atomic.Bool

	mu   sync.Mutex
	runs []run
	// err ends the queue, after the runs that came before it.
	err error
	// replaying counts the partitions that have yet to finish their replay.
	replaying int
	// lagging counts the partitions whose leaders have more.
	lagging int
	// tails is nil until every topic's partitions are known.
	tails map[string]*tail
}

func (q *queue) change(change func()) {
	q.mu.Lock()
	change()
	q.mu.Unlock()
	signal(q.wake)
}

func (q *queue) push(r run) {
	q.change(func() {
		// A run that is dropped counts too: Next will never reach the partition's end.
		r.tail.reached, r.tail.queued = time.Time{}, r.tail.queued+1
		if q.err != nil || q.closed.Load() {
			return
		}
		if r.buffer != nil {
			r.buffer.hold()
		}
		q.runs = append(q.runs, r)
	})
}

func (q *queue) fail(err error) {
	q.change(func() {
		if q.err == nil {
			q.err = err
		}
	})
}

// close drops the runs that wait, and any that come later.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed.Store(true)
	for _, r := range q.runs {
		if r.buffer != nil {
			r.buffer.release()
		}
	}
	q.runs = nil
}

func (q *queue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.runs) == 0
}

func (q *queue) finishOne() {
	q.change(func() {
		if q.replaying--; q.replaying == 0 && q.err == nil {
			q.err = io.EOF
		}
	})
}

// setBehind notes whether a cursor's leader has more for it.
func (q *queue) setBehind(c *cursor, behind bool) {
	if c.behind == behind {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.behind = behind; behind {
		q.lagging++
	} else {
		q.lagging--
	}
}

// given notes that Next is giving the last piece of a run, and reports whether more is known to be waiting.
func (q *queue) given(r *run) (behind bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r.tail.given, r.tail.queued = r.stored, r.tail.queued-1
	return len(q.runs) > 0 || q.lagging > 0
}

func (q *queue) pop(ctx context.Context) (run, error) {
	for ctx.Err() == nil {
		if r, err := q.tryPop(); r.stored != nil || err != nil {
			return r, err
		}
		select {
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	return run{}, ctx.Err()
}

func (q *queue) tryPop() (run, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.runs) == 0 {
		return run{}, q.err
	}
	r := q.runs[0]
	q.runs[0], q.runs = run{}, q.runs[1:]
	return r, nil
}
