package states

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// A Map describes a state: one value for each group key. It holds no data and no connection of its own, so a job and
// a reader in another program each make theirs in the same way.
type Map struct {
	store    Store
	settings Settings
}

// Settings are a [Map]'s name and kind, and what its options have set.
type Settings struct {
	Name       string
	Kind       Kind
	CacheBytes int
	TTL        time.Duration
	Inherit    *Inheritance

	hash  *string
	codec *Codec
}

// An Option changes a setting of a [Map].
type Option func(*Settings)

// WithCache bounds the job's cache of the values that it last wrote, which spares it reading them back. The default
// is 128 MiB, about 1.3 million counts. Zero reads every key from the store.
func WithCache(bytes int) Option { return func(s *Settings) { s.CacheBytes = bytes } }

// WithTTL makes a key expire that long after its last write, by the store's clock. By default keys never expire.
// Expiry lies outside the guarantee: an outage longer than the TTL loses the values.
func WithTTL(ttl time.Duration) Option { return func(s *Settings) { s.TTL = ttl } }

// NewMap describes the state of that kind and name in a store.
func NewMap(store Store, kind Kind, name string, options ...Option) Map {
	m := Map{store, Settings{Name: name, Kind: kind, CacheBytes: 128 << 20}}
	for _, option := range options {
		if option != nil {
			option(&m.settings)
		}
	}
	return m
}

// Store is where the state is kept.
func (m Map) Store() Store { return m.store }

// Settings gives the state's settings.
func (m Map) Settings() Settings { return m.settings }

// Validate reports a mistake in the description.
func (m Map) Validate() error {
	switch s := m.settings; {
	case m.store == nil:
		return errors.New("the state has no store")
	case !reflect.ValueOf(m.store).Comparable():
		return fmt.Errorf("the store of state %q cannot be compared with ==: pass a pointer to it", s.Name)
	case m.store.Info().Err != nil:
		return fmt.Errorf("state %q: %w", s.Name, m.store.Info().Err)
	case m.store.Info().Shards < 1:
		return fmt.Errorf("the store of state %q declares no shard: set StoreInfo.Shards", s.Name)
	case s.Name == "" || strings.ContainsAny(s.Name, ":{}") || strings.HasPrefix(s.Name, "_trident"):
		return fmt.Errorf("%q cannot name a state: use a name with no colon or brace that does not start with _trident", s.Name)
	case s.Kind < NonTransactional || s.Kind > Opaque:
		return fmt.Errorf("state %q has no such kind as %d", s.Name, int(s.Kind))
	case s.CacheBytes < 0 || s.TTL < 0:
		return fmt.Errorf("state %q has a negative cache size or TTL", s.Name)
	}
	if _, err := m.space(true); err != nil {
		return fmt.Errorf("state %q: %w", m.settings.Name, err)
	}
	if err := m.settings.Inherit.validate(m.settings.Kind); err != nil {
		return fmt.Errorf("the inheritance of state %q: %w", m.settings.Name, err)
	}
	return nil
}
