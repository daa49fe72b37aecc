package exec

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// An answer of the servers serves for probeLife, and is waited for up to probeTimeout.
const (
	probeLife    = time.Second
	probeTimeout = 2 * time.Second
)

// A prober asks the servers what a job would not notice while it is idle or stuck. It works only for callers of Status,
// one at a time.
type prober struct {
	stores []*pinger
	turn   chan struct{}
	last   probe
}

// A probe is what the servers said. It never changes.
type probe struct {
	at     time.Time
	stores error
	lags   map[*laneWatch][]report.Lag
}

// A place is how far a lane has committed.
type place struct {
	lane      *laneWatch
	positions ledger.Streams
}

func newProber(p *plan.Plan) prober {
	var stores []*pinger
	for _, n := range slices.Concat(p.Starts(plan.Persist), p.Starts(plan.Dedupe)) {
		if store := n.State.Store(); !slices.ContainsFunc(stores, func(p *pinger) bool { return p.store == store }) {
			stores = append(stores, &pinger{store: store})
		}
	}
	return prober{stores: stores, turn: make(chan struct{}, 1)}
}

// get calls places only once it has its turn, since an older place would overstate the lag.
func (p *prober) get(ctx context.Context, places func() []place) probe {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return probe{stores: fmt.Errorf("the servers were not asked: %w", ctx.Err())}
	}
	all := places()
	isNew := func(at place) bool { _, known := p.last.lags[at.lane]; return !known }
	if time.Since(p.last.at) < probeLife && !slices.ContainsFunc(all, isNew) {
		return p.last
	}
	found := p.ask(ctx, all)
	if ctx.Err() == nil { // One caller's impatience says nothing of the servers.
		p.last = found
	}
	return found
}

func (p *prober) ask(ctx context.Context, places []place) probe {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var calls sync.WaitGroup
	errs := make([]error, len(p.stores))
	for i, store := range p.stores {
		calls.Go(func() { errs[i] = store.ping(ctx) })
	}
	questions := questionsOf(places)
	for _, q := range questions {
		calls.Go(func() { q.err = safely(func() (err error) { q.lag, err = q.gauge.Lag(ctx, q.at); return err }) })
	}
	calls.Wait()

	found := probe{at: time.Now(), stores: errors.Join(errs...), lags: map[*laneWatch][]report.Lag{}}
	for _, at := range places {
		found.lags[at.lane] = nil
	}
	for _, q := range questions {
		for _, lane := range q.lanes {
			found.lags[lane] = append(found.lags[lane], q.answer(lane.only))
		}
	}
	return found
}

// A pinger has one read of its store under way at most. The read may outlast its context, since go-redis by default waits
// for a timeout of its own, and a store that hangs must not take the status with it.
type pinger struct {
	store  states.Store
	answer chan error // of a read that was given up on, or nil
}

func (p *pinger) ping(ctx context.Context) (err error) {
	if p.answer == nil || len(p.answer) > 0 {
		answer := make(chan error, 1)
		p.answer = answer
		go func() {
			// The next caller may wait for this read, so it does not end with this one.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
			defer cancel()
			answer <- safely(func() error { return ledger.Ping(ctx, p.store) })
		}()
	}
	select {
	case err = <-p.answer:
		p.answer = nil
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("the store %s does not answer: %w", p.store.Info().Name, err)
	}
	return nil
}

// A question is one call of a gauge. The lanes that divide a stream share one.
type question struct {
	stream string
	gauge  spouts.Gauge
	at     spouts.Positions
	lanes  []*laneWatch

	lag map[string]int64
	err error
}

func questionsOf(places []place) (questions []*question) {
	divided := map[string]*question{}
	for _, at := range places {
		for _, n := range at.lane.sources {
			gauge, ok := n.Spout.(spouts.Gauge)
			if !ok {
				continue
			}
			only, q := at.lane.only, divided[n.Name]
			if only == "" || q == nil {
				q = &question{stream: n.Name, gauge: gauge, at: spouts.Positions{}}
				questions = append(questions, q)
			}
			if q.lanes = append(q.lanes, at.lane); only == "" {
				maps.Copy(q.at, at.positions[n.Name])
			} else if divided[n.Name] = q; at.positions[n.Name][only] != nil {
				q.at[only] = at.positions[n.Name][only]
			}
		}
	}
	return questions
}

// answer gives the lag of one partition, or of all if only is empty.
func (q *question) answer(only string) report.Lag {
	if only == "" {
		return report.Lag{Stream: q.stream, Partitions: q.lag, Err: q.err}
	}
	if records, reached := q.lag[only]; reached {
		return report.Lag{Stream: q.stream, Partitions: map[string]int64{only: records}}
	}
	return report.Lag{Stream: q.stream, Err: q.err}
}
