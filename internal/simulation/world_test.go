package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	// stormSteps is how long faults go on. After that the job must finish, within maxSteps.
	stormSteps = 500
	maxSteps   = 20_000
)

// A world is one seed's run. Its goroutine is the scheduler: it waits until everything else is blocked, and then lets
// one thing happen.
type world struct {
	scenario
	gate
	outcome
	rand     *rand.Rand
	step     int
	calmOver bool
	stores   []*store
	outbox   *outbox // the log's store, if the job publishes
	reader   *trident.Reader[string, int64]

	// outside is the committer's database.
	outside struct{ txid, total int64 }

	processes []*process // all that were ever started
	running   []*process
	queries   []*query
	asked     int
	late      []*write // their callers have moved on
	downUntil int      // a step

	journal         []change
	versions        int
	commits         []commit
	judged          int64 // the last txid at whose commit the stores were looked at
	committing      bool  // a write of a state's keys, or the log's after it, is at the gate
	rollbacks       int
	landedUnawaited int
	// mayBeLost says that a fault may have destroyed committed data, and lost that the job has said so.
	mayBeLost, lost bool
	// finished says that an owner has come to the end of the input, and no store has gone back since it started.
	finished bool
}

// An outcome is what is kept of a run.
type outcome struct {
	counts map[fault]int
	trace  []string
	// failures has the first reason for each verdict, and is empty if all went well.
	failures map[verdict]string
}

// A process is one call of Run.
type process struct {
	*actor
	job       *trident.Job
	stopping  bool
	rollbacks int // before it started
	// lastSaw wrote the log that it last read.
	lastSaw, replacedBy *process
}

type query struct {
	*actor
	txid   int64 // the log's, when it began
	answer values
}

// simulate runs in a synctest bubble.
func simulate(seed uint64, adjust func(*scenario, *rand.Rand)) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), outcome: outcome{counts: map[fault]int{}, failures: map[verdict]string{}}}
	if w.scenario = newScenario(w.rand); adjust != nil {
		adjust(&w.scenario, w.rand)
	}
	for i, shards := range w.Shards {
		s := &store{world: w}
		for j := range shards {
			s.shards = append(s.shards, &shard{name: fmt.Sprintf("store %d.%d", i, j), items: map[states.Key]item{}})
		}
		w.stores = append(w.stores, s)
	}
	w.outbox = &outbox{store: w.stores[w.LogStore]}
	w.commits = []commit{{0, make(values, len(w.words)+1), place{offsets: make([]int, len(w.input))}}}
	var err error
	if w.reader, err = trident.NewReader[string, int64](w.state("sums")); err != nil {
		panic(err)
	}

	w.start()
	w.runUntil(func() bool { return w.lost || w.finished && len(w.running)+len(w.late) == 0 })
	if w.lost {
		w.count(endedLost)
	} else if !w.halted() {
		w.count(endedWhole)
		w.judgeEnd()
	}
	for _, p := range w.running {
		w.kill(p.actor)
	}
	w.ask(w.rand.IntN(2) == 0)
	w.runUntil(func() bool { return len(w.running)+len(w.queries) == 0 })

	for _, q := range w.queries {
		w.kill(q.actor)
		<-q.done
	}
	for _, p := range w.running {
		<-p.done
	}
	return w
}

func (w *world) runUntil(done func() bool) {
	for ; ; w.step++ {
		synctest.Wait()
		w.reap()
		w.calmOver = w.calmOver || w.commits[len(w.commits)-1].txid >= w.CalmUntil
		if w.step > maxSteps {
			w.fail(stuck, "no end after %d steps", maxSteps)
		}
		if w.halted() || done() {
			return
		}
		switch over := w.finished || w.lost; {
		case w.stormy() && w.strike():
		case !over && len(w.running) == 0 && w.step >= w.downUntil:
			w.start()
		case !over && w.Queried && len(w.queries) < 2 && w.rand.IntN(25) == 0:
			w.ask(w.rand.IntN(3) > 0)
		case w.rand.IntN(12) == 0:
			w.pause(time.Duration(1+w.rand.IntN(8)) * time.Millisecond)
		default:
			w.serveOne()
		}
	}
}

