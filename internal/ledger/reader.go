package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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

	mu     sync.Mutex
	record *stateRecord
	priors []priors // by shard
}

// NewReader does no I/O.
func NewReader(m states.Map) *Reader {
	info, settings := m.Store().Info(), m.Settings()
	return &Reader{store: m.Store(), info: info, name: settings.Name, kind: settings.Kind, priors: make([]priors, info.Shards)}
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
	r.remember(record)
	return record, err
}

func (r *Reader) remember(record *stateRecord) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record = record
}

// A View is the txid that a read has pinned. Its zero value pins the last commit at its first use.
type View struct {
	// AtLeast is a txid that is known to have committed. A store that has no record of it is an error, not empty.
	AtLeast int64
	pins    []pin
}

type pin struct {
	store states.Store
	mark  markRecord
	data  []byte
}

// Get appends to dst each key's value as of the view's txid, or nil where it has none. The state has the given shape.
func (r *Reader) Get(ctx context.Context, view *View, shape Shape, dst [][]byte, keys []string) ([][]byte, error) {
	first := len(dst)
	dst = append(dst, make([][]byte, len(keys))...)
	record, err := r.describe(ctx)
	if record == nil {
		if err == nil {
			err = r.absent(view)
		}
		return dst, err
	}
	if err := r.Check(record.Shape, shape); err != nil {
		return dst, err
	}
	rows := make([]int, len(keys))
	for i := range rows {
		rows[i] = i
	}
	read := &read{Reader: r, record: record, lane: onlyLane(record.Topology), view: view, keys: keys, values: dst[first:]}
	for len(rows) > 0 && err == nil {
		n := min(len(rows), MaxKeys)
		err, rows = read.get(ctx, byShard(keys, rows[:n], r.info.Shards)), rows[n:]
	}
	if errors.Is(err, errUnmarked) {
		r.remember(nil)
		err = r.absent(view)
	}
	return dst, err
}

// absent is the outcome of reading a state that its store does not know.
func (r *Reader) absent(view *View) error {
	if view.AtLeast > 0 {
		return lost("txid %d has committed, but %s has no record of state %q", view.AtLeast, r.info.Name, r.name)
	}
	return nil
}

var errUnmarked = errors.New("the store has no mark")

// A read is one call of Get.
type read struct {
	*Reader
	record *stateRecord
	lane   lane
	view   *View
	pin    *pin
	keys   []string
	values [][]byte
}

func (r *read) get(ctx context.Context, shards []shardRead) error {
	for i := range r.view.pins {
		if r.view.pins[i].store == r.store {
			r.pin = &r.view.pins[i]
		}
	}
	// One atomic read of shard 0 can pin the txid too, and is never passed by a commit.
	if r.pin == nil && (len(shards) > 1 || shards[0].shard != 0 || !r.info.Atomic) {
		data, err := getOne(ctx, r.store, 0, r.lane.mark())
		if err == nil {
			err = r.pinTo(data)
		}
		if err != nil {
			return err
		}
	}
	return atOnce(ctx, shards, r.getShard)
}

func (r *read) pinTo(data []byte) error {
	mark, err := decode[markRecord](r.lane.mark(), data)
	switch {
	case err != nil:
		return err
	case mark == nil:
		return errUnmarked
	case mark.Job != r.record.Job || len(mark.Stamps) != r.info.Shards:
		r.remember(nil)
		return fmt.Errorf("%w: it belongs to another job than before", ErrMoved)
	case len(r.view.pins) > 0 && r.view.pins[0].mark.TxID != mark.TxID:
		return ErrMoved
	}
	r.view.pins = append(r.view.pins, pin{r.store, *mark, data})
	r.pin = &r.view.pins[len(r.view.pins)-1]
	return nil
}

func (r *read) getShard(ctx context.Context, s shardRead) error {
	keys := append(s.keys(r.name, r.keys), r.lane.head())
	if r.pin == nil {
		keys = append(keys, r.lane.mark())
	}
	data, err := r.store.Get(ctx, s.shard, keys)
	if err == nil && r.pin == nil {
		err = r.pinTo(data[len(s.rows)+1])
	}
	if err != nil {
		return err
	}
	h, err := parseHead(r.lane, data[len(s.rows)])
	if err != nil {
		return err
	}
	pinned := r.pin.mark.TxID
	if h.against(r.pin.mark.Stamps[s.shard]) == astray {
		return r.unlessMoved(ctx, lost("%s %s", shardName(r.info, s.shard), h.howAstray(pinned)))
	}
	for i, row := range s.rows {
		entry, err := r.kind.ParseEntry(data[i])
		switch {
		case err != nil:
			return BadValue(r.name, r.keys[row], err)
		case entry.TxID <= pinned:
			r.values[row] = entry.Value
		case entry.TxID > pinned+1:
			return r.unlessMoved(ctx, BadValue(r.name, r.keys[row], fmt.Errorf("it has txid %d, but the job is at %d", entry.TxID, pinned)))
		case r.kind == states.Opaque:
			r.values[row] = entry.Previous
		default:
			if r.values[row], err = r.prior(ctx, s.shard, h.Undo, r.keys[row]); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlessMoved returns the error only if no commit since the pin can explain it.
func (r *read) unlessMoved(ctx context.Context, otherwise error) error {
	data, err := getOne(ctx, r.store, 0, r.lane.mark())
	if err != nil {
		return err
	}
	if !bytes.Equal(data, r.pin.data) {
		return ErrMoved
	}
	return otherwise
}
