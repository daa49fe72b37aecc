package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// windows is the step of a Persist with windows. It lists each new key under its window's end, emits it when the
// watermark gets there, and then lists it for expiry.
type windows struct {
	*persist
	index *index
}

func newWindows(w *worker, n *node) step {
	s := &windows{newPersist(w, n), newIndex(w, n.state)}
	if n.Window.Gap > 0 {
		return &sessions{windows: s, group: newKeyer(n.Fields[:len(n.Fields)-1]), arrivals: map[string][]member{}}
	}
	return s
}

func (w *windows) clock() *reading { return w.worker.memory.clocks[clockName(w.node.Clock)] }

func (w *windows) push(in chunk) error {
	keys, err := w.update(in)
	if err != nil {
		return w.node.failed("", err)
	}
	starts, closedUpTo := tuple.Values[int64](w.key.columns[len(w.key.columns)-1]), w.clock().before
	for _, row := range w.fresh {
		end := w.window.End(starts[row])
		if end <= closedUpTo {
			return w.node.failed(w.place(keys[row]), ops.Reject(fmt.Errorf("its window ends at %d, and has closed", end)))
		}
		if w.stored[row] == nil {
			w.index.add(&w.index.closes, end, keys[row])
		}
	}
	return w.emitNewValues()
}

func (w *windows) finish() error {
	return w.endBatch(w.purge, func() error { return nil }, func(keys []string, end int64) error {
		return w.close(keys, slices.Repeat([]int64{end}, len(keys)))
	})
}

// endBatch runs once every partition has been through the step. Expiry comes first, and goes by the watermark of the
// last commit, so that it deletes only what has committed as closed.
func (w *windows) endBatch(expire func([]string, int64) error, update func() error, closeDue func([]string, int64) error) error {
	if w.worker.partition < w.node.stage.width-1 {
		return nil
	}
	x, clock := w.index, w.clock()
	for _, step := range [...]func() error{
		x.open,
		func() error { return x.take(&x.expires, clock.committed, expire) },
		update,
		func() error { return x.settle(&x.closes) },
		func() error { return x.take(&x.closes, clock.after, closeDue) },
		func() error { return x.flush(clock) },
	} {
		if err := step(); err != nil {
			return w.node.failed("", err)
		}
	}
	return nil
}

func (w *windows) purge(keys []string, _ int64) error {
	for _, key := range keys {
		w.ledger().Purge(key)
	}
	return nil
}

// close emits the final values of keys whose windows end at ends.
func (w *windows) close(keys []string, ends []int64) error {
	if keep := w.node.Keep.Milliseconds(); w.node.Keep >= 0 {
		for i, key := range keys {
			w.index.add(&w.index.expires, roundUp(ends[i]+keep, keep, 1), key)
		}
	}
	return w.emit(w.closed, keys, ends)
}

var errGone = errors.New("it is gone, though its window is open")

// emit sends keys with their values, as the batch has left them, to a tap.
func (w *windows) emit(tap fanout, keys []string, ends []int64) error {
	fields := len(w.key.columns)
	for len(tap) > 0 && len(keys) > 0 {
		n := min(len(keys), ledger.MaxKeys)
		values, err := w.values(nil, keys[:n])
		if err != nil {
			return err
		}
		w.resetOut()
		for i, key := range keys[:n] {
			if err = tuple.ParseKey(key, w.out[:fields]); err == nil && w.stored[i] == nil {
				err = errGone
			}
			if err != nil {
				return ledger.BadValue(w.name, key, err)
			}
		}
		if err := w.decodeAll(w.out[fields], keys, values); err != nil {
			return err
		}
		copy(tuple.Extend[int64](w.out[fields+1], n), ends)
		if err := tap.push(chunk{rows: n, columns: w.out}); err != nil {
			return err
		}
		keys, ends = keys[n:], ends[n:]
	}
	return nil
}
