//go:build integration

package redisstate_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/states/statetest"
)

// eventually repeats a call for as long as its error is one that a job would wait out.
func eventually(t *testing.T, call func() error) {
	t.Helper()
	_, err := backoff.Retry(t.Context(), func() (struct{}, error) {
		err := call()
		if err != nil && !errors.Is(err, states.ErrUnavailable) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(40*time.Second))
	must(t, err)
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	eventually(t, func() error {
		if condition() {
			return nil
		}
		return states.ErrUnavailable
	})
}

func wantValue(t *testing.T, store states.Store, shard int, name, want string) {
	t.Helper()
	values, err := store.Get(t.Context(), shard, []states.Key{key(name)})
	must(t, err)
	if string(values[0]) != want {
		t.Errorf("%s is %q, want %q", name, values[0], want)
	}
}

func getError(ctx context.Context, store states.Store, shard int) error {
	_, err := store.Get(ctx, shard, []states.Key{key("head")})
	return err
}

func onEachFlavor(t *testing.T, test func(*testing.T, testenv.Flavor)) {
	t.Parallel()
	for _, flavor := range testenv.Flavors() {
		t.Run(string(flavor), func(t *testing.T) { test(t, flavor) })
	}
}

// beforeWrite is a hook that runs between the check of a write's guards and its transaction.
type beforeWrite func()

func (beforeWrite) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (beforeWrite) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (run beforeWrite) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		if slices.ContainsFunc(commands, func(c redis.Cmder) bool { return c.Name() == "mset" }) {
			run()
		}
		return next(ctx, commands)
	}
}

// tap shows a connection's requests to a function before they are sent.
type tap struct {
	net.Conn
	see func(request []byte)
}

func (c tap) Write(request []byte) (int, error) {
	c.see(request)
	return c.Conn.Write(request)
}

func tapped(t *testing.T, addr string, see func(request []byte)) *redis.Client {
	return closing(t, redis.NewClient(&redis.Options{
		Addr: addr, MaxRetries: 5,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return tap{conn, see}, err
		},
	}))
}

func isWrite(request []byte) bool { return bytes.Contains(request, []byte("\r\nmset\r\n")) }

func TestConforms(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		addr := flavor.Start(t).Addr
		statetest.Run(t, func(t *testing.T) states.Store { return redisstate.Store(connect(t, addr)) })
		testForeignKeys(t, connect(t, addr))
	})
}

func TestConformsOverRESP2(t *testing.T) {
	t.Parallel()
	client := closing(t, redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr, Protocol: 2}))
	statetest.Run(t, func(*testing.T) states.Store { return redisstate.Store(client) })
}

func TestKeysAndRoundTrips(t *testing.T) {
	t.Parallel()
	addr, trips := testenv.StartRedis(t).Addr, 0
	ctx, admin, store := t.Context(), connect(t, addr), redisstate.Store(tapped(t, addr, func([]byte) { trips++ }))
	puts := []states.Put{put("the", "[2,3,2]"), {Key: key("gone")}, {Key: key("brief"), Value: []byte("1"), TTL: time.Hour}}
	for want, call := range map[int]func() error{
		2: func() error { return store.Write(ctx, 0, headIs(""), puts) },
		1: func() error { _, err := store.Get(ctx, 0, []states.Key{key("the")}); return err },
	} {
		must(t, errors.Join(store.Write(ctx, 0, headIs(""), puts), call())) // These connect.
		trips = 0
		if must(t, call()); trips != want {
			t.Errorf("a call took %d round trips, want %d", trips, want)
		}
	}
	if got, ttl := admin.Get(ctx, "counts:the").Val(), admin.PTTL(ctx, "counts:brief").Val(); got != "[2,3,2]" || ttl <= 0 || ttl > time.Hour {
		t.Errorf("counts:the is %q, and counts:brief lives for %v", got, ttl)
	}
}

func TestWriteAllocatesNothingPerKey(t *testing.T) {
	store := redisstate.Store(connect(t, testenv.StartRedis(t).Addr))
	_, puts := batch(4096)
	if got := testing.AllocsPerRun(5, func() { must(t, store.Write(t.Context(), 0, headIs(""), puts)) }); got > 400 {
		t.Errorf("a write of %d keys allocates %v times", len(puts), got)
	}
}

