package kafkaspout

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// buffers is how many replies may be in memory at once.
const buffers = 4

// A pool lends the memory for replies. A reply too large for one buffer takes the place of several, or of all.
type pool struct {
	size  int // of a full buffer
	slots *semaphore.Weighted
	mu    sync.Mutex
	free  []*buffer
}

// A buffer holds one reply until every run and piece cut from it has let go.
type buffer struct {
	pool    *pool
	data    []byte
	batches []kafkawire.Batch
	slots   int64
	holders atomic.Int32
}

func newPool(bytes int) *pool {
	return &pool{size: bytes / buffers, slots: semaphore.NewWeighted(buffers)}
}

func (p *pool) get(ctx context.Context, size int) (*buffer, error) {
	slots := int64(min(max((size+p.size-1)/p.size, 1), buffers))
	if err := p.slots.Acquire(ctx, slots); err != nil {
		return nil, err
	}
	b := p.reuse()
	if size > cap(b.data) {
		// Buffers grow with the traffic, so that a quiet job stays small.
		b.data = make([]byte, max(size, min(4*size, p.size)))
	}
	b.data, b.slots = b.data[:size], slots
	b.hold()
	return b, nil
}

func (p *pool) reuse() *buffer {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.free) - 1
	if last < 0 {
		return &buffer{pool: p}
	}
	b := p.free[last]
	p.free = p.free[:last]
	return b
}

func (b *buffer) hold() { b.holders.Add(1) }

func (b *buffer) release() {
	if b.holders.Add(-1) > 0 {
		return
	}
	p, slots := b.pool, b.slots
	clear(b.batches)
	if b.batches = b.batches[:0]; cap(b.data) > p.size {
		b.data = nil
	}
	p.mu.Lock()
	p.free = append(p.free, b)
	p.mu.Unlock()
	p.slots.Release(slots)
}
