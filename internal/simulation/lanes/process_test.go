package lanes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	// sessionTimeout is how long a group waits for a member that it does not hear from.
	sessionTimeout = 2 * time.Second
	// latest is how long a write can be under way.
	latest = 3 * time.Second
)

// A process is one call of Run, or a reader.
type process struct {
	*world
	shape
	name   string
	stores []*store
	copies []*memgroup.Copy // the first is its group
	job    *trident.Job
	cancel func()
	done   chan struct{}

	// The world's lock guards these.
	dead, over                         bool // over is also for one that is stopping or has ended
	pausedUntil, noStore, noGroup, due time.Time
	// contested says that a process or a write may have been about which rightly ends this one.
	contested bool
	// disturbed says that something has happened which may keep a move from cleaning up.
	disturbed bool
	// fuse, if not 0, counts the calls until the aimed fault.
	fuse  int
	aimed fault
}

// A call would cross the network.
type call struct {
	op string
	// store counts from 1, and is 0 for the group's servers.
	store, shard int
	on           states.Key
	writes       bool
}

var errInjected = fmt.Errorf("injected: %w, %w", states.ErrUnavailable, spouts.ErrUnavailable)

func (w *world) newProcess(name string, s shape) *process {
	p := &process{world: w, shape: s, name: name, done: make(chan struct{})}
	for i := range w.Shards {
		p.stores = append(p.stores, &store{p, i})
	}
	return p
}

func (p *process) newCopy(group string) *memgroup.Copy {
	c := p.cluster.Copy(group, p.Lanes)
	c.Intercept = func(ctx context.Context, of memgroup.Call, effect func() error) error {
		return p.call(ctx, call{op: string(of.Op), on: states.Key{Name: of.On}, writes: of.Op == memgroup.Write || of.Op == memgroup.Publish}, effect)
	}
	p.copies = append(p.copies, c)
	return c
}

// logger puts the job's warnings in the trace.
func (p *process) logger() *slog.Logger {
	if !p.verbose {
		return nil
	}
	return slog.New(slog.NewTextHandler(p, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (p *process) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tracef("%s logs %s", p.name, line[:len(line)-1])
	return len(line), nil
}

func (p *process) call(ctx context.Context, c call, effect func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f, delay := p.fate(c)
	time.Sleep(delay)
	if !p.reaches(c) {
		return errInjected
	}
	var err error
	switch f {
	case failedBefore:
		return errInjected
	case failedAfter:
		_, err = effect(), errInjected
	case landedLate:
		p.later(time.Duration(p.intN(int(latest))), func() { _ = effect() })
		return errInjected
	case landedTwice:
		if err = effect(); p.intN(2) == 0 {
			err = effect() // The client has sent it again.
		} else {
			p.later(time.Duration(p.intN(int(latest))), func() { _ = effect() })
		}
	case echoed:
		err = effect()
		p.later(latest-time.Millisecond, func() { _ = effect() })
	default:
		err = effect()
	}
	if !p.reaches(c) {
		return errInjected
	}
	return err
}

// fate says what becomes of a call, and how long it takes to arrive.
func (p *process) fate(c call) (f fault, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.script != nil {
		f = p.script(p, c)
	}
	if !p.stormy || p.dead {
		return f, 0
	}
	if p.fuse--; p.fuse == 0 && !p.over {
		p.strike(p.aimed)
	}
	if c.writes || p.rand.IntN(8) == 0 {
		delay = time.Duration(p.rand.IntN(oneOf(p.rand, 2, 2, 10, 60))) * time.Millisecond
	}
	// A move has many calls, and starts again after any fault.
	if p.Odds == 0 || p.job == nil || p.rand.IntN(p.Odds) > 0 || (p.layout.Moving || !c.writes) && p.rand.IntN(4) > 0 {
		return "", delay
	}
	if f = oneOf(p.rand, failedBefore, failedAfter); c.writes {
		f = oneOf(p.rand, failedBefore, failedAfter, landedLate, landedTwice)
	}
	p.counts[f]++
	p.disturbed = true
	p.tracef("%s: %+v: %s", p.name, c, f)
	return f, delay
}

// reaches waits while the process is paused, whatever the call's context says.
func (p *process) reaches(c call) bool {
	for {
		p.mu.Lock()
		wait, cut, dead := time.Until(p.pausedUntil), p.noStore, p.dead
		if c.store == 0 {
			cut = p.noGroup
		}
		p.mu.Unlock()
		if dead || wait <= 0 {
			return !dead && !time.Now().Before(cut)
		}
		time.Sleep(wait)
	}
}

// strike is called with the world's lock.
func (p *process) strike(f fault) {
	p.tracef("%s: %s", p.name, f)
	p.counts[f]++
	if p.disturbed = true; p.layout.Moving && p.mover == p && f == killed {
		p.counts[killedInMove]++
	}
	length := time.Duration(200+p.rand.IntN(oneOf(p.rand, 1500, 6000, 14000))) * time.Millisecond
	switch end := time.Now().Add(length); f {
	case left:
		p.over = true
		p.cancel()
	case killed:
		p.dead, p.over = true, true
		p.later(time.Duration(p.rand.IntN(int(sessionTimeout))), p.cancel) // Until then its group counts on it.
	case cutFromStore:
		p.noStore = end
	case cutFromGroup:
		p.noGroup = end
		p.missGroup(length, false)
	case paused:
		p.pausedUntil = end
		p.missGroup(length, true)
	}
}

// missGroup drops the process from its group if it is silent for too long. It learns that a little after it is back.
func (p *process) missGroup(length time.Duration, asleep bool) {
	if length <= sessionTimeout || p.Group == "" {
		return
	}
	if asleep {
		p.counts[wokeAfterRebalance]++
	}
	p.later(sessionTimeout, p.copies[0].Drop)
	p.later(length+time.Duration(p.rand.IntN(2000))*time.Millisecond, p.copies[0].Wake)
}

// start runs a copy of the job as it is now deployed.
func (w *world) start() *process {
	p := w.newProcess(fmt.Sprint("copy ", len(w.processes)), w.shape)
	ctx, cancel := context.WithCancel(context.Background())
	job, err := p.build()
	must(err)
	w.mu.Lock()
	defer w.mu.Unlock()
	p.job, p.cancel, w.processes = job, cancel, append(w.processes, p)
	for _, other := range w.processes {
		if other != p && (other.due.IsZero() || time.Now().Before(other.due)) && (other.shape != p.shape || p.Group == "") {
			p.contested, other.contested, p.disturbed, other.disturbed = true, true, p.disturbed || !other.over && w.layout.Moving, true
		}
	}
	w.tracef("%s starts as %+v", p.name, p.shape)
	go func() {
		defer close(p.done)
		p.judgeEnd(ctx, job.Run(ctx))
	}()
	return p
}

func (p *process) judgeEnd(ctx context.Context, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tracef("%s ends: %v", p.name, err)
	p.over, p.due = true, time.Now().Add(latest)
	yields := errors.Is(err, trident.ErrReplaced) || errors.Is(err, trident.ErrOtherPlan)
	if fine := p.dead || err == nil && ctx.Err() != nil || yields && p.contested; !fine {
		p.fail(wrongError, "%s ends with %v", p.name, err)
	}
}
