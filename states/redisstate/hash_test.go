package redisstate_test

import (
	"context"
	"iter"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
)

// hashed keeps every space of a store in a hash of that name.
type hashed struct{ states.Store }

func (h hashed) key(key states.Key) states.Key {
	key.Space, _ = h.Store.(states.HashStore).HashSpace(key.Space, true)
	return key
}

func (h hashed) Get(ctx context.Context, shard int, keys []states.Key) ([][]byte, error) {
	var moved []states.Key
	for _, key := range keys {
		moved = append(moved, h.key(key))
	}
	return h.Store.Get(ctx, shard, moved)
}

func (h hashed) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	guards, puts = append([]states.Guard(nil), guards...), append([]states.Put(nil), puts...)
	for i := range guards {
		guards[i].Key = h.key(guards[i].Key)
	}
	for i := range puts {
		puts[i].Key = h.key(puts[i].Key)
	}
	return h.Store.Write(ctx, shard, guards, puts)
}

func (h hashed) Scan(ctx context.Context, shard int, space string) iter.Seq2[[]string, error] {
	return h.Store.(states.Scanner).Scan(ctx, shard, h.key(states.Key{Space: space}).Space)
}

func TestNoGroupReachesTheUngroupedValueOfItsHash(t *testing.T) {
	const global = "$REDIS-MAP-STATE-GLOBAL"
	client := connect(t, miniredis.RunT(t).Addr())
	store, state := redisstate.Store(client), redisstate.Opaque(client, "counts", states.WithHash("a:{b}"))
	want := map[string]map[string]string{
		state.Space(true):  {global: "1", `\` + global: "2", `\\` + global: "3", "cat": "4"},
		state.Space(false): {global: "5"},
	}
	var puts []states.Put
	for space, values := range want {
		for name, value := range values {
			puts = append(puts, states.Put{Key: states.Key{Space: space, Name: name}, Value: []byte(value)})
		}
	}
	must(t, store.Write(t.Context(), 0, headIs(""), puts))

	got := map[string]map[string]string{}
	for space := range want {
		got[space] = map[string]string{}
		for names, err := range store.(states.Scanner).Scan(t.Context(), 0, space) {
			must(t, err)
			for _, name := range names {
				values, err := store.Get(t.Context(), 0, []states.Key{key("absent"), {Space: space, Name: name}})
				must(t, err)
				got[space][name] = string(values[1])
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := client.HMGet(t.Context(), "a:{b}", global, "cat").Val(); !cmp.Equal(got, []any{"5", "4"}) {
		t.Errorf("the fields that Storm would use hold %q", got)
	}
}

func TestHashesThatAreRefused(t *testing.T) {
	single, cluster := connect(t, "localhost:1"), closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{"localhost:1"}}))
	for want, state := range map[string]states.Map{
		`"" cannot name a hash`:             redisstate.Opaque(single, "counts", states.WithHash("")),
		`"_trident:job" cannot name a hash`: redisstate.Opaque(single, "counts", states.WithHash("_trident:job")),
		"one slot of a cluster":             redisstate.Opaque(cluster, "counts", states.WithHash("counts")),
		"memory has no hashes":              new(states.Memory).Opaque("counts", states.WithHash("counts")),
	} {
		if err := state.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
