package exec

import (
	"sync/atomic"
	"time"
)

// A stretched batch should take no longer to commit than so many batch delays.
const stretchDelays = 3

// A pace is how the term's last commit went. It is zero before the first.
type pace struct{ bytes, nanos atomic.Int64 }

func (p *pace) note(b *batch, began time.Time) {
	p.bytes.Store(b.memory.bytes.Load())
	p.nanos.Store(int64(time.Since(began)))
}

// stretch reports whether a batch has so many keys for its states that it should fill until the one before has
// committed. It could not commit sooner, and a third batch would hold and write many of the same keys again. If they
// do repeat, it gets that batch's share of the bytes too, and one share more if most rows cost no write, as far as the
// store has shown that it can take so much in time.
func (t *term) stretch(b *batch) (limit int64, stretches bool) {
	keys, rows, shares := b.memory.stateKeys.Load(), b.memory.stateRows.Load(), 1.0
	switch {
	case t.cfg.MaxPending <= 2:
	case rows > 2*keys:
		shares = 3
	case rows > keys+keys/8:
		shares = 2
	}
	share := float64(t.cfg.BatchBytes)
	inTime := float64(t.pace.bytes.Load()) * float64(stretchDelays*t.cfg.BatchDelay) / float64(max(t.pace.nanos.Load(), 1))
	return int64(max(share, min(shares*share, inTime))), keys > 0 && !t.joins
}
