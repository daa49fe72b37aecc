package exec

import (
	"reflect"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A state is what the steps that write or read one need to know of it.
type state struct {
	number int // in the ledger
	name   string
	kind   states.Kind
	global string // the key of an ungrouped value
	value  reflect.Type
	codec  *states.Codec
	config ledger.StateConfig
	reader *ledger.Reader
	window *ops.Window
	index  *state
}

// indexCache is enough for an index's directory, its last pages, and the sessions of some thousand keys.
const indexCache = 8 << 20

func newState(n *plan.Node) (*state, error) {
	codec, err := n.State.Codec(n.Stored())
	if err != nil {
		return nil, err
	}
	shape := ledger.ShapeOf(n.State, n.Fields, codec)
	if n.Op == plan.Dedupe {
		shape.Use = "dedupe"
	} else if n.Window != nil {
		shape.Use = n.Window.Name
	}
	s := stateOf(n.State, shape)
	s.value, s.codec, s.window = n.Stored(), codec, n.Window
	if name := n.IndexName(); name != "" {
		index := states.NewMap(n.State.Store(), states.Opaque, name, states.WithCache(indexCache))
		s.index = stateOf(index, ledger.Shape{
			Kind: states.Opaque.String(), Key: []ledger.KeyField{{Name: "entry", Format: "string"}}, Value: "custom", Shards: shape.Shards, Use: ledger.IndexUse,
		})
	}
	return s, nil
}

func stateOf(m states.Map, shape ledger.Shape) *state {
	return &state{
		name: m.Settings().Name, kind: m.Settings().Kind, global: ledger.GlobalKey(m),
		config: ledger.StateConfig{Map: m, Shape: shape}, reader: ledger.NewReader(m),
	}
}

// write gives a state, unless it is nil, and its index their places in the program's ledger.
func (p *program) write(s *state) {
	for ; s != nil; s = s.index {
		s.number, p.states = len(p.states), append(p.states, s)
	}
}

func (s *state) encode(dst []byte, values *tuple.Column, row int) (_ []byte, err error) {
	defer catch(&err)
	return s.codec.Encode(dst, values, row)
}

func (s *state) decode(data []byte, values *tuple.Column, row int) (err error) {
	defer catch(&err)
	return s.codec.Decode(data, values, row)
}

// A staging is a state as the batch at work sees it.
type staging struct {
	*state
	worker *worker
	stored [][]byte // what the keys of the last load hold
	entry  []byte
}

func (s *staging) ledger() *ledger.State { return s.worker.ledger.State(s.number) }

func (s *staging) load(keys []string) (err error) {
	s.stored, err = s.ledger().Load(s.worker.ctx, s.stored[:0], keys)
	return err
}

// values loads keys, and appends their values to dst, with the batch's own writes.
func (s *staging) values(dst [][]byte, keys []string) ([][]byte, error) {
	if err := s.load(keys); err != nil {
		return dst, err
	}
	for row, stored := range s.stored {
		entry, err := s.kind.ParseEntry(stored)
		if err != nil {
			return dst, ledger.BadValue(s.name, keys[row], err)
		}
		dst = append(dst, entry.Value)
	}
	return dst, nil
}

// put stages a new value for a key, which holds stored and so has the value previous. Nil is a tombstone.
func (s *staging) put(key string, stored, previous, value []byte) {
	s.entry = s.kind.AppendEntry(s.entry[:0], states.Entry{TxID: s.worker.memory.attempt.TxID, Value: value, Previous: previous})
	s.ledger().Stage(key, stored, s.entry)
}

// decodeAll appends a row to dst for each key's value.
func (s *state) decodeAll(dst *tuple.Column, keys []string, values [][]byte) error {
	first := dst.Len()
	dst.AppendZeros(len(values))
	for row, value := range values {
		if err := s.decode(value, dst, first+row); err != nil {
			return ledger.BadValue(s.name, keys[row], err)
		}
	}
	return nil
}

func (s *state) place(key string) string {
	return keyPlace(states.Key{Space: s.name, Name: key}.String())
}
