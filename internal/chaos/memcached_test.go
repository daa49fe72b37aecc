//go:build integration

package chaos

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/memcachedstate"
	"github.com/gotrident/go-trident/trident"
)

func startMemcacheds(t *testing.T, n int, args ...string) (all []*testenv.Server) {
	for range n {
		all = append(all, testenv.StartMemcached(t, args...))
	}
	return all
}

func configOf(servers ...*testenv.Server) (config memcachedstate.Config) {
	for _, server := range servers {
		config.Addrs = append(config.Addrs, server.Addr)
	}
	return config
}

// evicting makes a server that is soon full, and then drops its oldest items.
var evicting = []string{"-m", "2", "-o", "no_lru_maintainer"}

func openEvicting(t *testing.T, servers ...*testenv.Server) states.Store {
	config := configOf(servers...)
	config.AllowEviction = true
	return openMemcached(config)(t, nil)
}

func restart(_ *testing.T, server *testenv.Server) {
	server.Kill()
	server.Start()
}

// crowd writes more than the server holds, in each size of item up to that of a job's records.
func crowd(t *testing.T, server *testenv.Server) {
	conn, err := net.Dial("tcp", server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const overhead = 70
	out := bufio.NewWriter(conn)
	for size := 80; size < 1500; size += size / 6 {
		value := strings.Repeat("x", size-overhead)
		for i := range 3 << 20 / size {
			fmt.Fprintf(out, "set %04d%06d 0 0 %d noreply\r\n%s\r\n", size, i, len(value), value)
		}
	}
	fmt.Fprint(out, "version\r\n")
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
	if reply, err := bufio.NewReader(conn).ReadString('\n'); !strings.HasPrefix(reply, "VERSION") {
		t.Fatalf("the server says %q, %v", reply, err)
	}
}

// counted starts a job, and waits until it has words on every server.
func counted(t *testing.T, store states.Store, options ...states.Option) (*job, *run) {
	j := newJob(t, states.Opaque, options...)
	j.produce(numbered(0, 50))
	r := j.start(store, trident.Hooks{})
	j.awaitCounts(r, store)
	return j, r
}

var namesALoss = regexp.MustCompile(`memcached.*(restarted without persistence, or evicts keys|batch log is gone)`)

func TestMemcachedThatLostDataStopsTheJob(t *testing.T) {
	for name, lose := range map[string]func(*testing.T, *testenv.Server){"restarted": restart, "evicted": crowd} {
		for server := range 2 {
			for _, when := range []string{"running", "down"} {
				t.Run(fmt.Sprintf("server %d %s, job %s", server, name, when), func(t *testing.T) {
					t.Parallel()
					servers := startMemcacheds(t, 2, evicting...)
					j, r := counted(t, openEvicting(t, servers...))
					if when == "down" {
						j.stop(r)
					}
					lose(t, servers[server])
					if j.produce(numbered(0, 50)); when == "down" {
						r = j.start(openEvicting(t, servers...), trident.Hooks{})
					}
					err := j.wait(r)
					if t.Log(err); !errors.Is(err, trident.ErrDataLost) || !namesALoss.MatchString(err.Error()) {
						t.Errorf("Run returns %v, want ErrDataLost and %q", err, namesALoss)
					}
				})
			}
		}
	}
}

func TestMemcachedThatMayEvictIsRefused(t *testing.T) {
	j := newJob(t, states.Opaque)
	err := j.wait(j.start(openMemcached(configOf(startMemcacheds(t, 2)...))(t, nil), trident.Hooks{}))
	if err == nil || !strings.Contains(err.Error(), "-M") {
		t.Errorf("Run returns %v, want an error that asks for -M", err)
	}
}

func TestMemcachedListedAnotherWayStopsTheJob(t *testing.T) {
	for _, test := range []struct {
		name string
		list []int
		says string
	}{
		{"swapped", []int{1, 0}, "same servers in the same order"},
		{"one added", []int{0, 1, 2}, "same servers in the same order"},
		{"one added in front", []int{2, 0, 1}, "same servers in the same order"},
		{"the first removed", []int{1}, "same servers in the same order"},
		{"the second removed", []int{0}, "same servers in the same order"},
		{"the first replaced", []int{2, 1}, trident.ErrDataLost.Error()},
		{"the second replaced", []int{0, 2}, trident.ErrDataLost.Error()},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			servers := startMemcacheds(t, 3, "-M")
			store := openMemcached(configOf(servers[:2]...))(t, nil)
			j, r := counted(t, store)
			j.stop(r)
			j.produce(numbered(0, 50))

			var listed []*testenv.Server
			for _, i := range test.list {
				listed = append(listed, servers[i])
			}
			err := j.wait(j.start(openMemcached(configOf(listed...))(t, nil), trident.Hooks{}))
			if t.Log(err); err == nil || !strings.Contains(err.Error(), test.says) {
				t.Errorf("Run returns %v, want %q", err, test.says)
			}
			// The mistake has cost nothing.
			if diff := cmp.Diff(j.want, j.awaitCounts(j.start(store, trident.Hooks{}), store)); diff != "" {
				t.Errorf("counts with the first list again (-want +got):\n%s", diff)
			}
		})
	}
}

// With no trace of the job left it is a new one, which is exact as long as the topic has all its records.
func TestMemcachedThatLostAllIsCountedAgain(t *testing.T) {
	servers := startMemcacheds(t, 2, "-M")
	j, r := counted(t, openMemcached(configOf(servers...))(t, nil))
	j.stop(r)
	for _, server := range servers {
		restart(t, server)
	}
	j.produce(numbered(0, 50))
	store := openMemcached(configOf(servers...))(t, nil)
	if diff := cmp.Diff(j.want, j.awaitCounts(j.start(store, trident.Hooks{}), store)); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
}

// This is the price of AllowEviction: a count that is gone, while the job's records stay, looks like a new word.
func TestMemcachedThatLostOneCountGoesUnnoticed(t *testing.T) {
	server := testenv.StartMemcached(t, evicting...)
	store := openEvicting(t, server)
	j, r := counted(t, store, states.WithCache(0))
	j.stop(r)
	client := memcache.New(server.Addr)
	defer client.Close()
	if err := client.Delete(j.name + ":w7"); err != nil {
		t.Fatal(err)
	}
	j.want["w7"] = 0
	j.produce(numbered(0, 50))
	if diff := cmp.Diff(j.want, j.awaitCounts(j.start(store, trident.Hooks{}), store)); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
}
