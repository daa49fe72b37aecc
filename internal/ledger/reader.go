package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gotrident/go-trident/states"
)

// ErrMoved says that commits have passed a read's txid, which must start again.
var ErrMoved = errors.New("the state moved on while it was read")

// A Reader gives one state's committed values. It writes nothing, and is safe for concurrent use.
type Reader struct {
	store states.Store
	info  states.StoreInfo
	name  string
	kind  states.Kind
	heir  bool

	mu     sync.Mutex
	record *stateRecord
	priors map[shardOfLane]*priors
}

// NewReader does no I/O.
func NewReader(m states.Map) *Reader {
	info, settings := m.Store().Info(), m.Settings()
	return &Reader{store: m.Store(), info: info, name: settings.Name, kind: settings.Kind, heir: settings.Inherit != nil, priors: map[shardOfLane]*priors{}}
}

// Shape is how the state is stored. It is nil if no job has made the state.
func (r *Reader) Shape(ctx context.Context) (*Shape, error) {
	record, err := r.describe(ctx)
	if record == nil {
		return nil, err
	}
	return &record.Shape, nil
}

// Check refuses to read a state of the stored shape as one of another.
func (r *Reader) Check(stored, wanted Shape) error {
	wanted.Use = cmp.Or(wanted.Use, stored.Use) // A reader of keys need not know it.
	stored.Members = nil                        // Nor need it read every member.
	err := stored.check(r.name, wanted)
	if err != nil {
		r.remember(nil) // The state may be made again.
	}
	return err
}

func (r *Reader) describe(ctx context.Context) (*stateRecord, error) {
	r.mu.Lock()
	record := r.record
	r.mu.Unlock()
	if record != nil {
		return record, nil
	}
	data, err := getOne(ctx, r.store, 0, stateKey(r.name))
	if err == nil {
		record, err = decodeVersioned[stateRecord](stateKey(r.name), data)
	}
	if err == nil && record == nil && r.heir {
		err = notInherited(r.name)
	}
	r.remember(record)
	return record, err
}

func (r *Reader) remember(record *stateRecord) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record = record
	clear(r.priors)
}

// Get appends to dst each key's value as of the view's txid, or nil where it has none. The state has the given shape.
func (r *Reader) Get(ctx context.Context, view *View, shape Shape, dst [][]byte, keys []string) ([][]byte, error) {
	first := len(dst)
	dst = append(dst, make([][]byte, len(keys))...)
	record, err := r.describe(ctx)
	if record == nil {
		if err == nil {
			err = r.absent(ctx, view)
		}
		return dst, err
	}
	if err := r.Check(record.Shape, shape); err != nil {
		return dst, err
	}
	reads := r.byLane(record, view, keys, dst[first:])
	err = atOnce(ctx, reads, func(ctx context.Context, read *read) error { return read.all(ctx) })
	unmarked := errors.Is(err, errUnmarked)
	if unmarked || slices.ContainsFunc(reads, func(read *read) bool { return read.view.mark != nil && read.view.mark.Closed }) {
		// A closed lane's values stand until a later lane has claimed the state, which it does before it writes any.
		r.remember(nil)
		if now, err := r.describe(ctx); err != nil {
			return dst, err
		} else if now != nil && now.Route.Generation != record.Route.Generation {
			return dst, ErrMoved
		}
	}
	switch {
	case unmarked && record.Route.Lanes > 0:
		err = lost("%s has no mark of a lane of state %q: it evicts keys, or was rolled back", r.info.Name, r.name)
	case unmarked:
		r.remember(nil)
		err = r.unlessInheriting(ctx, view, record)
	case err == nil && view.torn():
		err = ErrMoved
	}
	return dst, err
}

// byLane gives a read for each lane that writes some of the keys.
func (r *Reader) byLane(record *stateRecord, view *View, keys []string, values [][]byte) []*read {
	reads := make([]*read, max(1, record.Route.Lanes))
	for row, key := range keys {
		at := record.Route.Lane(key, len(reads))
		if reads[at] == nil {
			pinned := view.of(record, at)
			reads[at] = &read{Reader: r, record: record, lane: pinned.lane, view: pinned, keys: keys, values: values, rows: make([]int, 0, len(keys)/len(reads))}
		}
		reads[at].rows = append(reads[at].rows, row)
	}
	return slices.DeleteFunc(reads, func(read *read) bool { return read == nil })
}

