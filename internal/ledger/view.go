package ledger

import (
	"bytes"
	"context"
	"time"

	"github.com/gotrident/go-trident/states"
)

// A View is the txid that a read of one job's states has pinned. Its zero value pins the last commit at its first use.
type View struct {
	// AtLeast is a txid that is known to have committed. A store that has no record of it is an error, not empty.
	AtLeast int64

	mark     *markRecord // nil until a txid is pinned
	markData []byte
	store    states.Store // that the mark came from
	lane     lane
	absent   []*Reader // states that were read as empty, because no job had made them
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
func (v *View) Pins() []Pin {
	if v.mark == nil {
		return nil
	}
	pin := Pin{TxID: v.mark.TxID}
	if v.mark.At != 0 {
		pin.At = time.UnixMilli(v.mark.At)
	}
	return []Pin{pin}
}

func (v *View) pin(ctx context.Context, store states.Store, l lane, data []byte) error {
	mark, err := decode[markRecord](l.mark(), data)
	if err != nil {
		return err
	}
	if mark == nil {
		return errUnmarked
	}
	v.mark, v.markData, v.store, v.lane = mark, data, store, l
	return v.checkAbsent(ctx)
}

// checkAbsent fails if a state was read as empty, but has had a batch by the pinned txid.
func (v *View) checkAbsent(ctx context.Context) error {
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
func (v *View) unlessMoved(ctx context.Context, otherwise error) error {
	data, err := getOne(ctx, v.store, 0, v.lane.mark())
	if err != nil {
		return err
	}
	if !bytes.Equal(data, v.markData) {
		return ErrMoved
	}
	return otherwise
}
