package lanes

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/states"
)

// A fault is anything that the simulation counts.
type fault string

const (
	failedBefore       fault = "a call fails before its effect"
	failedAfter        fault = "a call fails after its effect"
	landedLate         fault = "a write lands late"
	landedTwice        fault = "a write arrives twice"
	echoed             fault = "a write arrives again as late as it can" // only by a script
	joined             fault = "a copy joins"
	left               fault = "a copy leaves"
	killed             fault = "a copy is killed"
	paused             fault = "a copy is paused"
	wokeAfterRebalance fault = "a copy wakes after a rebalance"
	cutFromStore       fault = "a copy is cut off from the stores"
	cutFromGroup       fault = "a copy is cut off from the group"
	partitionAdded     fault = "a partition is added"
	stateAdded         fault = "a state is added"
	stateRemoved       fault = "a state is removed"
	enteredGroup       fault = "the job enters a group"
	leftGroup          fault = "the job leaves a group"
	logToOutbox        fault = "the log moves to the outbox"
	logToStore         fault = "the log moves to the store"
	killedInMove       fault = "a mover is killed"
	finishedByAnother  fault = "another process goes on with a move"
	moversRaced        fault = "two movers race"
	answered           fault = "a query is answered"
	answeredInMove     fault = "a query is answered in a move"
)

var allFaults = []fault{
	failedBefore, failedAfter, landedLate, landedTwice, joined, left, killed, paused, wokeAfterRebalance, cutFromStore, cutFromGroup,
	partitionAdded, stateAdded, stateRemoved, enteredGroup, leftGroup, logToOutbox, logToStore, killedInMove, finishedByAnother, moversRaced,
	answered, answeredInMove,
}

// A verdict is a sort of failure.
type verdict string

const (
	wrongCount  verdict = "wrong count"
	wrongOutput verdict = "wrong output"
	wrongAnswer verdict = "wrong answer"
	wrongError  verdict = "wrong error"
	leftOver    verdict = "index left over"
)

// patience is how long the job may take over anything once the faults have ended.
const patience = 60 * time.Second

// A world is one run, inside a synctest bubble. Its own goroutine deploys, feeds and strikes.
type world struct {
	scenario
	shape   shape // as now deployed
	bus     *bus
	data    [][]states.Memory // by store and shard
	cluster *memgroup.Cluster
	began   time.Time
	verbose bool
	pending sync.WaitGroup

	mu        sync.Mutex
	rand      *rand.Rand
	stormy    bool
	processes []*process
	// script, if not nil, chooses the fault of each call.
	script func(*process, call) fault

	layout layout
	mover  *process // stored the layout
	// sweepers has for each layout the process that should delete its index entries, unless the layout is in force.
	sweepers map[string]*process
	// written has the sums that no mark covers yet, and committed every value that each has had.
	written   map[string]written
	committed map[string][]int64

	counts   map[fault]int
	trace    []string
	failures map[verdict]string
}

func newWorld(seed uint64, s scenario) *world {
	w := &world{
		scenario: s, bus: newBus(s.Partitions), cluster: &memgroup.Cluster{Keep: s.Keep}, began: time.Now(), rand: rand.New(rand.NewPCG(seed, 1)),
		layout: layout{ID: "0", Index: "0"}, sweepers: map[string]*process{}, written: map[string]written{}, committed: map[string][]int64{},
		counts: map[fault]int{}, failures: map[verdict]string{},
	}
	for _, shards := range s.Shards {
		w.data = append(w.data, make([]states.Memory, shards))
	}
	return w
}

func simulate(seed uint64, verbose bool) *world {
	r := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(seed, newScenario(r))
	w.shape, w.verbose = w.firstShape(r), verbose
	asking, stopAsking := context.WithCancel(context.Background())
	w.pending.Go(func() { w.keepAsking(asking) })

	w.storm(r)
	w.calm(1 + r.IntN(3))
	var last []record
	for range 10 {
		last = append(last, w.bus.send(w.scenario, r, 0, len(w.bus.partitions), 2*time.Hour))
	}
	w.finish(last)
	stopAsking()
	w.pending.Wait()
	return w
}

