package exec

import (
	"context"
	"strconv"
	"time"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// dedupe is the step that keeps the first row with each id. Its state has each id's time. An id counts as seen by the
// watermark alone, so the result does not depend on when it is purged.
type dedupe struct {
	*function
	seen    staging
	index   *index
	key     keyer
	inChunk *keytable.Table
	times   [][]byte
	encoded []byte
}

func newDedupe(w *worker, n *node, next fanout) *dedupe {
	d := &dedupe{
		function: newFunction(w, n, next), seen: staging{state: n.state, worker: w}, index: newIndex(w, n.state),
		key: newKeyer(n.Fields), inChunk: keytable.New(),
	}
	d.run = d.keepFirst
	return d
}

func (d *dedupe) clock() *reading { return d.worker.memory.clocks[clockName(d.node.Clock)] }

func (d *dedupe) keepFirst(_ context.Context, call *ops.Call) error {
	copy(d.key.columns, call.In)
	ids, bad, err := d.key.stored(call.Rows, "")
	if err != nil {
		call.Row = bad
		return err
	}
	if d.times, err = d.seen.values(d.times[:0], ids); err != nil {
		return err
	}
	d.inChunk.Reset()
	watermark := d.clock().committed
	for row, t := range tuple.Values[time.Time](call.In[len(call.In)-1]) {
		if known := d.inChunk.Len(); int(d.inChunk.Add(ids[row])) < known {
			continue
		}
		if last, err := d.seenUntil(ids[row], d.times[row]); err != nil {
			return err
		} else if d.times[row] != nil && last >= watermark {
			continue
		}
		d.encoded = strconv.AppendInt(d.encoded[:0], t.UnixMilli(), 10)
		d.seen.put(ids[row], d.seen.stored[row], d.times[row], d.encoded)
		if d.times[row] == nil { // An id that is still stored is still listed, and expire lists it anew.
			d.list(ids[row], t.UnixMilli()+d.node.Keep.Milliseconds())
		}
		call.From = append(call.From, int32(row))
	}
	return nil
}

// seenUntil is the last watermark at which an id with that stored time counts as seen.
func (d *dedupe) seenUntil(id string, stored []byte) (int64, error) {
	if stored == nil {
		return 0, nil
	}
	t, err := strconv.ParseInt(keytable.View(stored), 10, 64)
	if err != nil {
		return 0, ledger.BadValue(d.seen.name, id, err)
	}
	return t + d.node.Keep.Milliseconds(), nil
}

func (d *dedupe) list(id string, last int64) {
	horizon := d.node.Keep + d.node.Clock.Timing.Lateness
	d.index.add(&d.index.expires, roundUp(last+1, horizon.Milliseconds(), 1000), id)
}

func (d *dedupe) finish() error {
	if d.worker.partition < d.node.stage.width-1 {
		return nil
	}
	err := d.index.open()
	if err == nil {
		err = d.index.take(&d.index.expires, d.clock().committed, d.expire)
	}
	if err == nil {
		err = d.index.flush(d.clock())
	}
	return d.node.failed("", err)
}

func (d *dedupe) expire(ids []string, _ int64) (err error) {
	if d.times, err = d.seen.values(d.times[:0], ids); err != nil {
		return err
	}
	var dead []string
	for row, id := range ids {
		switch last, err := d.seenUntil(id, d.times[row]); {
		case err != nil:
			return err
		case d.times[row] == nil:
		case last < d.clock().committed:
			dead = append(dead, id)
		default:
			d.list(id, last) // It has come again since, or ids are now kept for longer.
		}
	}
	for _, id := range dead { // Only now: a purge overwrites the loaded value of an id that is listed twice.
		d.seen.ledger().Purge(id)
	}
	return nil
}
