package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/states"
)

// ErrChanged says that what a change was planned on no longer holds, and that it was not made.
var ErrChanged = errors.New("the job has changed it meanwhile")

// An Edit sets or deletes one key by hand. It is one write, which requires the shard's head and changes it as a batch
// does. The owner's next use of the shard therefore fails, and it empties its cache and takes its log over again.
//
// An edit takes no txid. The next one may have been announced, or have reached a committer, whose database would then
// count that batch again under the txid after. It leaves the stamp and the undo list too, and gives the key a txid that
// has committed: an undo then passes over the key, and a replay builds on it.
type Edit struct {
	Key string
	// Before is the committed value and After the new one. Nil is none.
	Before, After []byte
	// Damaged says that the job cannot have written the key, and that Before is all that it holds.
	Damaged bool
	// Open says that a batch has written the key, and is not known to have committed.
	Open bool

	*Stored
	record     *stateRecord
	recordData []byte
	lane       lane
	txid       int64 // one that has committed
	stored     []byte
}

// PlanEdit checks that a key may take a value, or with nil be deleted. It writes nothing.
func (s *Stored) PlanEdit(ctx context.Context, key string, value []byte) (e *Edit, err error) {
	e = &Edit{Key: key, After: value, Stored: s}
	if e.record, e.recordData, err = readState(ctx, s.state.Store(), s.Name); err != nil {
		return nil, err
	}
	if e.record == nil {
		return nil, fmt.Errorf("state %q: %w", s.Name, ErrNotFound)
	}
	e.lane = e.record.Route.lane(e.record.Topology, e.record.Route.Lane(key, e.record.Route.Lanes))
	if e.txid, err = e.committed(ctx); err != nil {
		return nil, err
	}
	if e.stored, err = getOne(ctx, s.state.Store(), e.shard(), e.key()); err != nil {
		return nil, err
	}
	values, err := s.Get(ctx, []string{key})
	switch {
	case errors.Is(err, ErrIncompatible) && e.stored != nil && e.record.check(s.Name, s.Shape) == nil:
		e.Before, e.Damaged = e.stored, true
	case err != nil:
		return nil, err
	default:
		entry, _ := s.state.Settings().Kind.ParseEntry(e.stored)
		e.Before, e.Open = values[0], entry.TxID > e.txid && !bytes.Equal(entry.Value, values[0])
	}
	return e, e.checkIndex()
}

// checkIndex refuses to make or delete a key that an index lists. The key would never expire, or be listed twice.
func (e *Edit) checkIndex() error {
	switch use := e.Shape.Use; {
	case use == "dedupe":
		return fmt.Errorf("state %q is for dedupe, and its index says when each id expires, so it cannot be edited: send a record again under a new id", e.Name)
	case use != "" && (e.Before == nil || e.After == nil):
		return fmt.Errorf("state %q has windows, which its index closes and expires, so none can be made or deleted by hand: set the value of one that exists", e.Name)
	}
	return nil
}

func (e *Edit) shard() int      { return shardOf(e.Key, e.Shape.Shards) }
func (e *Edit) key() states.Key { return states.Key{Space: e.space(), Name: e.Key} }

// committed gives the lane's txid, and fails unless the lane still has the state.
func (e *Edit) committed(ctx context.Context) (int64, error) {
	mark, err := readMark(ctx, e.state.Store(), e.lane)
	switch {
	case err != nil:
		return 0, err
	case mark == nil || mark.Job != e.record.Job || mark.States[e.Name] == stateEntry{}:
		return 0, fmt.Errorf("state %q is being made or reset: let that finish, and try again", e.Name)
	case mark.Closed:
		return 0, fmt.Errorf("the lane of state %q has closed, since the job is moving or has moved without it: let the job start, and try again", e.Name)
	}
	return mark.TxID, nil
}

// Apply makes the edit. If the key is no longer as planned, it fails with [ErrChanged] unless regardless is set. A
// window must still be there in any case.
func (e *Edit) Apply(ctx context.Context, regardless bool) error {
	put := states.Put{Key: e.key()}
	if e.After != nil {
		put.Value, put.TTL = e.state.Settings().Kind.AppendEntry(nil, states.Entry{TxID: e.txid, Value: e.After, Previous: e.After}), e.record.TTL
	}
	err := e.write(ctx, e.shard(), []states.Put{put}, func(now []byte) bool {
		if regardless && e.Shape.Use != "" {
			entry, _ := e.state.Settings().Kind.ParseEntry(now)
			return entry.Value != nil || now != nil && bytes.Equal(now, e.stored)
		}
		return regardless || bytes.Equal(now, e.stored)
	})
	if err != nil {
		return err
	}
	if e.shard() != 0 {
		// Every commit checks this shard, so an owner that only reads the key from its cache learns of the edit too.
		err = e.write(ctx, 0, nil, func([]byte) bool { return true })
	}
	if err == nil {
		// A lane that follows a move has heads of its own, and may have read the key just before.
		_, err = e.committed(ctx)
	}
	if err != nil {
		return fmt.Errorf("the key was written, but the job may have missed that, so repeat the edit: %w", err)
	}
	return nil
}

// editRaces bounds how often an edit reads a head again because a commit has come in between.
const editRaces = 512

// write changes a shard's head, with the puts, if what the key holds there is still good.
func (e *Edit) write(ctx context.Context, shard int, puts []states.Put, good func(stored []byte) bool) error {
	keys, store := []states.Key{e.lane.head(), e.key()}, e.state.Store()
	if shard == 0 {
		keys = append(keys, stateKey(e.Name))
	}
	for range editRaces {
		data, err := store.Get(ctx, shard, keys)
		if err != nil {
			return err
		}
		h, err := parseHead(e.lane, data[0])
		if err != nil {
			return err
		}
		if h.Job != e.record.Job || !good(data[1]) || shard == 0 && !bytes.Equal(data[2], e.recordData) {
			return fmt.Errorf("key %.200q: %w", e.key(), ErrChanged)
		}
		guards := make([]states.Guard, len(keys))
		for i, key := range keys {
			guards[i] = states.Guard{Key: key, Value: data[i]}
		}
		h.Edits++
		err = store.Write(ctx, shard, guards, append(slices.Clip(puts), states.Put{Key: keys[0], Value: encode(h)}))
		if !errors.Is(err, states.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("a commit came between the read and the write, %d times: run this nearer to %s, or stop the job first", editRaces, store.Info().Name)
}

// editGuards let a commit that writes nothing to the log's own shard notice an edit.
func (l *Ledger) editGuards() []states.Guard {
	if at := slices.IndexFunc(l.stores, l.holdsLog); at >= 0 && l.stores[at].info.Atomic {
		return []states.Guard{l.stores[at].shards[0].guard()}
	}
	return nil
}
