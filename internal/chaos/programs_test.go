//go:build integration || chaos

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/trident"
)

var programFaults = flag.Int("program-faults", 0, "how many faults TestPrograms makes for each program; with 0, one of each quick kind")

// The programs' faults. Those with a site need it, and the others run on any.
var (
	commonKinds = []*kind{
		{"kill -9", nil, 200, 1, kill},
		{"paused worker wakes", nil, 130, 1, pause},
		{"Redis reply lost", nil, 130, 1, loseReply},
		{"Kafka reply lost", proxiedBroker, 150, 1, loseKafkaReply},
		{"Redis restarted", nil, 100, 1, restartRedis},
		{"Redis out of memory", nil, 80, 1, exhaustMemory},
		{"broker restarted", proxiedBroker, 30, 0, restartBroker},
	}
	meteringKinds = []*kind{
		{"metering: Redis rolled back", nil, 70, 1, rollBack},
		{"metering: kill -9 in a feed-back", nil, 110, 1, killInFeedBack},
	}
	velocityKinds = []*kind{
		{"velocity: kill -9 aborts alerts", proxiedBroker, 110, 1, killBeforeEnd},
		{"velocity: Redis behind the log", nil, 70, 1, rollBackAndRestore},
	}
)

// TestPrograms runs two of the examples as they are.
func TestPrograms(t *testing.T) {
	// A second broker would be most of a short run.
	meteringSite := alone
	if *programFaults > 0 {
		meteringSite = proxiedBroker
	}
	var results report
	var running sync.WaitGroup
	start := time.Now()
	for i, p := range []struct {
		name  string
		site  *site
		own   []*kind
		start func(*rig) (sumUp func())
	}{
		{"metering", meteringSite, meteringKinds, func(r *rig) func() { return startMetering(r).sumUp }},
		{"velocity", proxiedBroker, velocityKinds, func(r *rig) func() { return startVelocity(r, kgo.ReadCommitted()).sumUp }},
	} {
		running.Go(func() {
			t.Run(p.name, func(t *testing.T) {
				random, round := rand.New(rand.NewPCG(*seed, uint64(i))), round{pair: p.name}
				for _, k := range slices.Concat(commonKinds, p.own) {
					if k.site == nil || k.site == p.site {
						round.faults = append(round.faults, slices.Repeat([]*kind{k}, max(k.least, k.share**programFaults/1000))...)
					}
				}
				random.Shuffle(len(round.faults), func(a, b int) { round.faults[a], round.faults[b] = round.faults[b], round.faults[a] })
				r := &rig{t: t, random: random, program: testenv.Build(t, "../../examples/"+p.name), servers: p.site.start(t)}
				sumUp := p.start(r)
				r.warmUp()
				round.play(r, &results, fmt.Sprint("-program-faults=", *programFaults))
				if !t.Failed() {
					sumUp()
				}
			})
		})
	}
	running.Wait()
	fmt.Printf("\n-program-faults=%d -seed=%d took %v\n\n", *programFaults, *seed, time.Since(start).Round(time.Second))
	results.print(os.Stdout, slices.Concat(commonKinds, meteringKinds, velocityKinds), []string{"metering", "velocity"})
	results.requireOpenCommits(t)
}

// warmUp goes on until windows close, and requires that the job is right with no fault.
func (r *rig) warmUp() {
	r.t.Helper()
	r.awaitProgress()
	for r.load.sent.Load() <= latenessSteps*eventBurst {
		r.awaitProgress()
	}
	r.must(r.verify())
}

func loseKafkaReply(r *rig) {
	keys := []kmsg.Key{kmsg.Fetch}
	if r.kafkaLog != nil {
		keys = append(keys, kmsg.Produce, kmsg.Produce, kmsg.EndTxn, kmsg.EndTxn)
	}
	r.aimAtKafka(keys[r.random.IntN(len(keys))]).LoseReply()
	r.recovers()
}

// killInFeedBack starts a worker that has letters to feed, and kills it at one of its first writes.
func killInFeedBack(r *rig) {
	r.worker.Load().Kill()
	r.work.(*metering).feedAll()
	r.start()
	gate := r.holdWrite(r.random.IntN(3))
	r.trial.Load().open = r.commitIsOpen()
	r.worker.Load().Kill()
	gate.Open()
	r.startSuccessor()
	r.recovers()
}

// killBeforeEnd leaves a batch's alerts in the topic, in a transaction whose end comes too late.
func killBeforeEnd(r *rig) {
	gate := r.aimAtKafka(kmsg.EndTxn)
	r.worker.Load().Kill()
	r.startSuccessor()
	r.recovers()
	gate.Open()
}

// rollBackAndRestore takes Redis back behind a log that is in Kafka. The job must stop, at every start, until Redis has
// its data again.
func rollBackAndRestore(r *rig) {
	n := r.nodes[0]
	snapshot := func() []byte {
		r.do(n, "SAVE")
		data, err := os.ReadFile(filepath.Join(n.Dir, "dump.rdb"))
		r.must(err)
		return data
	}
	reload := func(data []byte) {
		r.must(os.WriteFile(filepath.Join(n.Dir, "dump.rdb"), data, 0o600))
		r.do(n, "DEBUG", "RELOAD", "NOSAVE")
	}
	old := snapshot()
	r.awaitProgress()

	gate, w := r.aimAtCommit(), r.worker.Load()
	w.Pause() // It must not outwait the gate, and commit what the snapshot lacks.
	current := snapshot()
	reload(old)
	gate.Open()
	w.Resume()
	r.endsWith(w, trident.ErrDataLost.Error())
	r.trial.Load().stopped = true
	r.endsWith(r.start(), trident.ErrDataLost.Error())

	reload(current)
	r.rewriteFile(n)
	r.start()
	r.recovers()
}
