package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gotrident/go-trident/internal/commit"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

var errLayoutBehind = ledger.Lost("the job's batch log has been moved, but its layout does not say where to: its store was flushed or rolled back")

// readLayout gives the first layout for a job that has no other.
func (e *Engine) readLayout(ctx context.Context) (_ *ledger.Layout, err error) {
	defer catch(&err)
	if e.home == nil {
		return ledger.FirstLayout(e.name, e.log), nil
	}
	y, err := ledger.ReadLayout(ctx, e.home, e.name)
	if y != nil || err != nil {
		return y, err
	}
	if e.cfg.FormerOutput != nil && e.log == e.home {
		y = ledger.FirstLayout(e.name, e.cfg.FormerOutput)
		if there, err := y.Places(0)[0].HasLog(ctx, e.cfg.FormerOutput); there || err != nil {
			return y, err
		}
	}
	return ledger.FirstLayout(e.name, e.log), nil
}

// settle moves the job until it is laid out as wished. Any process may finish a move that another has begun, and of
// those that race, one wins.
func (e *Engine) settle(ctx context.Context, want wish) (*ledger.Layout, error) {
	for moved := false; ; moved = true {
		y, err := e.readLayout(ctx)
		switch {
		case err != nil || want.metBy(y, e.log):
			return y, err
		case moved && y.Aim != want.aim:
			return nil, fmt.Errorf("%w %q while it was moved", ledger.ErrReplaced, e.name)
		}
		m := &move{Engine: e, from: y, want: want}
		if err := m.run(ctx); err != nil {
			return nil, fmt.Errorf("moving the job: %w", m.unlessOvertaken(ctx, err))
		}
	}
}

// A move takes a job from one layout to the next: it closes every old lane, seeds new ones, and stores the new layout.
// A group's lanes always move to a single one, so that each change of the topology is checked as in a job that runs
// alone. Nothing that a move writes before it stores the layout is seen by anyone who runs the job.
type move struct {
	*Engine
	from *ledger.Layout
	want wish
}

func (m *move) run(ctx context.Context) error {
	closeAll, group, inputs := m.closeAlone, m.want.aim.Group, m.want.inputs
	if m.from.Group != "" {
		closeAll, group = m.closeGroup, ""
	}
	if group == "" {
		inputs = []ledger.Input{ledger.InputWithLog(m.log)}
	}
	standing, err := closeAll(ctx)
	if err != nil {
		return err
	}
	to := m.from.Next(m.want.aim, group, inputs)
	if to.Moving = group != m.want.aim.Group; group == "" {
		err = m.seed(ctx, to.Places(0)[0], m.log, standing)
	} else {
		standing.Open = nil // Its batch has been undone, and a group has no committer that could have seen it.
		to.Seed, err = standing, m.scatter(ctx, to, standing)
	}
	if err != nil {
		return err
	}
	sweep, err := m.reindex(ctx, to, standing)
	if err != nil {
		return err
	}
	if err := m.from.Replace(ctx, m.home, to); err != nil {
		return err
	}
	m.cfg.Logger.Info("the job has moved", "group", group, "generation", to.Generation, "committed", standing.TxID)
	if err := sweep(ctx); err != nil {
		m.cfg.Logger.Warn("the old layout's index entries stay behind, unused", "error", err)
	}
	return nil
}

// unlessOvertaken makes an error one to try again after, if another process can have caused it.
func (m *move) unlessOvertaken(ctx context.Context, err error) error {
	if faultOf(err).Remedy == commit.Wait {
		return err
	}
	now, unread := m.readLayout(ctx)
	if unread != nil {
		return unread
	}
	if errors.Is(err, ledger.ErrReplaced) || !now.Same(m.from) {
		return fmt.Errorf("another process is at work (%v): %w", err.Error(), states.ErrConflict)
	}
	return err
}

// announce tells every member to stop its lanes, and every later process to finish the move.
func (m *move) announce(ctx context.Context) error {
	marked := *m.from
	marked.Aim, marked.Moving = m.want.aim, true
	if err := m.from.Replace(ctx, m.home, &marked); err != nil {
		return err
	}
	m.from = &marked
	return nil
}

