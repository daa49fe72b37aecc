package kafkaspout_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"go.uber.org/goleak"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startFake(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	return fake
}

func fakeCluster(t *testing.T) *cluster {
	fake := startFake(t)
	c := connect(t, fake.ListenAddrs())
	c.tidy = func() { fake.Compact(); fake.ApplyRetention() }
	return c
}

func TestStoriesOnFake(t *testing.T) { runStories(t, fakeCluster) }

// Every check applies to the transactional spout. All three kinds are checked on a real broker.
func TestConformanceOnFake(t *testing.T) {
	runConformance(t, fakeCluster, kafkaspout.Transactional[string])
}

func TestOlderBrokers(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{
		"2.1": kversion.V2_1_0(), "2.3": kversion.V2_3_0(), "2.7": kversion.V2_7_0(), "2.8": kversion.V2_8_0(), "3.1": kversion.V3_1_0(),
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, startFake(t, kfake.MaxVersions(versions), kfake.SeedTopics(2, "t")).ListenAddrs())
			producer := c.transactor()
			producer.Begin()
			producer.Write("t", 1, "ABORTED")
			producer.End(kgo.TryAbort)
			c.Write("t", 1, "a", "b")
			s := c.opaque("t", kafkaspout.Stop)
			r := start(t, s)
			r.expect("a")
			open(t, s, r.stop()).expect("b")

			s = c.mirrored("t", "g")
			s.(spouts.Acker).Ack(r.at)
			open(t, s, r.at).close()
			cfg := c.config("t")
			cfg.Start = kafkaspout.GroupOffsets("g")
			start(t, kafkaspout.Opaque(cfg, value)).expect("b")
		})
	}
	addrs := startFake(t, kfake.MaxVersions(kversion.V2_0_0())).ListenAddrs()
	wantPlain(t, beginError(t, kafkaspout.Config{Brokers: addrs, Topics: []string{"t"}}), addrs[0], "Kafka 2.1 or later")
}

func TestLogin(t *testing.T) {
	describe := kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: "t", Pattern: kmsg.ACLResourcePatternTypeLiteral,
		Operation: kmsg.ACLOperationDescribe, Allow: true}
	addrs := startFake(t, kfake.SeedTopics(1, "t"), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.User("PLAIN", "nobody", "pw"), kfake.User("PLAIN", "onlooker", "pw", describe)).ListenAddrs()
	as := func(user string) kafkaspout.Config {
		return kafkaspout.Config{Brokers: addrs, Topics: []string{"t"}, Transport: &kafka.Transport{SASL: plain.Mechanism{Username: user, Password: "pw"}}}
	}
	wantPlain(t, beginError(t, as("nobody")), `topic "t"`, "allow this user")
	wantPlain(t, start(t, kafkaspout.Opaque(as("onlooker"), value)).failure(), `topic "t" partition 0`, "allow this user")
}

// A network joins a spout to three fake brokers in memory, on synctest's clock. Partition i of topic "t" is on broker i.
type network struct {
	*cluster
	fake    *kfake.Cluster
	virtual kfake.VirtualNetwork
	fetched atomic.Int64 // bytes

	mu      sync.Mutex
	sockets map[*socket]bool
	down    map[string]bool
	silent  map[string]bool
}

type socket struct {
	net.Conn
	network *network
	addr    string
}

func onNetwork(t *testing.T, partitions int32, test func(*testing.T, *network)) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{sockets: map[*socket]bool{}, down: map[string]bool{}, silent: map[string]bool{}}
		n.fake = startFake(t, kfake.NumBrokers(3), kfake.Ports(9001, 9002, 9003), kfake.ListenFn(n.virtual.Listen), kfake.SeedTopics(partitions, "t"))
		for p := range partitions {
			n.move(t, p, p%3)
		}
		n.cluster = connect(t, n.fake.ListenAddrs(), kgo.Dialer(n.virtual.DialContext))
		test(t, n)
	})
}

func (n *network) move(t *testing.T, partition, broker int32) {
	if err := n.fake.MoveTopicPartition("t", partition, broker); err != nil {
		t.Fatal(err)
	}
}

