package simulation

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// A fault is something that the scheduler does, or sees happen, and counts.
type fault string

const (
	failedBefore fault = "store call failed before its effect"
	lostReply    fault = "reply lost after the effect"
	landedLate   fault = "write sent on after its caller gave up"
	landedTwice  fault = "write sent twice"
	cutShort     fault = "write cut between puts"
	stalled      fault = "call stalled"
	spoutFailed  fault = "spout call failed"
	killed       fault = "owner killed"
	stopped      fault = "owner asked to stop"
	rivalled     fault = "second owner started"

	rolledBackTogether fault = "log and state rolled back together"
	rolledBackUnseen   fault = "several servers rolled back, no call failing"
	lostTakeOver       fault = "take-over lost while the old owner lives"
	rolledBackShard    fault = "one shard rolled back"
	rolledBackLog      fault = "only the log rolled back"
	flushed            fault = "one shard flushed"

	partitionLeftOut fault = "opaque source left a partition out"
	replayed         fault = "transactional batch replayed"
	severalWrites    fault = "batch took a further write to a shard"
	deleted          fault = "key purged, or deleted by an undo"
	tombstone        fault = "session taken into another"
	published        fault = "row published"
	committerSkipped fault = "committer skipped a txid that it had"
	replaced         fault = "owner ended with ErrReplaced"
	answered         fault = "query answered and checked"
	endedWhole       fault = "seed ended with the right counts"
	endedLost        fault = "seed ended with a stop, after a loss"
)

var allFaults = []fault{
	failedBefore, lostReply, landedLate, landedTwice, cutShort, stalled, spoutFailed, killed, stopped, rivalled,
	rolledBackTogether, rolledBackUnseen, lostTakeOver, rolledBackShard, rolledBackLog, flushed,
	partitionLeftOut, replayed, severalWrites, deleted, tombstone, published,
	committerSkipped, replaced, answered, endedWhole, endedLost,
}

var errSpout = errors.New("injected into the spout")

// chance favours the moments at which a commit is under way: they are few, and faults do most harm there.
func (w *world) chance(f fault) bool {
	if !w.stormy() || w.Odds[f] == 0 || w.Focused && !w.committing && f != lostTakeOver {
		return false
	}
	n := w.rand.IntN(w.Odds[f])
	return n == 0 || n < 4 && w.committing
}

func (w *world) happened(f fault, to string) {
	w.count(f)
	w.tracef("FAULT %s: %s", f, to)
}

// serve gives a call its effect, its answer, both or neither.
func (w *world) serve(c *call) {
	name, readsLog := c.actor.name+": "+c.what, strings.HasSuffix(c.what, "get job") || strings.HasSuffix(c.what, "get layout")
	c.actor.reset = c.actor.reset && !readsLog
	switch {
	case w.chance(stalled):
		w.happened(stalled, name)
		c.stalled = delay{w.step + w.rand.IntN(80), math.MaxInt}
	case !c.store && w.chance(spoutFailed):
		w.happened(spoutFailed, name)
		w.answer(c, errSpout)
	case c.store && (c.actor.reset || w.chance(failedBefore)):
		w.happened(failure(c), name)
		w.answer(c, errInjected)
	case c.write != nil && w.Stragglers && w.chance(landedLate):
		w.sendOn(landedLate, c.write)
		w.answer(c, errInjected)
	default:
		done, err := c.advance()
		w.tracef("%s: done %t, %v", name, done, err)
		if p := w.processOf(c.actor); p != nil && readsLog {
			p.lastSaw = w.logWriter()
		}
		if !done {
			if failure(c) == cutShort && w.chance(cutShort) {
				w.abandon(c)
			}
			return
		}
		if c.write != nil && w.Stragglers && w.chance(landedTwice) {
			w.sendOn(landedTwice, c.write.again())
		}
		if c.write != nil && w.chance(lostReply) {
			w.happened(lostReply, name)
			err = errInjected
		}
		w.answer(c, err)
	}
}