func (w *world) stormy() bool {
	return w.calmOver && w.step < stormSteps && !w.finished && !w.lost
}

// pause lets the bubble's clock run.
func (w *world) pause(d time.Duration) { <-time.After(d) }

// reap judges what has ended, and clears the gate of calls that were given up.
func (w *world) reap() {
	w.committing = false
	for _, c := range w.waiting() {
		if c.ctx.Err() != nil {
			w.abandon(c)
		} else if c.write != nil && !w.held(c) {
			w.committing = w.committing || strings.Contains(c.what, "undo") || w.keysAheadOfLog()
		}
	}
	w.running = slices.DeleteFunc(w.running, func(p *process) bool {
		if len(p.done) == 0 {
			return false
		}
		err := <-p.done
		w.tracef("%s ends, failed: %t", p.name, err != nil && !p.dead.Load())
		w.judgeRun(p, err)
		w.downUntil = w.step + w.rand.IntN(20)
		return true
	})
	w.queries = slices.DeleteFunc(w.queries, func(q *query) bool {
		if len(q.done) == 0 {
			return false
		}
		err := <-q.done
		w.tracef("%s ends with %v, failed: %t", q.name, q.answer, err != nil)
		w.judgeAnswer(q, err)
		return true
	})
}

func (w *world) spawn(name string, run func(context.Context) error) *actor {
	a := &actor{name: name, done: make(chan error, 1)}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), actorKey{}, a))
	a.cancel = cancel
	w.tracef("%s starts", name)
	go func() { a.done <- run(ctx) }()
	return a
}

func (w *world) start() {
	p := &process{job: w.newJob(), rollbacks: w.rollbacks}
	p.actor = w.spawn(fmt.Sprint("owner ", len(w.processes)), p.job.Run)
	w.processes, w.running = append(w.processes, p), append(w.running, p)
}

func (w *world) ask(drpc bool) {
	q, job := &query{txid: w.commits[len(w.commits)-1].txid}, w.processes[len(w.processes)-1].job
	w.asked++
	q.actor = w.spawn(fmt.Sprint("query ", w.asked), func(ctx context.Context) (err error) {
		if drpc {
			q.answer, err = w.askJob(ctx, job)
		} else {
			q.answer, err = w.askReader(ctx)
		}
		return err
	})
	w.queries = append(w.queries, q)
}

// serveOne lets one parked call or one late write go on.
func (w *world) serveOne() {
	calls := slices.DeleteFunc(w.waiting(), w.held)
	late := slices.DeleteFunc(slices.Clone(w.late), func(l *write) bool { return !w.over(l.underway) })
	if len(calls)+len(late) == 0 {
		w.step += 4
		w.pause(150 * time.Millisecond)
		return
	}
	if n := w.rand.IntN(len(calls) + len(late)); n < len(calls) {
		w.serve(calls[n])
	} else {
		w.land(late[n-len(calls)])
	}
}

func (w *world) land(l *write) {
	done, err := l.advance()
	w.tracef("%s: %s arrives late: done %t, %v", l.actor.name, l.what, done, err)
	if done {
		w.late = slices.DeleteFunc(w.late, func(other *write) bool { return other == l })
	}
	if l.landed > 0 {
		w.landedUnawaited++
	}
}

func (w *world) processOf(a *actor) *process {
	if at := slices.IndexFunc(w.processes, func(p *process) bool { return p.actor == a }); at >= 0 {
		return w.processes[at]
	}
	return nil
}

func (w *world) count(f fault) { w.counts[f]++ }

func (w *world) tracef(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

func (w *world) fail(v verdict, format string, args ...any) {
	if w.failures[v] == "" {
		w.failures[v] = fmt.Sprintf(format, args...)
		w.tracef("FAILURE %s", v)
	}
}

// halted reports whether the run cannot go on. It does after a wrong number, to show what comes of that.
func (w *world) halted() bool { return w.failures[wrongError] != "" || w.failures[stuck] != "" }
