package exec

import "time"

// A stretched batch should take no longer to commit than so many batch delays.
const stretchDelays = 3

// notePace sets inTime from a commit that has ended. The bound keeps a very quick one within an int64.
func (t *term) notePace(b *batch, began time.Time) {
	bytes := float64(b.memory.bytes.Load()) * float64(stretchDelays*t.cfg.BatchDelay) / float64(max(time.Since(began), 1))
	t.inTime.Store(int64(min(bytes, 1<<62)))
}

// stretch reports whether a batch has so many keys for its states that it should fill until the one before has
// committed. It could not commit sooner, and a third batch would hold and write many of the same keys again. If they
// do repeat, it gets that batch's share of the bytes too, and one share more if most rows cost no write, as far as the
// store has shown that it can take so much in time.
func (t *term) stretch(b *batch) (limit int64, stretches bool) {
	keys, rows, shares := b.memory.stateKeys.Load(), b.memory.stateRows.Load(), int64(1)
	switch {
	case t.cfg.MaxPending <= 2:
	case rows > 2*keys:
		shares = 3
	case rows > keys+keys/8:
		shares = 2
	}
	share := int64(t.cfg.BatchBytes)
	return max(share, min(shares*share, t.inTime.Load())), keys > 0 && !t.joins
}
