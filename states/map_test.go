package states_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/states"
)

func TestSettings(t *testing.T) {
	store := new(states.Memory)
	for _, test := range []struct {
		options []states.Option
		want    states.Settings
	}{
		{nil, states.Settings{CacheBytes: 128 << 20}},
		{[]states.Option{states.WithCache(1), states.WithCache(0)}, states.Settings{}},
		{[]states.Option{states.WithTTL(time.Hour), states.WithInheritedKeys(states.Inheritance{})}, states.Settings{CacheBytes: 128 << 20, TTL: time.Hour, Inherit: &states.Inheritance{}}},
	} {
		state := states.NewMap(store, states.Transactional, "counts é*", test.options...)
		test.want.Name, test.want.Kind = "counts é*", states.Transactional
		if diff := cmp.Diff(test.want, state.Settings(), cmpopts.IgnoreUnexported(states.Settings{})); diff != "" {
			t.Errorf("settings (-want +got):\n%s", diff)
		}
		if must(t, state.Validate()); state.Store() != store {
			t.Error("the state has another store")
		}
	}
}

type declaring struct {
	states.Store
	info states.StoreInfo
}

func (s declaring) Info() states.StoreInfo { return s.info }

type incomparable struct {
	states.Store
	_ []int
}

func TestValidate(t *testing.T) {
	memory := new(states.Memory)
	named := func(name string, options ...states.Option) states.Map {
		return states.NewMap(memory, states.Opaque, name, options...)
	}
	in := func(store states.Store) states.Map { return states.NewMap(store, states.Opaque, "counts") }
	for _, test := range []struct {
		state states.Map
		want  string
	}{
		{states.Map{}, "no store"},
		{in(incomparable{Store: memory}), "pass a pointer"},
		{in(declaring{info: states.StoreInfo{Shards: 1, Err: errors.New("no address")}}), `state "counts": no address`},
		{in(declaring{}), "StoreInfo.Shards"},
		{named(""), `"" cannot name`},
		{named("a:b"), `"a:b" cannot name`},
		{named("{a"), `"{a" cannot name`},
		{named("a}"), `"a}" cannot name`},
		{named("_trident2"), `"_trident2" cannot name`},
		{states.NewMap(memory, 3, "counts"), "no such kind as 3"},
		{states.NewMap(memory, -1, "counts"), "no such kind as -1"},
		{named("counts", states.WithCache(-1)), "negative"},
		{named("counts", states.WithTTL(-1)), "negative"},
	} {
		wantError(t, test.state.Validate(), test.want)
	}
}
