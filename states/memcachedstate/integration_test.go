//go:build integration

package memcachedstate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/memcachedstate"
	"github.com/gotrident/go-trident/states/statetest"
)

func openWith(t testing.TB, config memcachedstate.Config) states.Store {
	client := memcachedstate.NewClient(config)
	t.Cleanup(func() { client.Close() })
	return memcachedstate.Store(client)
}

func open(t testing.TB, addrs ...string) states.Store {
	return openWith(t, memcachedstate.Config{Addrs: addrs})
}

func direct(t *testing.T, addr string) *memcache.Client {
	client := memcache.New(addr)
	client.Timeout = 10 * time.Second
	t.Cleanup(func() { client.Close() })
	return client
}

var must = expect.NoError

func put(name, value string) states.Put { return states.Put{Key: key(name), Value: []byte(value)} }

func headIs(value string) []states.Guard {
	if value == "" {
		return []states.Guard{{Key: key("head")}}
	}
	return []states.Guard{{Key: key("head"), Value: []byte(value)}}
}

// wantValues takes "" for an absent key.
func wantValues(t *testing.T, store states.Store, shard int, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for name := range want {
		values, err := store.Get(t.Context(), shard, []states.Key{key(name)})
		must(t, err)
		got[name] = string(values[0])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("values (-want +got):\n%s", diff)
	}
}

func getError(ctx context.Context, store states.Store, shard int) error {
	_, err := store.Get(ctx, shard, []states.Key{key("head")})
	return err
}

func TestConforms(t *testing.T) {
	t.Parallel()
	addrs := []string{testenv.StartMemcached(t, "-M").Addr, testenv.StartMemcached(t, "-M").Addr}
	statetest.Run(t, func(t *testing.T) states.Store { return open(t, addrs...) })
}

func TestEachShardStaysOnItsServer(t *testing.T) {
	t.Parallel()
	addrs := []string{testenv.StartMemcached(t, "-M").Addr, testenv.StartMemcached(t, "-M").Addr}
	store := open(t, addrs...)
	for shard, addr := range addrs {
		var puts []states.Put
		var names []string
		for i := range 50 {
			name := fmt.Sprint(shard, "-", i)
			puts, names = append(puts, put(name, "[1,2,null]")), append(names, "counts:"+name)
		}
		must(t, store.Write(t.Context(), shard, headIs(""), puts))
		items, err := direct(t, addr).GetMulti(names)
		must(t, err)
		for _, name := range names {
			if item := items[name]; item == nil || string(item.Value) != "[1,2,null]" || item.Flags != 0 {
				t.Fatalf("another client reads %s on %s as %+v", name, addr, item)
			}
		}
	}
}

func TestChangedListOfServers(t *testing.T) {
	t.Parallel()
	a, b := testenv.StartMemcached(t, "-M").Addr, testenv.StartMemcached(t, "-M").Addr
	for shard := range 2 {
		must(t, open(t, a, b).Write(t.Context(), shard, headIs(""), []states.Put{put("head", "the same on both")}))
	}
	wantError(t, getError(t.Context(), open(t, b, a), 0), false, b, "now server 1 of 2", "was server 2 of 2")
	wantError(t, getError(t.Context(), open(t, a), 0), false, a, "now server 1 of 1", "was server 1 of 2")
	wantError(t, open(t, b, a).Write(t.Context(), 1, headIs("the same on both"), []states.Put{put("a", "1")}), false, a, "same order")
	alias := testenv.StartProxy(t, a).Addr
	wantError(t, getError(t.Context(), open(t, a, alias), 1), false, alias, "each once")
}

func TestRestartAndFlushLoseTheHead(t *testing.T) {
	t.Parallel()
	server := testenv.StartMemcached(t, "-M")
	store := open(t, server.Addr)
	puts := []states.Put{put("head", "1")}
	for i := range 500 { // enough to leave many connections idle
		puts = append(puts, put(strconv.Itoa(i), "1"))
	}
	for _, lose := range []func(){
		func() { must(t, direct(t, server.Addr).FlushAll()) },
		func() {
			server.Kill()
			wantError(t, getError(t.Context(), store, 0), true, server.Addr)
			wantError(t, store.Write(t.Context(), 0, headIs("1"), puts), true, server.Addr, "refused")
			server.Start()
		},
	} {
		must(t, store.Write(t.Context(), 0, headIs(""), puts))
		lose()
		if err := store.Write(t.Context(), 0, headIs("1"), puts); !errors.Is(err, states.ErrConflict) {
			t.Fatalf("a write after the loss returned %v, want a conflict", err)
		}
		wantValues(t, store, 0, map[string]string{"head": "", "7": ""})
	}
}

