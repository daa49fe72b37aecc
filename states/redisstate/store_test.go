package redisstate_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/states/statetest"
)

func closing[C redis.UniversalClient](t testing.TB, client C) C {
	t.Cleanup(func() { client.Close() })
	return client
}

func connect(t testing.TB, addr string) *redis.Client {
	return closing(t, redis.NewClient(&redis.Options{Addr: addr, DialerRetries: 1}))
}

func TestConformsOnMiniredis(t *testing.T) {
	statetest.Run(t, func(t *testing.T) states.Store {
		server := miniredis.RunT(t)
		// miniredis expires keys only when it is told that time has passed.
		var clock sync.WaitGroup
		clock.Go(func() {
			for tick := time.Tick(10 * time.Millisecond); t.Context().Err() == nil; <-tick {
				server.FastForward(10 * time.Millisecond)
			}
		})
		t.Cleanup(clock.Wait)
		return redisstate.Store(connect(t, server.Addr()))
	})
}

var must = expect.NoError

func key(name string) states.Key { return states.Key{Space: "counts", Name: name} }

func put(name, value string) states.Put { return states.Put{Key: key(name), Value: []byte(value)} }

// headIs takes "" for an absent head.
func headIs(value string) []states.Guard {
	if value == "" {
		return []states.Guard{{Key: key("head")}}
	}
	return []states.Guard{{Key: key("head"), Value: []byte(value)}}
}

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

// wantAllToFail checks the errors of Get, Write and Scan.
func wantAllToFail(t *testing.T, store states.Store, unavailable bool, parts ...string) {
	t.Helper()
	_, err := store.Get(t.Context(), 0, []states.Key{key("head"), key("a")})
	wantError(t, err, unavailable, parts...)
	wantError(t, store.Write(t.Context(), 0, headIs(""), []states.Put{put("a", "refused")}), unavailable, parts...)
	_, err = scan(t, store, 0)
	wantError(t, err, unavailable, parts...)
}

func scan(t *testing.T, store states.Store, shard int) (names []string, err error) {
	for page, err := range store.(states.Scanner).Scan(t.Context(), shard, "counts") {
		if err != nil {
			return names, err
		}
		names = append(names, page...)
	}
	return names, nil
}

func TestConstructors(t *testing.T) {
	client := connect(t, miniredis.RunT(t).Addr())
	for kind, state := range map[states.Kind]states.Map{
		states.Opaque:           redisstate.Opaque(client, "counts", states.WithCache(7)),
		states.Transactional:    redisstate.Transactional(client, "counts", states.WithCache(7)),
		states.NonTransactional: redisstate.NonTransactional(client, "counts", states.WithCache(7)),
	} {
		if s := state.Settings(); s.Kind != kind || s.CacheBytes != 7 || state.Validate() != nil || state.Store() != redisstate.Store(client) {
			t.Errorf("the %v state has settings %+v and store %v, and validates as %v", kind, s, state.Store(), state.Validate())
		}
	}
	if redisstate.Store(client) == redisstate.Store(connect(t, miniredis.RunT(t).Addr())) {
		t.Error("the stores of two servers are equal")
	}
	want := states.StoreInfo{Name: "redis", Shards: 1, Atomic: true, Durable: true, GlobalKey: "$REDIS-MAP-STATE-GLOBAL"}
	if diff := cmp.Diff(want, redisstate.Store(client).Info()); diff != "" {
		t.Error(diff)
	}
	_, err := redisstate.Store(client).Get(t.Context(), 1, []states.Key{key("a")})
	wantError(t, err, false, "no shard 1")
	wantError(t, redisstate.Store(client).Write(t.Context(), 0, nil, []states.Put{put("a", "1")}), false, "at least one guard")
}