// absent is the outcome of reading a state that its store does not know.
func (r *Reader) absent(ctx context.Context, view *View) error {
	if view.AtLeast > 0 {
		return r.gone(view.AtLeast)
	}
	view.absent = append(view.absent, r)
	for _, l := range view.lanes {
		if err := l.checkAbsent(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) gone(txid int64) error {
	return lost("txid %d has committed, but %s has no record of state %q", txid, r.info.Name, r.name)
}

// marked reports whether the state's store knows it.
func (r *Reader) marked(ctx context.Context) (bool, error) {
	record, err := r.describe(ctx)
	if record == nil {
		return false, err
	}
	key := record.Route.lane(record.Topology, 0).mark()
	data, err := getOne(ctx, r.store, 0, key)
	if err != nil {
		return false, err
	}
	mark, err := decode[markRecord](key, data)
	return mark != nil && mark.States[r.name] != stateEntry{}, err
}

var errUnmarked = errors.New("the state is in no mark")

// A read is one lane's rows of a call of Get.
type read struct {
	*Reader
	record *stateRecord
	lane   lane
	view   *laneView
	keys   []string
	values [][]byte
	rows   []int
}

func (r *read) all(ctx context.Context) error {
	for rows := range slices.Chunk(r.rows, MaxKeys) {
		if err := r.get(ctx, byShard(r.keys, rows, r.info.Shards)); err != nil {
			return err
		}
	}
	return nil
}

func (r *read) get(ctx context.Context, shards []shardRead) error {
	// One atomic read of shard 0 can pin the txid too, and is never passed by a commit.
	if r.view.mark == nil && (len(shards) > 1 || shards[0].shard != 0 || !r.info.Atomic) {
		data, err := getOne(ctx, r.store, 0, r.lane.mark())
		if err == nil {
			err = r.view.pin(ctx, r.store, data)
		}
		if err != nil {
			return err
		}
	}
	return atOnce(ctx, shards, r.getShard)
}

// stamp is the one that a shard had at the pinned txid.
func (r *read) stamp(shard int) (stamp, error) {
	mark := r.view.mark
	entry, known := mark.States[r.name]
	switch stamps := mark.Stores[entry.Store]; {
	case mark.Job != r.record.Job || known && len(stamps) != r.info.Shards:
		r.remember(nil)
		return "", fmt.Errorf("%w: it belongs to another job than before", ErrMoved)
	case !known:
		return "", errUnmarked
	default:
		return stamps[shard], nil
	}
}

func (r *read) getShard(ctx context.Context, s shardRead) error {
	keys, pinning := append(s.keys(r.space(), r.keys), r.lane.head()), r.view.mark == nil
	if pinning {
		keys = append(keys, r.lane.mark())
	}
	data, err := r.store.Get(ctx, s.shard, keys)
	if err == nil && pinning {
		err = r.view.pin(ctx, r.store, data[len(s.rows)+1])
	}
	if err != nil {
		return err
	}
	h, err := parseHead(r.lane, data[len(s.rows)])
	if err != nil {
		return err
	}
	committed, err := r.stamp(s.shard)
	if err != nil {
		return err
	}
	pinned, verdict := r.view.mark.TxID, h.against(committed)
	if verdict == astray {
		return r.view.unlessMoved(ctx, lost("%s %s", shardName(r.info, s.shard), h.howAstray(pinned)))
	}
	for i, row := range s.rows {
		entry, err := r.kind.ParseEntry(data[i])
		// That txid is the one after the pinned one, unless batches have missed the shard, or it has lost an undo.
		inUndoList := verdict == dirty && entry.TxID == h.Undo.TxID
		switch {
		case err != nil:
			return BadValue(r.name, r.keys[row], err)
		case inUndoList && r.kind == states.Transactional:
			if r.values[row], err = r.prior(ctx, s.shard, h.Undo, r.keys[row]); err != nil {
				return err
			}
		case inUndoList || entry.TxID == pinned+1 && r.kind == states.Opaque:
			r.values[row] = entry.Previous
		case entry.TxID <= pinned:
			r.values[row] = entry.Value
		case entry.TxID == pinned+1 && !r.info.Atomic:
			return fmt.Errorf("%w, or key %.200q was written by something else", ErrMoved, r.name+":"+r.keys[row])
		default:
			return r.view.unlessMoved(ctx, BadValue(r.name, r.keys[row], fmt.Errorf("it has txid %d, but the job is at %d", entry.TxID, pinned)))
		}
	}
	return nil
}
