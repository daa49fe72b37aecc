package spouts

import (
	"bytes"
	"encoding/json"
	"maps"
	"sync"
	"time"
)

// tails is the [Watcher] of a partitioned source.
type tails struct {
	mu     sync.Mutex
	byName map[string]*tail // nil until the partitions have been listed
}

// A tail is what a partition's latest Read has shown of its end. That counts once Next has caught up with it.
type tail struct {
	empty time.Time // when the Read found nothing, or zero
	ended bool
	// made and given are the Ends of the last piece that was read, and of the last that Next returned.
	made, given json.RawMessage
}

func (t *tails) Ends() map[string]End {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName == nil {
		return nil
	}
	ends := make(map[string]End, len(t.byName))
	for name, tail := range t.byName {
		switch {
		case !bytes.Equal(tail.made, tail.given):
			ends[name] = End{}
		case tail.ended:
			ends[name] = End{At: time.Now(), After: tail.given}
		default:
			ends[name] = End{At: tail.empty, After: tail.given}
		}
	}
	return ends
}

func (t *tails) knows(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byName[name] != nil
}

// add takes all of a listing's new partitions at once, so that Ends never shows only some.
func (t *tails) add(found map[string]*tail) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName == nil {
		t.byName = map[string]*tail{}
	}
	maps.Copy(t.byName, found)
}

// noteRead takes a partition as a Read has left it. empty is zero unless that found nothing.
func (t *tails) noteRead(part *partition, empty time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tail := t.byName[part.name]
	tail.empty, tail.ended, tail.made = empty, part.ended, part.made
}

func (t *tails) noteGiven(piece Piece) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tail := t.byName[piece.Partition]; tail != nil { // A replay lists none.
		tail.given = piece.End
	}
}