func TestGuardChangesAfterItsCheck(t *testing.T) {
	t.Parallel()
	addr := testenv.StartRedis(t).Addr
	admin := connect(t, addr)
	for _, test := range []struct {
		head, a string
		err     error
	}{{"2", "", states.ErrConflict}, {"1", "1", nil}} {
		must(t, admin.Set(t.Context(), "counts:head", "1", 0).Err())
		client, done := connect(t, addr), false
		client.AddHook(beforeWrite(func() {
			if !done {
				done = true
				must(t, admin.Set(t.Context(), "counts:head", test.head, 0).Err())
			}
		}))
		store := redisstate.Store(client)
		if err := store.Write(t.Context(), 0, headIs("1"), []states.Put{put("a", "1")}); !errors.Is(err, test.err) {
			t.Errorf("with the head set to %s the write returned %v, want %v", test.head, err, test.err)
		}
		wantValue(t, store, 0, "a", test.a)
	}
}

func TestConflictLeavesNoWatch(t *testing.T) {
	t.Parallel()
	addr := testenv.StartRedis(t).Addr
	ctx, client := t.Context(), closing(t, redis.NewClient(&redis.Options{Addr: addr, PoolSize: 1, PipelinePoolSize: -1}))
	if err := redisstate.Store(client).Write(ctx, 0, headIs("1"), nil); !errors.Is(err, states.ErrConflict) {
		t.Fatalf("got %v, want a conflict", err)
	}
	must(t, connect(t, addr).Set(ctx, "counts:head", "2", 0).Err())
	_, err := client.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Incr(ctx, "the user's own").Err() })
	must(t, err)
}

// A refused EXEC has ended the WATCH. Were the transaction sent again, it would find the server well and the head changed.
func TestRefusedTransactionIsNotSentAgain(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		addr, nowhere := flavor.Start(t).Addr, testenv.StartProxy(t, "")
		nowhere.Refuse()
		host, port, _ := net.SplitHostPort(nowhere.Addr)
		ctx, admin := t.Context(), connect(t, addr)
		for code, fault := range map[string]struct{ on, off []any }{
			"READONLY":   {[]any{"replicaof", host, port}, []any{"replicaof", "no", "one"}},
			"NOREPLICAS": {[]any{"config", "set", "min-replicas-to-write", 1}, []any{"config", "set", "min-replicas-to-write", 0}},
			"OOM":        {[]any{"config", "set", "maxmemory", 1}, []any{"config", "set", "maxmemory", 0}},
		} {
			must(t, admin.Set(ctx, "counts:head", "1", 0).Err())
			sent := 0
			store := redisstate.Store(tapped(t, addr, func(request []byte) {
				if !isWrite(request) {
					return
				}
				if sent++; sent == 1 {
					must(t, admin.Do(ctx, fault.on...).Err())
				} else {
					must(t, errors.Join(admin.Do(ctx, fault.off...).Err(), admin.Set(ctx, "counts:head", "2", 0).Err()))
				}
			}))
			wantError(t, store.Write(ctx, 0, headIs("1"), []states.Put{put("a", "1")}), true, addr, code)
			must(t, admin.Do(ctx, fault.off...).Err())
			if wantValue(t, store, 0, "a", ""); sent != 1 {
				t.Errorf("after %s the transaction was sent %d times", code, sent)
			}
		}
	})
}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// testLostReply cuts the connection between an EXEC and its reply, under a client that is keen to retry. It leaves the
// head of shard 0 at 1.
func testLostReply(t *testing.T, primary string, newClient func(dialer) redis.UniversalClient) {
	proxy := testenv.StartProxy(t, primary)
	var sent atomic.Int32
	store := redisstate.Store(newClient(func(ctx context.Context, network, addr string) (net.Conn, error) {
		if addr == primary {
			addr = proxy.Addr
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return tap{conn, func(request []byte) {
			if isWrite(request) {
				sent.Add(1)
			}
		}}, nil
	}))
	write := func() error {
		return store.Write(t.Context(), 0, headIs(""), []states.Put{put("head", "1"), put("a", "1")})
	}
	cut := proxy.CutAfter(isWrite)
	wantError(t, write(), true, "redis at 127.0.0.1:")
	<-cut
	wantValue(t, store, 0, "a", "1")
	if err := write(); !errors.Is(err, states.ErrConflict) {
		t.Errorf("the same write again returned %v, want a conflict", err)
	}
	if sent.Load() != 1 {
		t.Errorf("the transaction was sent %d times", sent.Load())
	}
}

func TestLostReplyIsNotSentAgain(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		addr := flavor.Start(t).Addr
		testLostReply(t, addr, func(dial dialer) redis.UniversalClient {
			return closing(t, redis.NewClient(&redis.Options{Addr: addr, Dialer: dial, MaxRetries: 5}))
		})
	})
}

