package ledger

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/gotrident/go-trident/states"
)

// A View is the txids that a read of one job's states has pinned, one for each lane. Its zero value pins a lane's last
// commit at its first use of that lane.
type View struct {
	// AtLeast is a txid that is known to have committed. A store that has no record of it is an error, not empty.
	AtLeast int64

	lanes  []*laneView
	absent []*Reader // states that were read as empty, because no job had made them
}

type laneView struct {
	*View
	lane     lane
	name     string      // for people
	mark     *markRecord // nil until a txid is pinned
	markData []byte
	store    states.Store // that the mark came from
}

// A Pin is the commit of one lane that a view has read.
type Pin struct {
	// Lane is empty for a job that runs alone.
	Lane string
	TxID int64
	// At is when it committed. It is zero before the first batch.
	At time.Time
}

// Pins is empty if the view has read no state that a job has made.
func (v *View) Pins() (pins []Pin) {
	for _, l := range v.lanes {
		if l.mark != nil && !slices.ContainsFunc(pins, func(p Pin) bool { return p.Lane == l.name }) {
			pins = append(pins, Pin{Lane: l.name, TxID: l.mark.TxID, At: timeOf(l.mark.At)})
		}
	}
	return pins
}

func timeOf(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}

// of gives the view of one of the lanes that write a state.
func (v *View) of(record *stateRecord, partition int) *laneView {
	l := record.Route.lane(record.Topology, partition)
	at := slices.IndexFunc(v.lanes, func(known *laneView) bool { return known.lane == l })
	if at < 0 {
		at, v.lanes = len(v.lanes), append(v.lanes, &laneView{View: v, lane: l, name: record.Route.name(partition)})
	}
	return v.lanes[at]
}

// torn reports whether the view has two txids of one lane, which is so if the job has moved between two reads.
func (v *View) torn() bool {
	for i, l := range v.lanes {
		for _, earlier := range v.lanes[:i] {
			if l.mark != nil && earlier.mark != nil && l.name == earlier.name && l.mark.TxID != earlier.mark.TxID {
				return true
			}
		}
	}
	return false
}

func (v *laneView) pin(ctx context.Context, store states.Store, data []byte) error {
	mark, err := decode[markRecord](v.lane.mark(), data)
	if err != nil {
		return err
	}
	if mark == nil {
		return errUnmarked
	}
	v.mark, v.markData, v.store = mark, data, store
	return v.checkAbsent(ctx)
}

// checkAbsent fails if a state was read as empty, but has had a batch by the pinned txid.
func (v *laneView) checkAbsent(ctx context.Context) error {
	if v.mark == nil {
		return nil
	}
	for _, r := range v.absent {
		if entry, known := v.mark.States[r.name]; !known || entry.Since > v.mark.TxID {
			continue
		}
		switch marked, err := r.marked(ctx); {
		case err != nil:
			return err
		case marked:
			return ErrMoved
		default:
			return r.gone(v.mark.TxID)
		}
	}
	return nil
}

// unlessMoved returns the error only if no commit since the pin can explain it.
func (v *laneView) unlessMoved(ctx context.Context, otherwise error) error {
	data, err := getOne(ctx, v.store, 0, v.lane.mark())
	if err != nil {
		return err
	}
	if !bytes.Equal(data, v.markData) {
		return ErrMoved
	}
	return otherwise
}