func (n *network) config() kafkaspout.Config {
	return kafkaspout.Config{Brokers: n.addrs[:1], Topics: []string{"t"}, Transport: &kafka.Transport{Dial: n.dial}}
}

func (n *network) dial(ctx context.Context, protocol, addr string) (net.Conn, error) {
	conn, err := n.virtual.DialContext(ctx, protocol, addr)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.down[addr] {
		conn.Close()
		return nil, errors.New("connection refused")
	}
	s := &socket{conn, n, addr}
	n.sockets[s] = true
	return s, nil
}

func (n *network) setDown(broker int, down bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down[n.addrs[broker]] = down
	for s := range n.sockets {
		if n.down[s.addr] {
			s.Conn.Close()
		}
	}
}

func (n *network) setSilent(broker int, silent bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.silent[n.addrs[broker]] = silent
}

func (n *network) connections() int {
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.sockets)
}

func (s *socket) Write(p []byte) (int, error) {
	s.network.mu.Lock()
	silent := s.network.silent[s.addr]
	s.network.mu.Unlock()
	if silent {
		return len(p), nil
	}
	return s.Conn.Write(p)
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.network.fetched.Add(int64(n))
	return n, err
}

func (s *socket) Close() error {
	s.network.mu.Lock()
	delete(s.network.sockets, s)
	s.network.mu.Unlock()
	return s.Conn.Close()
}

func TestIdleSourceWaitsInLongPolls(t *testing.T) {
	onNetwork(t, 3, func(t *testing.T, n *network) {
		r := start(t, kafkaspout.Opaque(n.config(), value))
		requests := n.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch, kmsg.Metadata, kmsg.ListOffsets}, Observe: true, Count: -1})
		time.Sleep(10*time.Second + longPollOffset)
		if hits := requests.Hits(); hits < 50 || hits > 75 {
			t.Errorf("%d requests to 3 brokers in 10 s, want about 2 a second to each", hits)
		}
		n.Write("t", 1, "new")
		written := time.Now()
		r.expect("new")
		r.close()
		same(t, time.Since(written), 0)
		same(t, n.connections(), 0)
	})
}

// longPollOffset lands in the middle of a long poll.
const longPollOffset = 100 * time.Millisecond

func TestMemoryAndConnectionsAreBounded(t *testing.T) {
	onNetwork(t, 256, func(t *testing.T, n *network) {
		const bufferBytes = 512 << 10
		var records []*kgo.Record
		for p := range int32(256) {
			records = append(records, &kgo.Record{Topic: "t", Partition: p, Value: make([]byte, 16<<10)})
		}
		n.Send(records...)
		cfg := n.config()
		cfg.BufferBytes = bufferBytes
		s := kafkaspout.Opaque(cfg, value)
		from := begin(t, s)
		n.fetched.Store(0)
		r := open(t, s, from)
		same(t, n.connections(), 4)
		if got := n.fetched.Load(); got < bufferBytes/2 || got > bufferBytes+64<<10 {
			t.Errorf("fetched %d bytes ahead, want about %d", got, bufferBytes)
		}
		r.out.Columns[0] = nil
		r.take(256)
		same(t, n.connections(), 4)
	})
}

func TestBrokerDownAtBegin(t *testing.T) {
	onNetwork(t, 3, func(t *testing.T, n *network) {
		for broker, addr := range n.addrs {
			n.setDown(broker, true)
			wantUnavailable(t, beginError(t, n.config()), addr, "refused")
			n.setDown(broker, false)
			n.setSilent(broker, true)
			wantUnavailable(t, beginError(t, n.config()), addr)
			n.setSilent(broker, false)
		}
		same(t, n.connections(), 0)
	})
}

