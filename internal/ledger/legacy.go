package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/gotrident/go-trident/states"
)

// An heir is what a take-over knows of a state's inheritance.
type heir struct {
	way string // inPlace, byCopy, or empty if it has none
	// pending says that the log does not have the state yet, and begun that some values may have been written.
	pending, begun bool
	// seen has, in order, a hash of each key and committed value as this process first found them, which was before
	// it asked the spouts where they begin.
	seen []uint64
}

// A legacy is one key that another program wrote.
type legacy struct {
	name, origin string // in the state, and as it was found
	value        []byte // the committed one, or nil
	// The state's key is to change from before to after. Nil is absent.
	before, after []byte
}

func (l legacy) hash() uint64 {
	return xxhash.Sum64String(l.name)*0x9e3779b97f4a7c15 + xxhash.Sum64(l.value)
}

// checkLegacy reads all that the state inherits, and fails if any of it does not fit, or has changed since the first
// call. A key may go, since it may have had a TTL.
func (s *State) checkLegacy(ctx context.Context) error {
	var seen []uint64
	var names [][2]uint64 // the hashes of a key's name in the state and of its old name
	for page, err := range s.legacies(ctx) {
		if err != nil {
			return err
		}
		for _, old := range page {
			if s.heir.seen != nil {
				err = s.checkUnchanged(old)
			} else if old.value != nil {
				seen, names = append(seen, old.hash()), append(names, [2]uint64{xxhash.Sum64String(old.name), xxhash.Sum64String(old.origin)})
			}
			if err != nil {
				return err
			}
		}
	}
	if s.heir.seen != nil {
		return nil
	}
	if len(seen) == 0 {
		return incompatible("state %q finds no value to inherit: check the server, its database and the keys' names, or drop states.WithInheritedKeys", s.Name)
	}
	slices.Sort(seen)
	slices.SortFunc(names, func(a, b [2]uint64) int { return slices.Compare(a[:], b[:]) })
	seen, names = slices.Compact(seen), slices.Compact(names) // A scan may give a key twice.
	if n := len(names); n != len(seen) || n != len(slices.CompactFunc(names, func(a, b [2]uint64) bool { return a[0] == b[0] })) {
		return incompatible("state %q would inherit two values for one key: stop the program that writes them, and see that Inheritance.Key "+
			"gives each name fields of its own", s.Name)
	}
	s.heir.seen = seen
	return nil
}

func (s *State) checkUnchanged(old legacy) error {
	if _, found := slices.BinarySearch(s.heir.seen, old.hash()); !found && old.value != nil {
		return incompatible("the value of %.200q changed while state %q was inheriting it: stop the program that writes it, "+
			"and start the job again from where that stopped", old.name, s.Name)
	}
	return nil
}

// legacies yields what the state inherits, in pages.
func (s *State) legacies(ctx context.Context) iter.Seq2[[]legacy, error] {
	pages := s.pages(ctx)
	if from := s.Inherit.From; from != nil {
		pages = func(yield func(page, error) bool) {
			from.Values(ctx)(func(values map[string][]byte, err error) bool { return yield(page{values: values}, err) })
		}
	}
	return func(yield func([]legacy, error) bool) {
		for p, err := range pages {
			var found []legacy
			if err == nil {
				found, err = s.convertPage(p)
			}
			if !yield(found, err) || err != nil {
				return
			}
		}
	}
}

func (s *State) convertPage(p page) (found []legacy, err error) {
	for name, stored := range p.values {
		var ours bool
		old := legacy{origin: name}
		if old.name, ours, err = s.rename(name, p.shard); ours {
			old.value, old.after, err = s.convert(stored)
		}
		if err != nil {
			return nil, incompatible("state %q cannot inherit %.200q: %w", s.Name, name, err)
		}
		if s.heir.way == inPlace {
			old.before = stored
		}
		if ours {
			found = append(found, old)
		}
	}
	return found, nil
}

// convert gives an old key's committed value, and what the state stores for it. It gives the same for that in turn, if
// the state inherits in place.
func (s *State) convert(stored []byte) (value, entry []byte, err error) {
	in := s.Inherit
	old, err := in.Kind.ParseEntry(stored)
	if in.Kind == states.Transactional && (s.heir.way == byCopy || !s.heir.begun) {
		// A reader ignores further elements, but this one would drop what takes an open batch back.
		if _, notOpaque := states.Opaque.ParseEntry(stored); notOpaque == nil {
			err = fmt.Errorf("it holds %.60q, as an opaque state does", stored)
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: set Inheritance.Kind to the kind that wrote it, or leave it out with Inheritance.Key", err)
	}
	if s.heir.way == inPlace && in.Kind == states.NonTransactional && s.Kind != in.Kind {
		// Txid 0, which no batch has, marks a bare value that has been converted.
		if done, err := s.Kind.ParseEntry(stored); err == nil && done.TxID == 0 {
			if !s.heir.begun {
				return nil, nil, fmt.Errorf("it holds %.60q, which looks as if it had been inherited before: set Inheritance.From, and give the state a new name", stored)
			}
			old = done
		}
	}
	switch {
	case old.TxID > in.TxID+1:
		return nil, nil, fmt.Errorf("it has txid %d, so the last one to commit was that or the one before, and not %d: "+
			"stop the program that writes it, and give its last txid and the offsets after that", old.TxID, in.TxID)
	case old.TxID > in.TxID && in.Kind == states.Transactional:
		return nil, nil, fmt.Errorf("it holds txid %d, which did not commit, and a transactional value cannot be taken back: "+
			"run Storm until that batch commits, deactivate it, and give its last txid and the offsets after that", old.TxID)
	case old.TxID > in.TxID:
		old = states.Entry{TxID: in.TxID, Value: old.Previous, Previous: old.Previous}
	case in.Kind != states.Opaque:
		old.Previous = old.Value
	}
	if old.Value == nil {
		return nil, nil, nil
	}
	if !hasFormat(old.Value, s.shape.Value) {
		return nil, nil, fmt.Errorf("its %v value %.60q is no %s: check Inheritance.Kind and the combiner's type, or leave it out with Inheritance.Key",
			in.Kind, old.Value, s.shape.Value)
	}
	return old.Value, s.Kind.AppendEntry(nil, old), nil
}

// hasFormat reports whether a value is JSON of a codec's format.
func hasFormat(value []byte, format string) bool {
	if !json.Valid(value) {
		return false
	}
	first := map[string]string{"integer": "-0123456789", "number": "-0123456789", "boolean": "tf", "string": `"`, "array": "[", "object": "{"}[format]
	return first == "" || strings.IndexByte(first, value[0]) >= 0 && (format != "integer" || !strings.ContainsAny(string(value), ".eE"))
}

var errRenameInPlace = errors.New("the state would keep it under another name or in another shard: set Inheritance.From, and give the state a place of its own")

// rename gives the state's name for an old key, if the key is for this state.
func (s *State) rename(old string, shard int) (name string, ours bool, err error) {
	fields, err := s.fieldsOf(old)
	if fields == nil || err != nil {
		return "", false, err
	}
	if name, err = s.keyOf(fields); err != nil {
		return "", false, err
	}
	if s.heir.way == inPlace && (name != old || shardOf(name, len(s.store.shards)) != shard) {
		return "", false, errRenameInPlace
	}
	return name, true, nil
}
