//go:build integration

package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/memcachedstate"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

var stateKinds = []states.Kind{states.Opaque, states.Transactional, states.NonTransactional}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// An opener makes a new client of a backend's servers. A nil dialer is the usual one.
type opener func(*testing.T, dialer) states.Store

func openRedis(master string, addrs ...string) opener {
	return func(t *testing.T, dial dialer) states.Store {
		client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: addrs, MasterName: master, Dialer: dial})
		t.Cleanup(func() { client.Close() })
		return redisstate.Store(client)
	}
}

func openMemcached(config memcachedstate.Config) opener {
	return func(t *testing.T, dial dialer) states.Store {
		config := config
		config.DialContext = dial
		client := memcachedstate.NewClient(config)
		t.Cleanup(func() { client.Close() })
		return memcachedstate.Store(client)
	}
}

// batchWords is enough for two writes to one Redis.
const batchWords = 4200

var backends = []struct {
	name string
	// writes is how many requests, at least, a batch of batchWords takes.
	writes int
	start  func(*testing.T) opener
}{
	{"Redis 8", 2, func(t *testing.T) opener { return openRedis("", testenv.Redis8.Start(t).Addr) }},
	{"Valkey", 2, func(t *testing.T) opener { return openRedis("", testenv.Valkey.Start(t).Addr) }},
	{"Valkey Cluster", 16, func(t *testing.T) opener { return openRedis("", testenv.Valkey.StartCluster(t, 3, 0).Addrs()...) }},
	{"Redis 8 behind Sentinel", 2, func(t *testing.T) opener {
		group := testenv.Redis8.StartSentinel(t)
		return openRedis(group.MasterName, group.Addrs()...)
	}},
	{"Memcached", batchWords, func(t *testing.T) opener { return openMemcached(configOf(startMemcacheds(t, 2, "-M")...)) }},
}

// A fuse loses the reply to one write of a state's keys. If it is fatal, nothing is sent after that, as in a crash.
type fuse struct {
	state  string
	fatal  bool
	writes atomic.Int64 // to go
}

var errBlown = &net.OpError{Op: "read", Net: "tcp", Err: errors.New("the test has cut the connection")}

func (f *fuse) blown() bool { return f.writes.Load() <= 0 }

func (f *fuse) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &fusedConn{Conn: conn, fuse: f}, nil
}

type fusedConn struct {
	net.Conn
	fuse *fuse
	deaf atomic.Bool
}

func (c *fusedConn) Write(request []byte) (int, error) {
	if c.fuse.fatal && c.fuse.blown() && !c.deaf.Load() {
		return 0, errBlown
	}
	state := c.fuse.state + ":"
	if largeWrite.Match(request) || bytes.HasPrefix(request, []byte("cas "+state)) || bytes.HasPrefix(request, []byte("add "+state)) {
		c.deaf.Store(c.fuse.writes.Add(-1) == 0)
	}
	return c.Conn.Write(request)
}

func (c *fusedConn) Read(reply []byte) (int, error) {
	n, err := c.Conn.Read(reply)
	if c.deaf.Load() {
		c.Close()
		return 0, errBlown
	}
	return n, err
}

func TestEveryStoreOutlastsFailures(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend.name, func(t *testing.T) {
			t.Parallel()
			open := backend.start(t)
			for _, kind := range stateKinds {
				t.Run(kind.String(), func(t *testing.T) {
					j, healthy, random := newJob(t, kind), open(t, nil), rand.New(rand.NewPCG(*seed, uint64(kind)))
					for i, fatal := range []bool{true, false, true, true, false} {
						// Each sentence has words of the one before, and new ones.
						j.produce(numbered(i*500, i*500+batchWords))
						f, failed := &fuse{state: j.name, fatal: fatal}, make(chan struct{})
						f.writes.Store(1 + random.Int64N(int64(backend.writes)))
						r := j.start(open(t, f.dial), trident.Hooks{Failed: closeOnce(failed)})
						select {
						case <-failed:
						case <-r.ended:
						case <-time.After(time.Minute):
							t.Fatal("no write has failed")
						}
						if !fatal {
							j.produce(fmt.Sprint("last", i))
							j.awaitCounts(r, healthy)
						}
						j.stop(r)
					}

					got, err := j.counts(t.Context(), healthy, slices.Collect(maps.Keys(j.want))...)
					if err != nil {
						t.Fatal(err)
					}
					if kind == states.NonTransactional {
						if cmp.Equal(j.want, got) {
							t.Error("nothing was counted twice, so the failures missed the commits")
						}
						for word := range got {
							got[word] = min(got[word], j.want[word])
						}
					}
					if diff := cmp.Diff(j.want, got); diff != "" {
						t.Errorf("counts (-want +got):\n%.2000s", diff)
					}
				})
			}
		})
	}
}

func closeOnce(c chan struct{}) func(error) {
	once := sync.OnceFunc(func() { close(c) })
	return func(error) { once() }
}

func TestKeysExpireUnderARunningJob(t *testing.T) {
	for _, backend := range backends {
		if backend.name != "Redis 8" && backend.name != "Memcached" {
			continue
		}
		t.Run(backend.name, func(t *testing.T) {
			t.Parallel()
			store, jobs := backend.start(t)(t, nil), map[*job]*run{}
			// A hook reads each commit, long before its keys expire.
			commits := make(chan map[string]int64, 2*len(stateKinds))
			for _, kind := range stateKinds {
				j := newJob(t, kind, states.WithTTL(2*time.Second))
				jobs[j] = j.start(store, trident.Hooks{Committed: func(trident.Batch) {
					counts, err := j.counts(t.Context(), store, "cow", "moon")
					if err != nil {
						t.Error(err)
					}
					commits <- counts
				}})
			}
			commit := func(sentence string, want map[string]int64) {
				for j, r := range jobs {
					j.produce(sentence)
					select {
					case got := <-commits:
						if diff := cmp.Diff(want, got); diff != "" {
							t.Errorf("%v after %q (-want +got):\n%s", j.kind, sentence, diff)
						}
					case <-r.ended:
						t.Fatalf("%v: the job has ended with %v", j.kind, r.err)
					}
				}
			}
			commit("cow cow moon", map[string]int64{"cow": 2, "moon": 1})
			for j := range jobs {
				testenv.Await(t, "the keys to expire", func(ctx context.Context) error {
					counts, err := j.counts(ctx, store, "cow", "moon")
					if len(counts) > 0 {
						return fmt.Errorf("%v has %v", j.kind, counts)
					}
					return err
				})
			}
			// The job's cache has expired with the keys, and its own records have not.
			commit("cow", map[string]int64{"cow": 1})
			for j, r := range jobs {
				j.stop(r)
			}
		})
	}
}
