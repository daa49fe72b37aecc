package ledger

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/states"
)

// A Stored is a state as its record describes it, for a tool that does not have its Go types. Values are their JSON.
type Stored struct {
	Name, Topology string
	Shape          Shape

	state  states.Map
	reader *Reader
}

// State finds a state in the first store that has its record.
func (s Site) State(ctx context.Context, name string) (*Stored, error) {
	for _, store := range s.Stores {
		record, _, err := readState(ctx, store, name)
		if err != nil {
			return nil, err
		}
		if record == nil {
			continue
		}
		kinds := []states.Kind{states.NonTransactional, states.Transactional, states.Opaque}
		at := slices.IndexFunc(kinds, func(k states.Kind) bool { return k.String() == record.Kind })
		switch {
		case at < 0 || record.Shards != store.Info().Shards:
			return nil, incompatible("state %q is stored as %v, which %s cannot hold", name, record.Shape, store.Info().Name)
		case record.Use == IndexUse:
			return nil, fmt.Errorf("state %q is the job's own index: name the state that it serves, %q", name, strings.TrimSuffix(name, ".index"))
		}
		m := states.NewMap(store, kinds[at], name)
		return &Stored{Name: name, Topology: record.Topology, Shape: record.Shape, state: m, reader: NewReader(m)}, nil
	}
	return nil, fmt.Errorf("state %q: %w", name, ErrNotFound)
}

// GlobalKey is the only key of a state that has no key fields.
func (s *Stored) GlobalKey() string { return GlobalKey(s.state) }

func (s *Stored) space() string { return cmp.Or(s.Shape.Space, s.Name) }

// Get gives each key's committed value, or nil where it has none.
func (s *Stored) Get(ctx context.Context, keys []string) (values [][]byte, err error) {
	err = Restarting(ctx, func(int) (err error) {
		values, err = s.reader.Get(ctx, new(View), s.Shape, nil, keys)
		return err
	})
	return values, err
}

// Keys yields pages of those that may have a value.
func (s *Stored) Keys(ctx context.Context) iter.Seq2[Listed, error] {
	return List(ctx, s.state.Store(), s.space())
}