func (m *move) closeAlone(ctx context.Context) (ledger.Standing, error) {
	at := m.from.Places(0)[0]
	log, err := m.locate(ctx, at)
	if err != nil {
		return ledger.Standing{}, err
	}
	cfg := m.ledgerConfig(at, log)
	cfg.Closing = true
	l := ledger.New(cfg)
	defer l.Close()
	resume, err := l.TakeOver(ctx) // It refuses a topology that does not fit, before anything has been written.
	if err == nil && resume.Closed && !m.from.Moving {
		err = errLayoutBehind
	}
	if err == nil {
		err = m.announce(ctx)
	}
	if err != nil {
		return ledger.Standing{}, err
	}
	return l.Seal(ctx)
}

// locate finds the store of an old lane's log.
func (m *move) locate(ctx context.Context, at ledger.Place) (states.Store, error) {
	input := at.Layout.Inputs[at.Input]
	if !input.Outbox {
		return m.home, nil
	}
	var outboxes []states.Store
	if m.log != m.home {
		outboxes = append(outboxes, m.log)
	}
	if m.cfg.FormerOutput != nil {
		outboxes = append(outboxes, m.cfg.FormerOutput)
	}
	if m.division != nil {
		outboxes = append(outboxes, m.division.group.Log())
	}
	if len(outboxes) == 0 {
		return nil, fmt.Errorf("%w: job %q has its batch log in %s, where it no longer publishes: name that output with trident.WithFormerOutput",
			ledger.ErrIncompatible, m.name, input.Log)
	}
	// Several may have the same logs. The sinks' comes first, since only through that can a lane's last rows be published.
	for _, outbox := range outboxes {
		if there, err := at.HasLog(ctx, outbox); there || err != nil {
			return outbox, err
		}
	}
	return outboxes[0], nil
}

func eachLane(ctx context.Context, places []ledger.Place, f func(context.Context, ledger.Place) error) error {
	return ledger.EachLane(ctx, places, func(ctx context.Context, at ledger.Place) error {
		return safely(func() error { return f(ctx, at) })
	})
}

// scatter seeds the lanes of a group, each with its own partition's position and clock.
func (m *move) scatter(ctx context.Context, to *ledger.Layout, whole ledger.Standing) error {
	for i, input := range to.Inputs {
		var starts []spouts.Positions
		if input.Rows != "" {
			var err error
			if starts, err = m.division.group.Topic(input.Name).Create(ctx, len(input.Partitions)); err != nil {
				return err
			}
		}
		err := eachLane(ctx, to.Places(i), func(ctx context.Context, at ledger.Place) error {
			partition, position := input.Partitions[at.Partition], spouts.Positions{}
			if starts != nil {
				position = starts[at.Partition]
			} else if read := whole.Streams[input.Name][partition]; read != nil {
				position[partition] = read
			}
			own := whole
			own.Streams, own.Retired = ledger.Streams{input.Name: position}, nil
			clocks, err := clocksOfLane(whole.Streams[ledger.Clocks], input.Name, partition)
			if err != nil {
				return err
			}
			if len(clocks) > 0 {
				own.Streams[ledger.Clocks] = clocks
			}
			return m.seed(ctx, at, m.division.segment(input.Name).Log, own)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *move) seed(ctx context.Context, at ledger.Place, log states.Store, from ledger.Standing) error {
	l := ledger.New(m.laneConfig(at, log))
	defer l.Close()
	return l.Seed(ctx, from)
}

// laneConfig has those of the topology's states that the lane writes.
func (m *move) laneConfig(at ledger.Place, log states.Store) ledger.Config {
	cfg := m.ledgerConfig(at, log)
	if at.Layout.Group != "" {
		cfg.States = slices.DeleteFunc(cfg.States, func(s ledger.StateConfig) bool {
			_, written := at.Layout.Inputs[at.Input].States[s.Map.Settings().Name]
			return !written
		})
	}
	return cfg
}
