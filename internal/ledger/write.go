package ledger

import (
	"context"

	"github.com/gotrident/go-trident/states"
)

// A shardCommit is the writes that bring one batch to one shard.
type shardCommit struct {
	*shard
	txid   int64
	first  stamp
	writes []write
}

type write struct {
	stamp   stamp
	changes []change
}

// planCommit cuts a shard's changes into writes.
func (l *Ledger) planCommit(s *shard, txid int64) *shardCommit {
	c := &shardCommit{shard: s, txid: txid}
	for rest := s.changes; len(rest) > 0; {
		n := 0
		for size := 0; n < min(len(rest), MaxKeys); n++ {
			size += rest[n].size()
			if size > maxWriteBytes && n > 0 {
				break
			}
		}
		l.serial++
		c.writes, rest = append(c.writes, write{l.log.Epoch.stamp(l.serial), rest[:n]}), rest[n:]
	}
	c.first = c.writes[0].stamp
	return c
}

func (c *shardCommit) lastStamp() stamp { return c.writes[len(c.writes)-1].stamp }

// takeLast moves the last write to a shardCommit of its own.
func (c *shardCommit) takeLast() *shardCommit {
	last, n := *c, len(c.writes)-1
	c.writes, last.writes = c.writes[:n], c.writes[n:]
	return &last
}

// run makes the writes, each with more puts at its end and more guards.
func (c *shardCommit) run(ctx context.Context, more []states.Put, guards ...states.Guard) error {
	for _, w := range c.writes {
		next, puts := c.head, c.puts[:0]
		if w.stamp == c.first {
			next.Undo = undoList{Base: c.head.Stamp, TxID: c.txid, First: c.first}
		}
		next.Stamp = w.stamp
		if segment := c.encodeSegment(w.changes); segment != nil {
			puts = append(puts, states.Put{Key: c.lane.segment(next.Undo.Segments), Value: segment})
			next.Undo.Segments++
		}
		headAt := len(puts)
		for _, change := range w.changes {
			key := change.state.key(change.key())
			if puts = append(puts, states.Put{Key: key, Value: change.value(), TTL: change.state.TTL}); change.value() == nil {
				next.Purged = c.txid
			}
		}
		puts = append(c.appendDeletes(puts, next.Undo.Segments), more...)
		if err := c.write(ctx, next, puts, headAt, guards...); err != nil {
			return err
		}
	}
	return nil
}

// encodeSegment gives nil if none of the changes can be undone.
func (c *shardCommit) encodeSegment(changes []change) []byte {
	c.segment = appendText(c.segment[:0], string(c.first))
	empty := len(c.segment)
	for len(changes) > 0 {
		n, purge := 1, changes[0].value() == nil
		for n < len(changes) && changes[n].state == changes[0].state && (changes[n].value() == nil) == purge {
			n++
		}
		if changes[0].state.Kind != states.NonTransactional && !purge {
			c.segment = appendRun(c.segment, changes[:n])
		}
		changes = changes[n:]
	}
	if len(c.segment) == empty {
		return nil
	}
	return c.segment
}