func TestTransactionDoesNotMoveToAnotherConnection(t *testing.T) {
	t.Parallel()
	addr := testenv.StartRedis(t).Addr
	admin, client := connect(t, addr), connect(t, addr)
	client.AddHook(beforeWrite(func() {
		must(t, errors.Join(admin.ClientKillByFilter(t.Context(), "type", "normal").Err(), admin.Set(t.Context(), "counts:head", "2", 0).Err()))
	}))
	wantError(t, redisstate.Store(client).Write(t.Context(), 0, headIs(""), []states.Put{put("a", "1")}), true, addr)
	wantValue(t, redisstate.Store(admin), 0, "a", "")
}

func TestDownAndLoading(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--enable-debug-command", "local", "--key-load-delay", "300", "--loading-process-events-interval-bytes", "1024")
	ctx, admin, store := t.Context(), connect(t, server.Addr), redisstate.Store(connect(t, server.Addr))
	_, puts := batch(4096)
	must(t, store.Write(ctx, 0, headIs(""), puts))

	reloaded := make(chan error, 1)
	go func() { reloaded <- admin.WithTimeout(time.Minute).Do(ctx, "debug", "reload").Err() }()
	await(t, func() bool { return getError(ctx, store, 0) != nil })
	wantAllToFail(t, store, true, server.Addr, "LOADING")
	must(t, <-reloaded)

	server.Kill()
	wantAllToFail(t, store, true, server.Addr)
	server.Start()
	eventually(t, func() error { return store.Write(ctx, 0, headIs(""), puts[:1]) })
}

func TestBusyAndUnableToSave(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--busy-reply-threshold", "10")
	ctx, admin, store := t.Context(), connect(t, server.Addr), redisstate.Store(connect(t, server.Addr))
	killed := make(chan error, 1)
	go func() { killed <- admin.WithTimeout(time.Minute).Eval(ctx, "while true do end", nil).Err() }()
	await(t, func() bool { return getError(ctx, store, 0) != nil })
	wantAllToFail(t, store, true, server.Addr, "BUSY")
	must(t, admin.ScriptKill(ctx).Err())
	<-killed

	// No snapshot can be renamed onto a directory.
	must(t, errors.Join(os.Mkdir(filepath.Join(server.Dir, "dump.rdb"), 0o700), admin.ConfigSet(ctx, "save", "3600 1").Err(), admin.BgSave(ctx).Err()))
	await(t, func() bool {
		return strings.Contains(admin.Info(ctx, "persistence").Val(), "rdb_last_bgsave_status:err")
	})
	wantError(t, store.Write(ctx, 0, headIs(""), []states.Put{put("a", "1")}), true, server.Addr, "MISCONF")
}

func TestSilentServer(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	with := func(timeout time.Duration) states.Store {
		store := redisstate.Store(closing(t, redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: timeout, MaxRetries: 1000})))
		must(t, errors.Join(getError(t.Context(), store, 0), store.Write(t.Context(), 0, headIs(""), nil)))
		return store
	}
	patient, hasty, endless := with(time.Hour), with(500*time.Millisecond), with(-1)
	server.Pause()
	unbounded := make(chan error, 1)
	go func() { unbounded <- getError(t.Context(), endless, 0) }()

	wantAllToFail(t, hasty, true, server.Addr, "timeout")
	for _, call := range []func(context.Context) error{
		func(ctx context.Context) error { return getError(ctx, patient, 0) },
		func(ctx context.Context) error { return patient.Write(ctx, 0, headIs(""), nil) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		wantError(t, call(ctx), true, server.Addr, "deadline exceeded")
		cancel()
	}
	wantError(t, <-unbounded, true, server.Addr, "timeout")
}

func TestCredentials(t *testing.T) {
	onEachFlavor(t, func(t *testing.T, flavor testenv.Flavor) {
		addr := flavor.Start(t, "--requirepass", "right").Addr
		login := func(user, password string) *redis.Client {
			return closing(t, redis.NewClient(&redis.Options{Addr: addr, Username: user, Password: password}))
		}
		admin := login("", "right")
		with := func(rules ...string) states.Store {
			user := testenv.Name(t)
			must(t, admin.ACLSetUser(t.Context(), user, append([]string{"on", ">pw", "+@read", "+@write", "+@transaction"}, rules...)...).Err())
			return redisstate.Store(login(user, "pw"))
		}
		wantAllToFail(t, redisstate.Store(login("", "")), false, addr, "NOAUTH", "Password")
		wantAllToFail(t, redisstate.Store(login("", "wrong")), false, addr, "WRONGPASS", "Password")
		wantAllToFail(t, with("~other:*"), false, addr, "NOPERM")
		for _, command := range []string{"watch", "multi", "exec", "mset"} {
			wantError(t, with("~*", "-"+command).Write(t.Context(), 0, headIs(""), []states.Put{put("a", "1")}), false, addr, "NOPERM", command)
		}

		least := with("~counts:*", "~_trident:*")
		wantValue(t, least, 0, "a", "")
		must(t, least.Write(t.Context(), 0, headIs(""), []states.Put{put("a", "1"), {Key: key("b")}}))
		_, err := scan(t, least, 0)
		must(t, err)
	})
}

