//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/testenv"
)

// A target is what a fault has to itself while it lasts.
type target int

const (
	aCopy target = iota
	theBrokers
	theCluster
)

// A groupKind is one sort of fault in a group. Its function returns once the fault is over, not once the group has
// recovered.
type groupKind struct {
	name   string
	target target
	share  int // of 300 faults
	// ousts says that the fault lasts until the copy's lanes have committed in others.
	ousts  bool
	strike func(*blow)
}

var groupKinds = []*groupKind{
	{"kill -9", aCopy, 51, false, killCopy},
	{"clean stop", aCopy, 36, false, stopCopy},
	{"paused, wakes after a rebalance", aCopy, 30, true, pauseCopy},
	{"paused briefly", aCopy, 18, false, pauseCopy},
	{"cut off from Kafka until a rebalance", aCopy, 18, true, func(b *blow) { b.cutOff(b.toKafka) }},
	{"cut off from Kafka briefly", aCopy, 18, false, func(b *blow) { b.cutOff(b.toKafka) }},
	{"cut off from Redis until a rebalance", aCopy, 6, true, func(b *blow) { b.cutOff(b.toRedis) }},
	{"cut off from Redis briefly", aCopy, 18, false, func(b *blow) { b.cutOff(b.toRedis) }},
	{"Kafka reply lost", aCopy, 39, false, loseKafkaReplyOfCopy},
	{"Redis reply lost", aCopy, 39, false, func(b *blow) { b.aim(b.toRedis, writesKeys, 0).LoseReply() }},
	{"broker restarted", theBrokers, 6, false, restartOneBroker},
	{"broker paused", theBrokers, 3, false, func(b *blow) { b.pauseServer(b.kafka.Brokers) }},
	{"partition added", theBrokers, 6, false, addPartition},
	{"Redis primary restarted", theCluster, 6, false, restartPrimary},
	{"Redis primary paused", theCluster, 6, false, func(b *blow) { b.pauseServer(b.redis.Primaries) }},
}

// A blow is one fault under way. It is a coroutine, and the others go on while it waits.
type blow struct {
	*fleet
	*seat // nil for a fault of the servers
	kind  *groupKind
	yield func(string) bool
	began time.Time
	took  time.Duration
	due   time.Time // when the step that it waits for counts as hung

	inCommit, overlaps bool
}

// until returns early if the run is given up.
func (b *blow) until(what string, done func() bool) { b.within(hangAfter, what, done) }

func (b *blow) within(patience time.Duration, what string, done func() bool) {
	for b.due = time.Now().Add(patience); !done() && b.yield(what); {
	}
}

// linger lets a random time pass. It waits for nothing: any outcome must be right.
func (b *blow) linger(most time.Duration) {
	end := time.Now().Add(time.Duration(b.random.Int64N(int64(most))))
	b.until("time to pass", func() bool { return time.Now().After(end) })
}

func (b *blow) oneIn(n int) bool { return b.random.IntN(n) == 0 }

func (b *blow) lanes() []string { return b.commits.lanesOf(b.copy.Load(), time.Time{}) }

func writesKeys(request []byte) bool {
	return bytes.HasPrefix(request, []byte("*1\r\n$5\r\nmulti\r\n")) &&
		(bytes.Contains(request, []byte("\ncounts:{")) || bytes.Contains(request, []byte("\nletters:{")))
}

// transaction matches one of the later steps of a Kafka transaction.
func (b *blow) transaction() func([]byte) bool {
	return requestTo([]kmsg.Key{kmsg.Produce, kmsg.EndTxn}[b.random.IntN(2)])
}

// sends reports whether the copy has a lane of the topic. Only those have transactions.
func (b *blow) sends() bool {
	return slices.ContainsFunc(b.lanes(), func(lane string) bool { return strings.HasPrefix(lane, "sentences/") })
}

func requestTo(key kmsg.Key) func([]byte) bool {
	return func(request []byte) bool {
		return len(request) > 6 && kmsg.Key(binary.BigEndian.Uint16(request[4:])) == key
	}
}

// aimWait is how long a fault waits for a commit. The copy may have no lane, or another fault may hold it up.
const aimWait = 1500 * time.Millisecond

// aim holds one of the copy's requests, if one comes in time. With no limit, one must. The caller opens the gate.
func (b *blow) aim(proxies []*testenv.Proxy, match func([]byte) bool, patience time.Duration) *testenv.Gate {
	var gates []*testenv.Gate
	for _, proxy := range proxies {
		gates = append(gates, proxy.HoldAt(match))
	}
	at, end := -1, time.Now().Add(patience)
	b.until("a commit", func() bool {
		at = slices.IndexFunc(gates, func(gate *testenv.Gate) bool {
			select {
			case <-gate.Reached():
				return true
			default:
				return false
			}
		})
		return at >= 0 || patience > 0 && time.Now().After(end)
	})
	b.inCommit, at = at >= 0, max(at, 0)
	for i, gate := range gates {
		if i != at {
			gate.Open()
		}
	}
	return gates[at]
}