// storm feeds the job for some seconds, with about one event in each.
func (w *world) storm(r *rand.Rand) {
	w.start()
	w.locked(func() { w.stormy = true })
	moves, extras, copies := w.Moves, 0, 1+r.IntN(4)
	for range 45 {
		for range r.IntN(4) {
			w.bus.send(w.scenario, r, 0, w.Partitions, 0)
		}
		time.Sleep(time.Duration(r.IntN(1000)) * time.Millisecond)
		up := w.up()
		current := slices.DeleteFunc(slices.Clone(up), func(p *process) bool { return p.shape != w.shape })
		switch event, strike, victim := r.IntN(45), oneOf(r, left, killed, paused, paused, cutFromStore, cutFromGroup), r.Int(); {
		case len(current) == 0 || len(current) < copies && w.shape.Group != "" && event < 20:
			w.start()
			w.locked(func() { w.counts[joined]++ })
		case event >= 39 && moves > 0:
			moves--
			w.redeploy(r, &extras)
		case event == 38 && !w.Declared && len(w.bus.partitions) < w.Partitions+2:
			// Its records lie ahead of all that the others get in the storm, since the job cannot wait for what it does not know.
			added := len(w.bus.partitions)
			for range 3 {
				w.bus.send(w.scenario, r, added, added+1, time.Hour)
			}
			w.locked(func() { w.counts[partitionAdded]++ })
		case event < 8:
			w.locked(func() { up[victim%len(up)].strike(strike) })
		}
	}
	w.locked(func() { w.stormy = false })
}

// redeploy starts a copy of another shape. The old ones go on until they notice, unless they have other states: one
// of those could move the job back, and so drop a state for good.
func (w *world) redeploy(r *rand.Rand, extras *int) {
	next := w.shape
	for next == w.shape {
		switch r.IntN(7) {
		case 0, 1, 2:
			next.Group = oneOf(r, "", "", "g", "h")
		case 3:
			next.Lanes = oneOf(r, 1, 2, 3)
		case 4:
			if *extras++; next.Extra == 0 {
				next.Extra = *extras
			} else {
				next.Extra = 0
			}
		default:
			next.Publishes = w.AlwaysPublishing || !next.Publishes
		}
	}
	if next.Extra != w.shape.Extra {
		w.locked(func() {
			w.counts[map[bool]fault{true: stateAdded, false: stateRemoved}[next.Extra > 0]]++
			for _, p := range w.processes {
				if !p.dead && p.due.IsZero() {
					p.strike(killed)
				}
			}
		})
	}
	w.shape = next
	w.start()
}

// calm leaves only copies of the last shape, and waits until they have taken all input.
func (w *world) calm(copies int) {
	w.locked(func() {
		for _, p := range w.processes {
			if p.shape != w.shape && !p.dead && p.due.IsZero() {
				p.strike(killed)
			}
		}
	})
	time.Sleep(latest)
	if w.shape.Group == "" {
		copies = 1
	}
	want := w.model()["sums"]
	w.await(copies, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return !slices.ContainsFunc(users, func(user string) bool { return w.lastCommitted(user) != want[user] })
	})
}

// await keeps so many copies running until done is content, or patience is at an end.
func (w *world) await(copies int, done func() bool) {
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(time.Second) {
		if len(w.up()) < copies {
			w.start()
		} else if done() {
			return
		}
	}
}

// finish moves time on until all windows have closed and expired, stops the job, and judges what it has left.
func (w *world) finish(last []record) {
	now := time.Unix(0, 0).Add(3 * time.Hour)
	tick := func() {
		w.bus.tick(now)
		now = now.Add(time.Minute)
	}
	w.await(1, func() bool {
		tick()
		return w.difference() == "" && w.extraDifference(last) == ""
	})
	// An index empties its trash in the next batch.
	w.await(1, func() bool {
		tick()
		return w.strayEntry() == ""
	})
	for _, p := range w.processes {
		p.cancel()
	}
	for _, p := range w.processes {
		<-p.done
	}
	stray := w.strayEntry()
	w.mu.Lock()
	defer w.mu.Unlock()
	if stray != "" {
		w.fail(leftOver, "%s, and the index is that of %s", stray, w.layout.Index)
	}
	if diff := w.difference(); diff != "" {
		w.fail(wrongCount, "the states (-want +got): %s", diff)
	}
	if diff := w.extraDifference(last); diff != "" {
		w.fail(wrongCount, "the added state (-want +got): %s", diff)
	}
	w.judgePublished(last)
}

// up lists the processes that have not ended, and have not been told to.
func (w *world) up() []*process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return p.over })
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) intN(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rand.IntN(n)
}

func (w *world) later(d time.Duration, f func()) {
	w.pending.Go(func() {
		time.Sleep(d)
		f()
	})
}

// tracef and fail are called with the lock.
func (w *world) tracef(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf("%7.3f ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

func (w *world) fail(v verdict, format string, args ...any) {
	if w.failures[v] == "" {
		w.failures[v] = fmt.Sprintf(format, args...)
		w.tracef("FAILURE %s", v)
	}
}
