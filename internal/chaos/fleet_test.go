//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
)

const (
	copies    = 3
	pollEvery = 20 * time.Millisecond
	// hangAfter bounds a wait for one step, never one for a backlog, so a slow machine is not taken for a hang.
	hangAfter = 2 * time.Minute
	// The load slows down beyond maxBacklog records of a partition, which a copy with small batches takes long to count.
	maxBacklog = 200
)

// A farm is three brokers and a Redis Cluster, on which one group runs after another.
type farm struct {
	kafka   *testenv.Kafka
	redis   *testenv.RedisCluster
	clients []*redis.Client
}

func startFarm(t *testing.T) *farm {
	f := &farm{
		kafka: testenv.StartKafka(t, testenv.KafkaOptions{Brokers: 3, Config: []string{"group.min.session.timeout.ms=1000"}}),
		// With no fsync under way, Redis writes its file before each reply, so kill -9 loses nothing.
		redis: testenv.StartRedisCluster(t, 3, 0, "--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-min-size", "16mb"),
	}
	for _, addr := range f.redis.Addrs() {
		client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, ReadTimeout: countsWait})
		t.Cleanup(func() { client.Close() })
		f.clients = append(f.clients, client)
	}
	return f
}

// A fleet is the copies of the program in the directory worker as one group, under load and under queries.
type fleet struct {
	*farm
	t       *testing.T
	random  *rand.Rand
	program string
	flags   []string
	topic   string
	admin   *kafkatest.Client
	text    *laneText
	load    *load
	seats   [copies]*seat
	commits *commits

	seen    atomic.Pointer[view] // in the last answer
	queries atomic.Int64
	wrong   atomic.Pointer[error]
}

// A seat is the place of one copy, and of those that follow it. It has a way of its own to each server.
type seat struct {
	toKafka, toRedis []*testenv.Proxy
	proxies          string
	copy             atomic.Pointer[member]
}

// A member is one process. Its name is its DRPC address.
type member struct {
	worker
	name string
}

// startFleet returns once every copy has lanes.
func (f *farm) startFleet(t *testing.T, seed uint64, program string, lanes, width int, flags ...string) *fleet {
	g := &fleet{farm: f, t: t, random: rand.New(rand.NewPCG(seed, 0)), program: program, commits: listenForCommits(t)}
	g.admin, g.topic, g.text = kafkatest.Connect(t, f.kafka.Addrs()), f.kafka.Topic(t, width), newLaneText(g.random, lanes)
	for _, client := range f.clients {
		g.must(client.FlushAll(t.Context()).Err())
	}
	in := g.text.input()
	in.burst = 10
	g.load = startNarrowLoad(t, f.kafka.Addrs(), g.topic, in, int64(width))
	g.flags = append([]string{
		"-kafka", strings.Join(f.kafka.Addrs(), ","), "-redis", strings.Join(f.redis.Addrs(), ","),
		"-topic", g.topic, "-group", testenv.Name(t), "-tell", g.commits.addr,
	}, flags...)
	for i := range g.seats {
		g.seats[i] = g.newSeat()
		g.start(g.seats[i])
	}
	g.keepQuerying()
	g.awaitCalm()
	return g
}

func (g *fleet) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *fleet) newSeat() *seat {
	proxyOf := map[string]string{}
	proxies := func(addrs []string) (all []*testenv.Proxy) {
		for _, addr := range addrs {
			proxy := testenv.StartProxy(g.t, addr)
			all, proxyOf[addr] = append(all, proxy), proxy.Addr
		}
		return all
	}
	s := &seat{toKafka: proxies(g.kafka.Addrs()), toRedis: proxies(g.redis.Addrs())}
	encoded, err := json.Marshal(proxyOf)
	g.must(err)
	s.proxies = string(encoded)
	return s
}

func (g *fleet) start(s *seat, flags ...string) {
	addr := testenv.FreeAddr(g.t)
	flags = slices.Concat(g.flags, []string{"-drpc", addr, "-proxies", s.proxies}, flags)
	m := &member{worker{testenv.StartProgram(g.t, nil, g.program, flags...), drpc.NewClient(addr)}, addr}
	g.t.Cleanup(func() { m.client.Close() })
	s.copy.Store(m)
}

// await fails the test if a copy ends first. A wrong answer ends the wait.
func (g *fleet) await(what string, done func() bool) {
	g.t.Helper()
	for began, ticks := time.Now(), time.Tick(pollEvery); g.wrong.Load() == nil && !done(); <-ticks {
		for _, s := range g.seats {
			g.requireAlive(s)
		}
		if time.Since(began) > hangAfter {
			g.hung(what)
		}
	}
}