func TestRefusedClients(t *testing.T) {
	addr := miniredis.RunT(t).Addr()
	type wrapper struct{ *redis.Client }
	for _, test := range []struct {
		client redis.UniversalClient
		want   string
	}{
		{nil, "is nil"},
		{(*redis.Client)(nil), "is nil"},
		{(*redis.ClusterClient)(nil), "is nil"},
		{closing(t, redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": addr}})), "redis.Ring"},
		{closing(t, redis.NewFailoverClusterClient(&redis.FailoverOptions{MasterName: "m", SentinelAddrs: []string{addr}})), "NewFailoverClient"},
		{closing(t, redis.NewUniversalClient(&redis.UniversalOptions{MasterName: "m", Addrs: []string{addr}, RouteRandomly: true})), "RouteRandomly"},
		{wrapper{connect(t, addr)}, "redisstate_test.wrapper"},
	} {
		wantError(t, redisstate.Opaque(test.client, "counts").Validate(), false, test.want)
		wantAllToFail(t, redisstate.Store(test.client), false, test.want)
	}
}

func TestServerErrors(t *testing.T) {
	for reply, unavailable := range map[string]bool{
		"LOADING x": true, "READONLY x": true, "OOM x": true, "MISCONF x": true, "BUSY x": true, "CLUSTERDOWN x": true,
		"TRYAGAIN x": true, "MASTERDOWN x": true, "NOREPLICAS x": true, "ERR max number of clients reached": true,
		"EXECABORT Transaction discarded because of: OOM x": true,
		"NOAUTH x": false, "WRONGPASS x": false, "NOPERM x": false, "BUSYKEY x": false, "ERR unknown command": false,
	} {
		server := miniredis.RunT(t)
		server.SetError(reply)
		client := closing(t, redis.NewClient(&redis.Options{Addr: server.Addr(), MaxRetries: -1}))
		wantAllToFail(t, redisstate.Store(client), unavailable, server.Addr(), reply)
	}
}

// go-redis reports a MasterName that no Sentinel knows as a dial error around redis.Nil, which also means "no such key".
func TestFailedDialIsNoAbsentKey(t *testing.T) {
	client := closing(t, redis.NewClient(&redis.Options{
		Addr: "primary.invalid:1", DialerRetries: 1,
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			return nil, fmt.Errorf("no address: %w", redis.Nil)
		},
	}))
	wantAllToFail(t, redisstate.Store(client), false, "no address", "MasterName")
}

func TestClosedClient(t *testing.T) {
	server := miniredis.RunT(t)
	client := connect(t, server.Addr())
	must(t, client.Close())
	wantAllToFail(t, redisstate.Store(client), false, server.Addr(), "client is closed")
}

func TestForeignKeysOnMiniredis(t *testing.T) {
	testForeignKeys(t, connect(t, miniredis.RunT(t).Addr()))
}

// testForeignKeys covers what only another program can put under a state's name.
func testForeignKeys(t *testing.T, client *redis.Client) {
	ctx, store := t.Context(), redisstate.Store(client)
	must(t, errors.Join(client.Set(ctx, "counts:empty", "", 0).Err(),
		client.HSet(ctx, "counts:h", "a", "1").Err(), client.LPush(ctx, "counts:l", "a").Err()))

	values, err := store.Get(ctx, 0, []states.Key{key("empty"), key("missing")})
	must(t, err)
	if diff := cmp.Diff([][]byte{{}, nil}, values); diff != "" {
		t.Errorf("an empty and an absent key (-want +got):\n%s", diff)
	}
	if err := store.Write(ctx, 0, []states.Guard{{Key: key("empty")}}, []states.Put{put("empty", "1")}); !errors.Is(err, states.ErrConflict) {
		t.Errorf("a write that wants the empty key absent returned %v", err)
	}
	for name, redisType := range map[string]string{"h": "hash", "l": "list"} {
		want := `key "counts:` + name + `" holds a ` + redisType
		_, err := store.Get(ctx, 0, []states.Key{key("missing"), key("empty"), key(name)})
		wantError(t, err, false, want)
		wantError(t, store.Write(ctx, 0, append(headIs(""), states.Guard{Key: key(name)}), []states.Put{put(name, "1")}), false, want)
		if got := client.Type(ctx, "counts:"+name).Val(); got != redisType {
			t.Errorf("the %s has become a %s", redisType, got)
		}
	}
}

func batch(size int) (keys []states.Key, puts []states.Put) {
	for i := range size {
		puts = append(puts, put("word"+strconv.Itoa(i), "[1234,56789,56700]"))
		keys = append(keys, puts[i].Key)
	}
	return keys, puts
}
