package states

import "fmt"

// A HashStore is a [Store] that can keep a state's values together, as the fields of one hash.
type HashStore interface {
	// HashSpace gives the space of the hash with that key, which starts with a brace so that it is no state's name. The
	// hash's ungrouped value and its groups have different spaces, so that one state can have each. It does no I/O.
	HashSpace(key string, grouped bool) (string, error)
}

// WithHash keeps the values as the fields of one Redis hash, as storm-redis can, and not each under a key of its own.
// A hash holds one grouped state and one ungrouped state at most.
func WithHash(key string) Option { return func(s *Settings) { s.hash = &key } }

// Space is the [Key.Space] of a valid state's values: its name, unless it is kept in a hash.
func (m Map) Space(grouped bool) string {
	space, _ := m.space(grouped) // Validate reports the error.
	return space
}

func (m Map) space(grouped bool) (string, error) {
	if m.settings.hash == nil {
		return m.settings.Name, nil
	}
	store, ok := m.store.(HashStore)
	if !ok {
		return "", fmt.Errorf("%s has no hashes: drop WithHash", m.store.Info().Name)
	}
	return store.HashSpace(*m.settings.hash, grouped)
}