func TestUnsafeServersAreRefused(t *testing.T) {
	t.Parallel()
	evicting, noCAS, other := testenv.StartMemcached(t).Addr, testenv.StartMemcached(t, "-M", "-C").Addr, testenv.StartRedis(t).Addr
	wantError(t, getError(t.Context(), open(t, evicting), 0), false, evicting, "-M", "AllowEviction")
	wantError(t, getError(t.Context(), open(t, noCAS), 0), false, noCAS, "without -C")
	wantError(t, getError(t.Context(), open(t, other), 0), false, other, "unknown command")

	store := openWith(t, memcachedstate.Config{Addrs: []string{evicting}, AllowEviction: true})
	must(t, store.Write(t.Context(), 0, headIs(""), []states.Put{put("a", "1")}))
	wantValues(t, store, 0, map[string]string{"a": "1"})
}

func TestServerThatWantsAPassword(t *testing.T) {
	t.Parallel()
	users := filepath.Join(t.TempDir(), "users")
	must(t, os.WriteFile(users, []byte("user:password\n"), 0o600))
	addr := testenv.StartMemcached(t, "-M", "-Y", users).Addr
	wantError(t, getError(t.Context(), open(t, addr), 0), false, addr, "unauthenticated")
}

func TestLostServerKeepsItsShard(t *testing.T) {
	t.Parallel()
	up, down := testenv.StartMemcached(t, "-M"), testenv.StartMemcached(t, "-M")
	store := open(t, up.Addr, down.Addr)
	down.Kill()
	wantError(t, store.Write(t.Context(), 1, headIs(""), []states.Put{put("a", "1")}), true, down.Addr)
	must(t, store.Write(t.Context(), 0, headIs(""), []states.Put{put("b", "1")}))
	wantValues(t, store, 0, map[string]string{"a": "", "b": "1"})
}

func TestValueOverTheItemLimit(t *testing.T) {
	t.Parallel()
	addr := testenv.StartMemcached(t, "-M", "-I", "2m").Addr
	store := open(t, addr)
	const largest = 2<<20 - len("counts:head") - 72
	must(t, store.Write(t.Context(), 0, headIs(""), []states.Put{put("a", "old")}))
	err := store.Write(t.Context(), 0, headIs(""), []states.Put{put("a", "new"), put("head", strings.Repeat("x", largest+1))})
	wantError(t, err, false, addr, "counts:head", "2097152", "-I")
	wantValues(t, store, 0, map[string]string{"a": "old", "head": ""})
	must(t, store.Write(t.Context(), 0, headIs(""), []states.Put{put("head", strings.Repeat("x", largest))}))
}

func TestFullServerLosesNothing(t *testing.T) {
	t.Parallel()
	addr := testenv.StartMemcached(t, "-M", "-m", "8").Addr
	store, value := open(t, addr), strings.Repeat("x", 10_000)
	var err error
	for i := 0; err == nil && i < 5000; i++ {
		err = store.Write(t.Context(), 0, headIs(""), []states.Put{put(strconv.Itoa(i), value)})
	}
	wantError(t, err, true, addr, "out of memory")
	replace := []states.Put{put("0", strings.Repeat("y", len(value)))}
	wantError(t, store.Write(t.Context(), 0, headIs(""), replace), true, addr, "out of memory")
	wantValues(t, store, 0, map[string]string{"0": value})

	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "cache_memlimit 64\r\n")
	must(t, err)
	_, err = io.ReadFull(conn, make([]byte, len("OK\r\n")))
	must(t, err)
	must(t, store.Write(t.Context(), 0, headIs(""), replace))
}

func TestSilentServer(t *testing.T) {
	t.Parallel()
	server := testenv.StartMemcached(t, "-M")
	for _, connected := range []bool{false, true} {
		patient := memcachedstate.Config{Addrs: []string{server.Addr}, Timeout: time.Hour}
		cancelled, expired := openWith(t, patient), openWith(t, patient)
		hasty := openWith(t, memcachedstate.Config{Addrs: patient.Addrs, Timeout: 500 * time.Millisecond})
		if connected {
			must(t, errors.Join(getError(t.Context(), cancelled, 0), getError(t.Context(), expired, 0), getError(t.Context(), hasty, 0)))
		}
		server.Pause()
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() { result <- getError(ctx, cancelled, 0) }()

		wantError(t, getError(t.Context(), hasty, 0), true, server.Addr)
		cancel()
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled call returned %v", err)
		}
		ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
		wantError(t, getError(ctx, expired, 0), true, server.Addr, "deadline exceeded")
		cancel()
		server.Resume()
		must(t, getError(t.Context(), cancelled, 0))
	}
}

