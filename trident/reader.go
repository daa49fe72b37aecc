package trident

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A Reader gives the committed values of a state, in the job's process or in any other, and also while the job is
// down. It writes nothing, and is safe for concurrent use. A state that no job has made yet is empty. A
// non-transactional state keeps no txid, so there a reader may see part of a batch.
//
// V is the type of the combiner's result. K is the type of the key's only field, or a struct with a member for each of
// its fields, or struct{} for an ungrouped state. A pointer stands for a field that may be null. The key of a state
// with windows has one more member, WindowStart int64.
type Reader[K, V any] struct {
	state  states.Map
	reader *ledger.Reader
	key    tuple.Binding[K]
	codec  *states.Codec
}

// An Entry is a key of a state, and its value.
type Entry[K, V any] struct {
	Key   K
	Value V
}

// NewReader makes a reader of a state, which is described as it is in the topology. It does no I/O.
func NewReader[K, V any](state states.Map) (*Reader[K, V], error) {
	if err := state.Validate(); err != nil {
		return nil, err
	}
	name, value := state.Settings().Name, reflect.TypeFor[V]()
	if value.Kind() == reflect.Pointer {
		return nil, fmt.Errorf("the values of state %q are no pointers: read them as %v", name, value.Elem())
	}
	codec, err := state.Codec(value)
	if err != nil {
		return nil, err
	}
	key, err := bindKey[K]()
	if err != nil {
		return nil, fmt.Errorf("%v cannot be the key of state %q: %w", reflect.TypeFor[K](), name, err)
	}
	return &Reader[K, V]{state: state, reader: ledger.NewReader(state), key: key, codec: codec}, nil
}

// Get returns a key's value, and whether it has one.
func (r *Reader[K, V]) Get(ctx context.Context, key K) (value V, found bool, err error) {
	entries, err := r.GetAll(ctx, key)
	if len(entries) == 0 {
		return value, false, err
	}
	return entries[0].Value, true, nil
}

// GetAll returns those of the keys that have a value, in their order, all as of one txid.
func (r *Reader[K, V]) GetAll(ctx context.Context, keys ...K) ([]Entry[K, V], error) {
	layout, err := r.layout(ctx)
	if layout == nil {
		return nil, err
	}
	r.key.Store(layout.members, keys)
	names := make([]string, len(keys))
	for row := range keys {
		name, err := tuple.AppendKey(nil, layout.fields, row)
		if err != nil {
			return nil, err
		}
		if names[row] = string(name); len(layout.fields) == 0 {
			names[row] = ledger.GlobalKey(r.state)
		}
	}
	return r.read(ctx, layout, keys, names)
}

// Scan yields every entry, in no order. Each value has been committed, but they are not all as of one txid, and a key
// may come twice if the store grows meanwhile. An error is the last thing that it yields.
func (r *Reader[K, V]) Scan(ctx context.Context) iter.Seq2[Entry[K, V], error] {
	return func(yield func(Entry[K, V], error) bool) {
		err := r.scan(ctx, func(page []Entry[K, V]) bool {
			return !slices.ContainsFunc(page, func(e Entry[K, V]) bool { return !yield(e, nil) })
		})
		if err != nil {
			yield(Entry[K, V]{}, err)
		}
	}
}

func (r *Reader[K, V]) scan(ctx context.Context, more func([]Entry[K, V]) bool) error {
	if err := ledger.CanList(r.state.Store()); err != nil {
		return fmt.Errorf("state %q cannot be scanned: %w", r.state.Settings().Name, err)
	}
	layout, err := r.layout(ctx)
	if layout == nil {
		return err
	}
	for listed, err := range ledger.List(ctx, r.state.Store(), r.state.Space(len(layout.fields) > 0)) {
		if err != nil {
			return err
		}
		keys, err := r.parse(layout, listed.Names)
		if err != nil {
			return err
		}
		page, err := r.read(ctx, layout, keys, listed.Names)
		if err != nil || !more(page) {
			return err
		}
	}
	return nil
}

func (r *Reader[K, V]) read(ctx context.Context, layout *keyLayout, keys []K, names []string) ([]Entry[K, V], error) {
	var found [][]byte
	err := ledger.Restarting(ctx, func(int) (err error) {
		found, err = r.reader.Get(ctx, new(ledger.View), layout.shape, nil, names)
		return err
	})
	if err != nil {
		return nil, err
	}
	values := tuple.NewColumn(reflect.TypeFor[V]())
	values.AppendZeros(len(found))
	var entries []Entry[K, V]
	for row, data := range found {
		if data == nil {
			continue
		}
		if err := r.codec.Decode(data, values, row); err != nil {
			return nil, ledger.BadValue(r.state.Settings().Name, names[row], err)
		}
		entries = append(entries, Entry[K, V]{keys[row], tuple.Values[V](values)[row]})
	}
	return entries, nil
}
