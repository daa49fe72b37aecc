package exec

import (
	"reflect"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/plan"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A state is what the steps that write or read one need to know of it.
type state struct {
	index  int
	name   string
	kind   states.Kind
	global string // the key of an ungrouped value
	value  reflect.Type
	codec  *states.Codec
	config ledger.StateConfig
	reader *ledger.Reader
}

func newState(index int, n *plan.Node) (*state, error) {
	value, settings := n.Combiner.Init.Out[0].Type, n.State.Settings()
	codec, err := n.State.Codec(value)
	if err != nil {
		return nil, err
	}
	return &state{
		index: index, name: settings.Name, kind: settings.Kind, global: ledger.GlobalKey(n.State), value: value, codec: codec,
		config: ledger.StateConfig{Map: n.State, Shape: ledger.ShapeOf(n.State, n.Fields, codec)}, reader: ledger.NewReader(n.State),
	}, nil
}

func (s *state) encode(dst []byte, values *tuple.Column, row int) (_ []byte, err error) {
	defer catch(&err)
	return s.codec.Encode(dst, values, row)
}

func (s *state) decode(data []byte, values *tuple.Column, row int) (err error) {
	defer catch(&err)
	return s.codec.Decode(data, values, row)
}