// startTLS starts a server that speaks TLS at addr, and plain TCP at its own address.
func startTLS(t *testing.T) (server *testenv.Server, addr string, roots *x509.CertPool) {
	// httptest has a certificate for loopback, and finds a free port.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	addr, roots = donor.Listener.Addr().String(), x509.NewCertPool()
	file := filepath.Join(t.TempDir(), "redis.pem")
	roots.AddCert(donor.Certificate())
	private, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	must(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})...), 0o600))
	_, port, _ := net.SplitHostPort(addr)
	server = testenv.StartRedis(t, "--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", file, "--tls-auth-clients", "no")
	return server, addr, roots
}

func TestTLS(t *testing.T) {
	t.Parallel()
	server, addr, roots := startTLS(t)
	with := func(config *tls.Config) states.Store {
		return redisstate.Store(closing(t, redis.NewClient(&redis.Options{Addr: addr, TLSConfig: config, DialerRetries: 1})))
	}

	must(t, with(&tls.Config{RootCAs: roots}).Write(t.Context(), 0, headIs(""), []states.Put{put("a", "1")}))
	wantAllToFail(t, with(&tls.Config{RootCAs: x509.NewCertPool()}), false, addr, "unknown authority")
	wantAllToFail(t, with(&tls.Config{RootCAs: roots, ServerName: "other.invalid"}), false, addr, "not other.invalid")
	must(t, connect(t, server.Addr).ConfigSet(t.Context(), "tls-auth-clients", "yes").Err())
	wantAllToFail(t, with(&tls.Config{RootCAs: roots, MaxVersion: tls.VersionTLS12}), false, addr, "remote error")
}

func TestClientSideCacheIsBypassed(t *testing.T) {
	t.Parallel()
	addr := testenv.Redis8.Start(t).Addr
	ctx, admin := t.Context(), connect(t, addr)
	client := closing(t, redis.NewClient(&redis.Options{Addr: addr, ClientSideCacheConfig: &redis.ClientSideCacheConfig{}}))
	must(t, redisstate.Store(client).Write(ctx, 0, headIs(""), []states.Put{put("a", "1")}))
	for range 3 {
		must(t, client.MGet(ctx, "counts:a").Err())
		wantValue(t, redisstate.Store(client), 0, "a", "1")
	}
	// The client's own reads reach the server once, and the store's every time.
	if stats := admin.Info(ctx, "commandstats").Val(); !strings.Contains(stats, "cmdstat_mget:calls=4,") {
		t.Errorf("want 4 calls of MGET in:\n%s", stats)
	}
}

func TestScanEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	proxy := testenv.StartProxy(t, testenv.StartRedis(t).Addr)
	store := redisstate.Store(connect(t, proxy.Addr))
	_, puts := batch(4096)
	must(t, store.Write(t.Context(), 0, headIs(""), puts))
	var err error
	for _, err = range store.(states.Scanner).Scan(t.Context(), 0, "counts") {
		proxy.Cut()
	}
	wantError(t, err, true, proxy.Addr)
}

func BenchmarkStore(b *testing.B) {
	ctx, store := b.Context(), redisstate.Store(connect(b, testenv.StartRedis(b).Addr))
	keys, puts := batch(4096)
	misses, expiring := slices.Clone(keys), slices.Clone(puts)
	for i := range keys {
		misses[i].Space, expiring[i].TTL = "absent", time.Hour
	}
	perKey := func(call func() error) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(b, call())
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/key")
		}
	}
	b.Run("WriteTTL", perKey(func() error { return store.Write(ctx, 0, headIs(""), expiring) }))
	b.Run("Write", perKey(func() error { return store.Write(ctx, 0, headIs(""), puts) }))
	b.Run("Get", perKey(func() error { _, err := store.Get(ctx, 0, keys); return err }))
	b.Run("GetAbsent", perKey(func() error { _, err := store.Get(ctx, 0, misses); return err }))
}
