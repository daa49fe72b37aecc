package ledger

import "time"

// CommittedAt is when the log's last batch committed. It is zero if none has.
func (l *Ledger) CommittedAt() time.Time {
	if l.log.At == 0 {
		return time.Time{}
	}
	return time.UnixMilli(l.log.At)
}

// CacheUse sums [State.Hits] and [State.Misses] over the states.
func (l *Ledger) CacheUse() (hits, misses int64) {
	for _, s := range l.states {
		hits, misses = hits+s.Hits, misses+s.Misses
	}
	return hits, misses
}
