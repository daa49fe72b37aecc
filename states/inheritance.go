package states

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// An Inheritance describes values that another program wrote, such as a Storm topology or a loop of INCRBY. That
// program must have stopped, and the job's spouts must start where it did.
type Inheritance struct {
	// From is where the values are. They are copied, and left as they are. If it is nil, they lie where the state keeps
	// its own, and are taken over in place.
	From Source
	// Kind is how they are stored, which may differ from the state's kind. The default is the bare value, as INCRBY
	// leaves it.
	Kind Kind
	// TxID is the last txid that Storm committed, and 0 for bare values. What the txid after it wrote to an opaque value
	// is taken back. The job's first batch has that next txid.
	TxID int64
	// Key gives the text of the key fields for a name in From, or nil to leave it out. By default a name is the only
	// field, or several joined by colons. An ungrouped state takes only Storm's global key, or the name for which Key
	// gives an empty list that is not nil.
	Key func(name string) []string
}

// A Source holds the values of an [Inheritance].
type Source interface {
	// Values yields pages of values by name. A name that is there throughout comes at least once. It is called several
	// times, and the job waits out an error that wraps [ErrUnavailable].
	Values(ctx context.Context) iter.Seq2[map[string][]byte, error]
}

// WithInheritedKeys makes a new job start the state from the values that another program left. By default a job refuses
// keys that it finds under a new state's name, because they may count the input that it is about to read. Once the job
// has them, the option does nothing, and may stay or go.
func WithInheritedKeys(inheritance Inheritance) Option {
	return func(s *Settings) { s.Inherit = &inheritance }
}

// validate reports why a state of that kind cannot have the inheritance.
func (in *Inheritance) validate(kind Kind) error {
	switch {
	case in == nil:
	case in.Kind < NonTransactional || in.Kind > Opaque:
		return fmt.Errorf("there is no such kind as %d", int(in.Kind))
	case in.Kind == NonTransactional && in.TxID != 0:
		return errors.New("bare values have no txid: set Kind to the kind that wrote them, or leave TxID out")
	case in.Kind != NonTransactional && (in.TxID < 1 || in.TxID > 1<<62):
		return fmt.Errorf("TxID is %d: give the last txid that was committed to the %v values", in.TxID, in.Kind)
	case in.From == nil && in.Key != nil:
		return errors.New("keys cannot be renamed in place: set From, and give the state a place of its own")
	case in.From == nil && in.Kind > kind:
		return fmt.Errorf("%v values cannot become %v in place: set From, and give the state a place of its own", in.Kind, kind)
	}
	return nil
}
