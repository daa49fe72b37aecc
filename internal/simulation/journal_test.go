package simulation

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/states"
)

// A change is one put that has landed, with what a rollback needs. A moment is a length of the journal.
type change struct {
	write  *write
	key    states.Key
	before item
}

func (c change) isLog() bool { return label(c.key) == "log" }

func (w *world) put(by *write, put states.Put) {
	c := change{by, put.Key, by.shard.items[put.Key]}
	w.journal = append(w.journal, c)
	if put.Value == nil {
		if delete(by.shard.items, put.Key); c.before.value != nil && put.Key.Space != "_trident" {
			w.count(deleted)
			w.judgeDelete(put.Key)
		}
		return
	}
	w.versions++
	by.shard.items[put.Key] = item{put.Value, w.versions}
	switch {
	case c.isLog():
		w.noteLog(put.Value)
	case label(put.Key) == "undo" && !strings.HasSuffix(put.Key.Name, ":0"):
		w.count(severalWrites)
	case put.Key.Space == publishedSpace:
		w.count(published)
	case put.Key.Space == "windows" && bytes.Contains(put.Value, []byte(",null,")):
		w.count(tombstone)
	}
}

// moments lists those between two writes.
func (w *world) moments() (all []int) {
	for i := 1; i < len(w.journal); i++ {
		if w.journal[i].write != w.journal[i-1].write {
			all = append(all, i)
		}
	}
	return all
}

// keysAheadOfLog reports whether a state's key has been written since the log last was.
func (w *world) keysAheadOfLog() bool {
	for _, c := range slices.Backward(w.journal) {
		if c.isLog() || c.key.Space != "_trident" {
			return !c.isLog()
		}
	}
	return false
}

// logWriter is the process that last wrote the log, or nil.
func (w *world) logWriter() *process {
	for _, c := range slices.Backward(w.journal) {
		if c.isLog() {
			return w.processOf(c.write.actor)
		}
	}
	return nil
}

// lastTakeOver is the moment before the log went from one running process to another, or 0.
func (w *world) lastTakeOver() (moment int) {
	var owner *actor
	running := func(a *actor) bool { return slices.Contains(w.running, w.processOf(a)) }
	for i, c := range slices.Backward(w.journal) {
		switch {
		case !c.isLog():
		case owner == nil || owner == c.write.actor:
			owner, moment = c.write.actor, i
		case running(owner) && running(c.write.actor):
			return moment
		default:
			return 0
		}
	}
	return 0
}

func (w *world) rollBack(moment int, hit func(*shard) bool) {
	w.rollbacks++
	for _, c := range slices.Backward(w.journal[moment:]) {
		if !hit(c.write.shard) {
			continue
		}
		if c.write.shard.items[c.key] = c.before; c.before.value == nil {
			delete(c.write.shard.items, c.key)
		}
		if label(c.key) == "head" || c.isLog() {
			w.tracef("  %s loses %s: %s", c.write.shard.name, c.write.actor.name, c.write.what)
		}
	}
	w.journal = append(w.journal[:moment], slices.DeleteFunc(w.journal[moment:], func(c change) bool { return hit(c.write.shard) })...)
}