// hung fails the test, with all that tells which lanes hang and where.
func (g *fleet) hung(what string) {
	g.t.Helper()
	g.t.Errorf("waited too long for %s; the last answer showed %v of %d records, and the lanes' last commits are %v",
		what, g.seen.Load(), g.load.sent.Load(), g.commits)
	for _, s := range g.seats {
		if m := s.copy.Swap(nil); m != nil && !m.Ended() {
			said := m.Output()
			g.t.Logf("the copy %s ends with:\n%s\n%s", m.name, said[max(0, len(said)-4000):], m.Quit())
		}
	}
	g.t.FailNow()
}

func (g *fleet) requireAlive(s *seat) {
	g.t.Helper()
	if m := s.copy.Load(); m != nil && m.Ended() {
		status, line := m.Wait()
		g.t.Fatalf("a copy has ended by itself, with %d and %q", status, line)
	}
}

// awaitCalm waits until every lane has committed anew, and the copies have even shares of them.
func (g *fleet) awaitCalm() {
	g.t.Helper()
	since, lanes := time.Now(), 2*g.text.lanes+int(g.load.width.Load())
	g.await("the copies to share the lanes", func() bool {
		total := 0
		for _, s := range g.seats {
			held := len(g.commits.lanesOf(s.copy.Load(), since))
			if total += held; held < lanes/copies {
				return false
			}
		}
		return total == lanes
	})
}

// keepQuerying asks one copy after another until the test ends. A query may fail in a fault, but may never be wrong.
func (g *fleet) keepQuerying() {
	random := rand.New(rand.NewPCG(g.random.Uint64(), 0))
	var querier sync.WaitGroup
	g.t.Cleanup(querier.Wait)
	g.seen.Store(new(view))
	querier.Go(func() {
		for ticks := time.Tick(3 * queryEvery); g.t.Context().Err() == nil && g.wrong.Load() == nil; <-ticks {
			g.load.slow.Store(g.load.sent.Load()-g.seen.Load().least(int(g.load.width.Load())) > maxBacklog)
			m, words := g.seats[random.IntN(copies)].copy.Load(), slices.Concat(g.text.markers, g.text.sample(random, queryWords))
			if m == nil {
				continue
			}
			ctx, cancel := context.WithTimeout(g.t.Context(), time.Second)
			reply, err := m.client.Execute(ctx, "both", strings.Join(words, " "))
			if cancel(); err != nil {
				continue
			}
			seen, err := g.text.check(reply, words, *g.seen.Load(), g.load.sent.Load())
			if g.queries.Add(1); err != nil {
				g.wrong.Store(&err)
			} else {
				g.seen.Store(&seen)
			}
		}
	})
}

// verify stops the load until every lane has caught up, and checks every key. It returns a wrong count.
func (g *fleet) verify() (err error) {
	g.t.Helper()
	g.load.still(func(all prefix) {
		for seen := *g.seen.Load(); g.wrong.Load() == nil && !seen.reaches(all); seen = *g.seen.Load() {
			g.await("a lane that is behind to count more", func() bool { return !maps.EqualFunc(seen, *g.seen.Load(), slices.Equal) })
		}
		if wrong := g.wrong.Load(); wrong != nil {
			err = *wrong
		} else if err = checkStored(g.t.Context(), g.clients, g.text.text, all, "counts", "letters"); !errors.Is(err, errWrong) {
			g.must(err)
		}
	})
	return err
}

// commits knows which copy last committed in each lane.
type commits struct {
	addr string
	mu   sync.Mutex
	last map[string]commit
	// gap is the longest time between two commits of a lane. It shows a hang that a later fault has cured.
	gap time.Duration
}

type commit struct {
	by string
	at time.Time
}

func listenForCommits(t *testing.T) *commits {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := &commits{addr: conn.LocalAddr().String(), last: map[string]commit{}}
	var listener sync.WaitGroup
	t.Cleanup(func() { conn.Close(); listener.Wait() })
	listener.Go(func() {
		for datagram := make([]byte, 512); ; {
			n, _, err := conn.ReadFrom(datagram)
			if err != nil {
				return
			}
			if by, lane, _ := strings.Cut(string(datagram[:n]), " "); lane != "" {
				c.mu.Lock()
				if before, found := c.last[lane]; found {
					c.gap = max(c.gap, time.Since(before.at))
				}
				c.last[lane] = commit{by, time.Now()}
				c.mu.Unlock()
			}
		}
	})
	return c
}

// lanesOf lists the lanes whose last commit is the member's, and is after a time.
func (c *commits) lanesOf(m *member, since time.Time) (lanes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for lane, last := range c.last {
		if last.by == m.name && last.at.After(since) {
			lanes = append(lanes, lane)
		}
	}
	return lanes
}

// takeGap gives the longest gap since it was last called.
func (c *commits) takeGap() (gap time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	gap, c.gap = c.gap, 0
	return gap
}

func (c *commits) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lanes []string
	for lane, last := range c.last {
		lanes = append(lanes, fmt.Sprint(lane, " by ", last.by, " ", time.Since(last.at).Round(time.Second), " ago"))
	}
	slices.Sort(lanes)
	return strings.Join(lanes, ", ")
}