func TestOpaqueGoesOnWithoutABroker(t *testing.T) {
	for name, fail := range map[string]func(*network, int, bool){"down": (*network).setDown, "silent": (*network).setSilent} {
		t.Run(name, func(t *testing.T) {
			onNetwork(t, 3, func(t *testing.T, n *network) {
				r := start(t, kafkaspout.Opaque(n.config(), value))
				n.Write("t", 0, "before")
				r.expect("before")
				// This is also the only broker in the configuration.
				fail(n, 0, true)
				r.awaitLog("WARN", "retrying", n.addrs[0], `topic \"t\" partition 0`)
				n.Write("t", 0, "waits")
				n.Write("t", 1, "goes on")
				r.expect("goes on")
				same(t, r.pieces[len(r.pieces)-1].Behind, false)

				n.move(t, 1, 2)
				n.Write("t", 1, "follows")
				r.expect("follows")

				fail(n, 0, false)
				r.expect("waits")
			})
		})
	}
}

func TestSourceOpensWithoutTheConfiguredBroker(t *testing.T) {
	onNetwork(t, 3, func(t *testing.T, n *network) {
		s := kafkaspout.Opaque(n.config(), value)
		at := start(t, s).stop()
		n.setDown(0, true)
		n.Write("t", 1, "found")
		open(t, s, at).expect("found")
	})
}

func TestReplayWaitsForItsBroker(t *testing.T) {
	onNetwork(t, 3, func(t *testing.T, n *network) {
		s := kafkaspout.Transactional(n.config(), value)
		from := begin(t, s)
		n.Write("t", 0, "a")
		n.Write("t", 1, "b")
		r := open(t, s, from)
		r.take(2)
		until := r.stop()

		n.setDown(1, true)
		n.setDown(2, true) // It has no part in the batch.
		r = replay(t, s, from, until)
		r.expect("a")
		if err := r.step(1); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("the replay gave %v while it should wait", err)
		}
		r.awaitLog("WARN", "the replay waits", n.addrs[1], "partition 1")
		n.setDown(1, false)
		same(t, r.finish(), []string{"a", "b"})
		r.awaitLog("INFO", "available again", n.addrs[1])
	})
}

func TestMovingLeaders(t *testing.T) {
	onNetwork(t, 3, func(t *testing.T, n *network) {
		cfg := n.config()
		cfg.BufferBytes, cfg.DiscoverEvery = 64<<10, time.Hour
		want := numbered(strings.Repeat("x", 3000), 90)
		for _, v := range want {
			n.Write("t", 0, v)
		}
		r := start(t, kafkaspout.Opaque(cfg, value))
		for i, part := range slices.Collect(slices.Chunk(want, 9)) {
			r.expect(part...)
			n.move(t, 0, int32(i+1)%3)
		}
		same(t, r.log.has("WARN"), false)
	})
}

func TestOnePartitionFails(t *testing.T) {
	onNetwork(t, 6, func(t *testing.T, n *network) {
		s := kafkaspout.Opaque(n.config(), value)
		from := begin(t, s)
		fault := n.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t", Partitions: []int32{0}, Err: kerr.KafkaStorageError, Count: -1})
		n.Write("t", 0, "waits")
		n.Write("t", 3, "same broker")
		r := open(t, s, from)
		r.expect("same broker")
		time.Sleep(10 * time.Second)
		r.awaitLog("WARN", n.addrs[0], "partition 0", "Storage")
		if hits := fault.Hits(); hits > 40 {
			t.Errorf("%d tries in 10 s: there is no back-off", hits)
		}
		fault.Remove()
		r.expect("waits")
	})
}

func TestStoredPositions(t *testing.T) {
	c := fakeCluster(t)
	s := c.opaque("t", kafkaspout.Stop)
	for _, bad := range []struct{ name, stored, want string }{
		{"t/0", `{}`, "needs an offset"},
		{"t/0", `{"offset":-1}`, "needs an offset"},
		{"t/0", `null`, "needs an offset"},
		{"t/0", `{"offset":"7"}`, `not like {"offset":117}`},
		{"t", `{"offset":7}`, "not topic/partition"},
		{"t/-1", `{"offset":7}`, "not topic/partition"},
		{"logs/a.txt", `{"offset":7}`, "not topic/partition"},
	} {
		positions := spouts.Positions{bad.name: []byte(bad.stored)}
		for _, span := range []spouts.Span{{From: positions}, {Until: positions}} {
			_, err := s.Open(t.Context(), span)
			wantPlain(t, err, bad.want)
		}
	}
}