func (b *blow) aimAtCommit() *testenv.Gate {
	if b.kind.ousts {
		b.until("the copy to have a lane", func() bool { return len(b.commits.lanesOf(b.copy.Load(), b.began)) > 0 })
	}
	if b.sends() && b.oneIn(2) {
		return b.aim(b.toKafka, b.transaction(), aimWait)
	}
	return b.aim(b.toRedis, writesKeys, aimWait)
}

func loseKafkaReplyOfCopy(b *blow) {
	if b.sends() {
		if b.aim(b.toKafka, b.transaction(), aimWait).LoseReply(); b.inCommit {
			return
		}
	}
	b.aim(b.toKafka, requestTo([]kmsg.Key{kmsg.Fetch, kmsg.Heartbeat}[b.random.IntN(2)]), 0).LoseReply()
	b.inCommit = false
}

// last is the length of a fault that a copy outlives.
func (b *blow) last() {
	if b.kind.ousts {
		b.until("the copy's lanes to commit elsewhere", func() bool { return len(b.lanes()) == 0 })
	} else {
		b.linger(1500 * time.Millisecond)
	}
}

// replace often starts a copy that takes smaller batches, so that its replays lack keys which the failed attempts wrote.
func (b *blow) replace() {
	b.start(b.seat, fmt.Sprint("-batch=", []int{1 << 20, 1 << 20, 25}[b.random.IntN(3)]), fmt.Sprint("-cache=", !b.oneIn(4)))
}

// killCopy lets the dead copy's last request arrive before its successor starts, after that, or never.
func killCopy(b *blow) {
	gate := b.aimAtCommit()
	b.copy.Swap(nil).Kill()
	if b.oneIn(2) {
		for _, proxy := range slices.Concat(b.toKafka, b.toRedis) {
			proxy.Cut()
		}
	} else if b.oneIn(2) {
		gate.Open()
	}
	b.linger(500 * time.Millisecond)
	b.replace()
	b.linger(time.Second)
	gate.Open()
}

func stopCopy(b *blow) {
	m := b.copy.Load()
	b.until("the copy to handle signals", func() bool { return m.Output() != "" })
	b.copy.Store(nil)
	m.Terminate()
	b.until("the copy to end", m.Ended)
	if m.Ended() {
		if status, line := m.Wait(); status != 0 {
			b.t.Fatalf("after SIGTERM a copy exits with %d and %q, want 0", status, line)
		}
	}
	b.linger(500 * time.Millisecond)
	b.replace()
}

func pauseCopy(b *blow) {
	gate := b.aimAtCommit()
	b.copy.Load().Pause()
	b.last()
	gate.Open()
	b.copy.Load().Resume()
}

// cutOff refuses all of a copy's traffic with some servers, or delivers it late.
func (b *blow) cutOff(proxies []*testenv.Proxy) {
	gate, silent := b.aimAtCommit(), b.oneIn(2)
	for _, proxy := range proxies {
		if silent {
			proxy.Hold()
		} else {
			proxy.Refuse()
			proxy.Cut()
		}
	}
	gate.Open()
	b.last()
	for _, proxy := range proxies {
		proxy.Release()
		proxy.Accept()
	}
}

// serverWait is long because a broker needs seconds of CPU to start, which a busy machine spreads over minutes.
const serverWait = 10 * time.Minute

// untilPasses checks a server on another goroutine, so that a slow answer does not hold up the other faults.
func (b *blow) untilPasses(what string, check func(context.Context) error) {
	ctx, cancel := context.WithCancel(b.t.Context())
	var passed atomic.Bool
	var checking sync.WaitGroup
	defer checking.Wait()
	defer cancel()
	checking.Go(func() {
		for ticks := time.Tick(500 * time.Millisecond); !passed.Load() && ctx.Err() == nil; <-ticks {
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			passed.Store(check(ctx) == nil)
			cancel()
		}
	})
	b.within(serverWait, what, passed.Load)
}

func restartOneBroker(b *blow) {
	broker := b.kafka.Brokers[b.random.IntN(len(b.kafka.Brokers))]
	broker.Kill()
	b.untilPasses("the broker to answer", broker.Launch())
	b.untilPasses("all replicas to be in step", b.inSync)
}

func (b *blow) inSync(ctx context.Context) error {
	reply, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, b.admin)
	if err != nil {
		return err
	}
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("partition %d of %s has %d replicas in step", p.Partition, *topic.Topic, len(p.ISR))
			}
		}
	}
	return nil
}

func (b *blow) pauseServer(servers []*testenv.Server) {
	server := servers[b.random.IntN(len(servers))]
	server.Pause()
	b.linger(4 * time.Second)
	server.Resume()
}

func addPartition(b *blow) {
	b.admin.GrowTopic(b.topic, int(b.load.width.Load())+1)
	b.load.width.Add(1)
}

func restartPrimary(b *blow) {
	primary := b.redis.Primaries[b.random.IntN(len(b.clients))]
	primary.Kill()
	b.linger(time.Second)
	b.untilPasses("the primary to answer", primary.Launch())
}
