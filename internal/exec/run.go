package exec

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gotrident/go-trident/internal/commit"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A runner is one owner of one log. It carries out the state machine's actions.
type runner struct {
	*Engine
	// ledger is nil until a job that runs alone has found its log.
	ledger  *ledger.Ledger
	watch   *laneWatch
	history history
	bad     badRecords
	term    *term // nil between terms
	// lost is what a lane has found missing. It counts only if the lane has not changed hands, since the next owner's
	// commits let a topic drop messages.
	lost error
	// grace fires when a stop has waited long enough. It is nil until the job is asked to stop.
	grace <-chan time.Time
}

// Run processes the streams until they end, the context does, or a fault cannot be cured.
func (e *Engine) Run(ctx context.Context) error {
	if !e.running.CompareAndSwap(false, true) {
		return errors.New("the job is running already")
	}
	defer e.running.Store(false)
	if len(e.program.sources) == 0 {
		return nil
	}
	if e.inGroup() {
		return e.runInGroup(ctx)
	}
	r := &runner{Engine: e}
	defer func() {
		if r.ledger != nil {
			r.ledger.Close()
		}
	}()
	return r.run(ctx)
}

func (r *runner) run(ctx context.Context) (err error) {
	lane := cmp.Or(r.program.lane, new(share))
	r.watch = r.monitor.open(lane.String(), lane.only, r.program.sources)
	defer func() {
		if r.program.lane != nil && errors.Is(err, ledger.ErrReplaced) {
			r.watch.close(nil) // That is how a lane changes hands.
		} else {
			r.watch.close(err)
		}
	}()
	defer r.endTerm()

	machine := commit.Machine{MaxPending: r.cfg.MaxPending, Retries: r.cfg.Retries}
	actions := []commit.Action{{Kind: commit.TakeOver}}
	for {
		for len(actions) > 0 {
			action := actions[0]
			switch actions = actions[1:]; action.Kind {
			case commit.TakeOver:
				actions = machine.Step(r.takeOver(ctx, action))
			case commit.Start:
				r.term.start(action.TxID)
			case commit.Commit:
				r.term.startCommit(action.TxID)
			case commit.Drop:
				r.term.drop(action.TxID)
			case commit.Finish:
				if _, panicked := errors.AsType[*panicError](action.Err); panicked {
					r.cfg.Logger.Error("the job ends with a panic", logAttrs(action.Err)...)
				}
				return action.Err
			}
		}
		event, ok := r.await(ctx)
		if !ok {
			r.cfg.Logger.Warn("stopping without the open batches, which the next run does again", "waited", r.cfg.Grace)
			return nil
		}
		actions = machine.Step(event)
	}
}

func (e *Engine) ledgerConfig(at ledger.Place, log states.Store) ledger.Config {
	cfg := ledger.Config{Topology: e.name, Log: log, Place: at, Member: e.member, Spouts: map[string]spouts.Spout{}, Logger: e.cfg.Logger}
	for _, n := range e.program.sources {
		cfg.Spouts[n.Name] = guardedSpout{n.Spout, n}
	}
	for _, s := range e.program.states {
		cfg.States = append(cfg.States, s.config)
	}
	return cfg
}

// await gives the term's next event, or false if a stop has run out of time.
func (r *runner) await(ctx context.Context) (commit.Event, bool) {
	stop := ctx.Done()
	if r.grace != nil {
		stop = nil
	}
	select {
	case <-stop:
		r.grace = time.After(r.cfg.Grace)
		return commit.Event{Kind: commit.Stopping}, true
	case <-r.grace:
		return commit.Event{}, false
	case event := <-r.term.events:
		if event.Kind == commit.Committed {
			r.noteCommit(r.term.batches[event.TxID])
		}
		if r.program.lane != nil && errors.Is(event.Fault.Err, ledger.ErrDataLost) {
			r.lost, event.Fault.Remedy = event.Fault.Err, commit.Wait // The next take-over tells.
		}
		return event, true
	}
}

func (r *runner) noteCommit(b *batch) {
	r.bad = b.bad
	r.logBadRecords(b)
	r.term.retire(b)
	r.history.forget(b.txid)
	r.advance(b.txid, b.positions)
	if lane := r.program.lane; b.pulse != nil {
		lane.pulses.committed(lane.String(), *b.pulse)
	}
	r.watch.committed()
}

func (r *runner) takeOver(ctx context.Context, action commit.Action) commit.Event {
	r.endTerm()
	if action.Err != nil {
		r.cfg.Logger.Warn("the job will try again", logAttrs(action.Err, "in", action.Delay)...)
		r.watch.failed(action.Err)
	}
	select {
	case <-ctx.Done():
	case <-time.After(action.Delay):
	}
	resume, err := r.tryTakeOver(ctx)
	if err == nil && resume.Unbroken {
		err = r.lost
	}
	var c *clocks
	if err == nil {
		r.lost = nil
		c, err = loadClocks(r.program, resume.Positions[ledger.Clocks])
	}
	switch {
	case ctx.Err() != nil:
		return commit.Event{Kind: commit.Stopping}
	case err != nil:
		return commit.Event{Kind: commit.Failed, Fault: faultOf(err)}
	}
	r.history.resume(resume)
	r.advance(resume.TxID, resume.Positions)
	r.cfg.Logger.Info("the job is running", "committed", resume.TxID)
	r.watch.resumed(resume, r.ledger.CommittedAt(), c)
	r.term = r.startTerm(ctx, resume.Positions, c)
	return commit.Event{Kind: commit.TookOver, TxID: resume.TxID}
}

func (r *runner) tryTakeOver(ctx context.Context) (_ ledger.Resume, err error) {
	defer catch(&err)
	if err := ctx.Err(); err != nil {
		return ledger.Resume{}, err
	}
	if r.ledger != nil {
		return r.ledger.TakeOver(ctx)
	}
	y, err := r.settle(ctx, wish{})
	if err != nil {
		return ledger.Resume{}, err
	}
	r.ledger = ledger.New(r.ledgerConfig(y.Places(0)[0], r.log))
	resume, err := r.ledger.TakeOver(ctx)
	if errors.Is(err, ledger.ErrClosed) {
		if now, _ := r.readLayout(ctx); now != nil && now.Same(y) {
			err = errLayoutBehind
		}
	}
	return resume, err
}

// advance tells queries and spouts how far the log is.
func (r *runner) advance(txid int64, positions ledger.Streams) {
	r.committed.Store(txid)
	for _, n := range r.program.sources {
		acker, ok := n.Spout.(spouts.Acker)
		if !ok {
			continue
		}
		if err := safely(func() error { acker.Ack(positions[n.Name]); return nil }); err != nil {
			r.cfg.Logger.Warn("a spout did not take its Ack", logAttrs(err, "stream", n.Name)...)
		}
	}
}

func (r *runner) endTerm() {
	if r.term != nil {
		r.term.end()
		r.term = nil
	}
}
