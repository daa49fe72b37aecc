package memcachedstate_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/memcachedstate"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func key(name string) states.Key { return states.Key{Space: "counts", Name: name} }

func wantError(t *testing.T, err error, unavailable bool, parts ...string) {
	t.Helper()
	if err == nil || errors.Is(err, states.ErrConflict) || errors.Is(err, states.ErrUnavailable) != unavailable {
		t.Fatalf("got %v, want an error with unavailable = %v", err, unavailable)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not say %q", err, part)
		}
	}
}

func TestConstructors(t *testing.T) {
	client := memcachedstate.NewClient(memcachedstate.Config{Addrs: []string{"a.invalid:1", "b.invalid:1"}})
	for kind, state := range map[states.Kind]states.Map{
		states.Opaque:           memcachedstate.Opaque(client, "counts", states.WithCache(7)),
		states.Transactional:    memcachedstate.Transactional(client, "counts", states.WithCache(7)),
		states.NonTransactional: memcachedstate.NonTransactional(client, "counts", states.WithCache(7)),
	} {
		if s := state.Settings(); s.Kind != kind || s.CacheBytes != 7 || state.Validate() != nil || state.Store() != memcachedstate.Store(client) {
			t.Errorf("the %v state has settings %+v and store %v, and validates as %v", kind, s, state.Store(), state.Validate())
		}
	}
	if diff := cmp.Diff(states.StoreInfo{Name: "memcached", Shards: 2, Durable: true}, memcachedstate.Store(client).Info()); diff != "" {
		t.Error(diff)
	}
	if _, ok := memcachedstate.Store(client).(states.Scanner); ok {
		t.Error("the store claims that it can scan")
	}
}

func TestBadConfig(t *testing.T) {
	listing := func(addrs ...string) *memcachedstate.Client {
		return memcachedstate.NewClient(memcachedstate.Config{Addrs: addrs})
	}
	var many []string
	for port := range 4096 {
		many = append(many, "a.invalid:"+strconv.Itoa(port))
	}
	for want, client := range map[string]*memcachedstate.Client{
		"is nil":           nil,
		"or empty":         {},
		"has 0 servers":    listing(),
		"has 4096 servers": listing(many...),
		"write HOST:PORT":  listing("a.invalid"),
		"listed twice":     listing("a.invalid:1", "a.invalid:1"),
		"negative Timeout": memcachedstate.NewClient(memcachedstate.Config{Addrs: many[:1], Timeout: -1}),
	} {
		wantError(t, memcachedstate.Opaque(client, "counts").Validate(), false, want)
		_, err := memcachedstate.Store(client).Get(t.Context(), 0, []states.Key{key("a")})
		wantError(t, err, false, want)
	}
}