func TestClosedClient(t *testing.T) {
	t.Parallel()
	addr := testenv.StartMemcached(t, "-M").Addr
	client := memcachedstate.NewClient(memcachedstate.Config{Addrs: []string{addr}})
	must(t, getError(t.Context(), memcachedstate.Store(client), 0))
	must(t, client.Close())
	wantError(t, getError(t.Context(), memcachedstate.Store(client), 0), false, addr, "client is closed")
}

type pausingConn struct {
	net.Conn
	before func(request []byte)
}

func (c pausingConn) Write(request []byte) (int, error) {
	c.before(request)
	return c.Conn.Write(request)
}

// pausing gives a store that runs meanwhile just before it first sends a put of that name.
func pausing(t *testing.T, addr, name string, meanwhile func()) states.Store {
	meanwhile = sync.OnceFunc(meanwhile)
	return openWith(t, memcachedstate.Config{
		Addrs: []string{addr},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return pausingConn{conn, func(request []byte) {
				if !bytes.HasPrefix(request, []byte("gets")) && bytes.Contains(request, []byte(" counts:"+name+" ")) {
					meanwhile()
				}
			}}, err
		},
	})
}

func TestPausedOwnerDoesNotOverwriteItsSuccessor(t *testing.T) {
	t.Parallel()
	addr := testenv.StartMemcached(t, "-M").Addr
	successor := open(t, addr)
	must(t, successor.Write(t.Context(), 0, headIs(""), []states.Put{put("head", "0"), put("changed", "0"), put("deleted", "0")}))
	var takeOver error
	paused := pausing(t, addr, "changed", func() {
		takeOver = successor.Write(t.Context(), 0, headIs("old"),
			[]states.Put{put("head", "new"), put("changed", "new"), put("added", "new"), put("deleted", "new")})
	})
	err := paused.Write(t.Context(), 0, append(headIs("0"), states.Guard{Key: key("log")}), []states.Put{
		put("head", "old"), put("changed", "old"), put("added", "old"), {Key: key("deleted")}, put("untouched", "old"), put("log", "old"),
	})
	must(t, takeOver)
	if !errors.Is(err, states.ErrConflict) {
		t.Errorf("the paused write returned %v, want a conflict", err)
	}
	wantValues(t, successor, 0, map[string]string{
		"head": "new", "changed": "new", "added": "new", "deleted": "new", "log": "",
		"untouched": "old", // This is what no store without atomic writes can prevent.
	})
}

func TestLatePutDoesNotStopTheOwner(t *testing.T) {
	t.Parallel()
	addr := testenv.StartMemcached(t, "-M").Addr
	var late error
	owner := pausing(t, addr, "a", func() { late = direct(t, addr).Set(&memcache.Item{Key: "counts:a", Value: []byte("late")}) })
	must(t, owner.Write(t.Context(), 0, headIs(""), []states.Put{put("head", "1"), put("a", "1"), put("b", "1")}))
	must(t, late)
	wantValues(t, owner, 0, map[string]string{"head": "1", "a": "1", "b": "1"})
}

func TestLostReplyIsNotSentAgain(t *testing.T) {
	t.Parallel()
	proxy := testenv.StartProxy(t, testenv.StartMemcached(t, "-M").Addr)
	store := open(t, proxy.Addr)
	cut := proxy.CutAfter(func(request []byte) bool { return bytes.HasPrefix(request, []byte("add counts:head")) })
	wantError(t, store.Write(t.Context(), 0, headIs(""), []states.Put{put("head", "1"), put("a", "1")}), true, proxy.Addr)
	<-cut
	wantValues(t, store, 0, map[string]string{"head": "1", "a": ""})
}

func TestConnectionsClosedWhileIdle(t *testing.T) {
	t.Parallel()
	server := testenv.StartMemcached(t, "-M")
	store := open(t, server.Addr)
	puts := []states.Put{put("head", "1")}
	for i := range 500 { // enough to leave many connections idle
		puts = append(puts, put(strconv.Itoa(i), "1"))
	}
	for range 2 {
		must(t, store.Write(t.Context(), 0, headIs(""), puts))
		server.Kill()
		server.Start()
	}
	wantValues(t, store, 0, map[string]string{"head": ""})
}

func BenchmarkStore(b *testing.B) {
	store := open(b, testenv.StartMemcached(b, "-M").Addr)
	var keys []states.Key
	var puts []states.Put
	for i := range 4096 {
		puts = append(puts, put("word"+strconv.Itoa(i), "[1234,56789,56700]"))
		keys = append(keys, puts[i].Key)
	}
	perKey := func(call func() error) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				must(b, call())
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/key")
		}
	}
	b.Run("Write", perKey(func() error { return store.Write(b.Context(), 0, headIs(""), puts) }))
	b.Run("Get", perKey(func() error { _, err := store.Get(b.Context(), 0, keys); return err }))
}