func failure(c *call) fault {
	if c.write != nil && c.write.landed > 0 {
		return cutShort
	}
	return failedBefore
}

func (w *world) sendOn(f fault, l *write) {
	w.happened(f, l.actor.name+": "+l.what)
	l.underway = w.newDelay()
	w.late = append(w.late, l)
}

// abandon ends a call whose caller has gone. A write may be on the wire.
func (w *world) abandon(c *call) {
	if c.write != nil && w.Stragglers && !c.actor.reset && w.rand.IntN(2) == 0 {
		w.sendOn(landedLate, c.write)
	} else if failure(c) == cutShort {
		w.happened(cutShort, c.what)
	}
	w.answer(c, errInjected)
}

func (w *world) kill(a *actor) {
	a.dead.Store(true)
	for _, c := range w.waiting() {
		if c.actor == a {
			w.abandon(c)
		}
	}
	a.cancel()
}

// strike may do something to a process or a store, and reports whether it has.
func (w *world) strike() bool {
	if len(w.running) == 0 {
		return w.strikeStore()
	}
	switch p := oneOf(w.rand, w.running...); {
	case w.chance(killed):
		w.happened(killed, p.name)
		w.kill(p.actor)
	case !p.stopping && w.chance(stopped):
		w.happened(stopped, p.name)
		p.stopping = true
		p.cancel()
	case w.Stragglers && len(w.running) < 3 && w.chance(rivalled):
		w.happened(rivalled, p.name)
		p.paused = w.newDelay()
		w.start()
	default:
		return w.strikeStore()
	}
	return true
}

func (w *world) strikeStore() bool {
	if !slices.ContainsFunc(w.journal, func(c change) bool { return c.write != w.journal[0].write }) {
		return false
	}
	var moments []int
	moment := func() int {
		moments = w.moments()
		return moments[len(moments)-1-w.rand.IntN(min(len(moments), oneOf(w.rand, 2, 6, 100)))]
	}
	switch {
	case w.chance(lostTakeOver) && w.lastTakeOver() > 0:
		w.rollBackAll(lostTakeOver, w.lastTakeOver())
	case w.chance(rolledBackTogether):
		w.rollBackAll(rolledBackTogether, moment())
	case w.mayBeLost && w.rand.IntN(10) > 0:
		return false // A second loss would mostly hide how the job took the first.
	case w.chance(rolledBackShard):
		at := moment()
		if w.rand.IntN(2) == 0 {
			// Mostly the moment would be before a write of the log, which in its own shard takes all back together.
			for at > moments[0] && (label(w.journal[at].key) != "undo" || w.journal[at].write.shard == w.stores[w.LogStore].shards[0]) {
				at = moments[slices.Index(moments, at)-1]
			}
		}
		w.rollBackOne(rolledBackShard, w.journal[at].write.shard, at)
	case w.logAlone() && w.chance(rolledBackLog):
		w.rollBackOne(rolledBackLog, w.stores[w.LogStore].shards[0], moment())
	case w.chance(flushed):
		w.rollBackOne(flushed, oneOf(w.rand, oneOf(w.rand, w.stores...).shards...), 0)
	default:
		return false
	}
	return true
}

// rollBackAll takes every shard back to one moment, which the job must get over unaided.
//
// Where there are several servers, that needs each owner to see its calls fail, as it does when they restart. One that
// sees none may log a batch whose writes have just been lost, which is the same as one shard going back alone.
func (w *world) rollBackAll(f fault, moment int) {
	w.happened(f, "every shard")
	w.rollBack(moment, func(*shard) bool { return true })
	switch {
	case slices.Equal(w.Shards, []int{1}):
	case w.rand.IntN(4) == 0:
		w.count(rolledBackUnseen)
		w.mayBeLost = true
	default:
		w.late = nil
		for _, p := range w.running {
			p.reset = true
		}
	}
}

func (w *world) rollBackOne(f fault, s *shard, moment int) {
	w.happened(f, s.name)
	w.rollBack(moment, func(other *shard) bool { return other == s })
	w.mayBeLost = true
}
