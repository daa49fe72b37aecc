package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// closeGroup closes the lanes of each input after those that send to it, and once they have taken all that was sent.
func (m *move) closeGroup(ctx context.Context) (whole ledger.Standing, err error) {
	if err := m.checkGroup(ctx); err != nil {
		return whole, err
	}
	if err := m.announce(ctx); err != nil {
		return whole, err
	}
	lanes := make([][]ledger.Standing, len(m.from.Inputs))
	for i, input := range m.from.Inputs {
		lanes[i] = make([]ledger.Standing, len(input.Partitions))
		err := eachLane(ctx, m.from.Places(i), func(ctx context.Context, at ledger.Place) (err error) {
			if lanes[i][at.Partition], err = m.closeLane(ctx, at); err != nil {
				return fmt.Errorf("lane %s: %w", at, err)
			}
			return nil
		})
		if err != nil {
			return whole, err
		}
	}
	whole = m.from.Gather(lanes)
	clocks, err := clocksOfAll(m.from, lanes)
	if len(clocks) > 0 {
		whole.Streams[ledger.Clocks] = clocks
	}
	return whole, err
}

// checkGroup refuses a move that would fail, while the group can still go on.
func (m *move) checkGroup(ctx context.Context) error {
	if m.division == nil {
		return fmt.Errorf("%w: job %q runs in the group %q: join it with trident.WithGroup, or give that a group with no name to run the job alone again",
			ledger.ErrIncompatible, m.name, m.from.Group)
	}
	declared := func(input ledger.Input) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(input.States)), func(r ledger.Routing) bool { return r.By != "" })
	}
	for _, now := range m.want.inputs {
		if at := inputIndex(m.from.Inputs, now.Name); at >= 0 && declared(now) && declared(m.from.Inputs[at]) {
			if before := len(m.from.Inputs[at].Partitions); before != len(now.Partitions) {
				return fmt.Errorf("%w: stream %q had %d partitions and now has %d, so a key's records are no longer all in one: drop PartitionedBy",
					ledger.ErrIncompatible, now.Name, before, len(now.Partitions))
			}
		}
	}
	unused := m.from.Next(ledger.Aim{}, "", []ledger.Input{ledger.InputWithLog(m.home)})
	return ledger.New(m.ledgerConfig(unused.Places(0)[0], m.home)).Fits(ctx, m.from.Seed)
}

func (m *move) closeLane(ctx context.Context, at ledger.Place) (ledger.Standing, error) {
	log, err := m.locate(ctx, at)
	if err != nil {
		return ledger.Standing{}, err
	}
	input, cfg := m.from.Inputs[at.Input], m.laneConfig(at, log)
	drainer := m.drainer(at, log)
	if drainer != nil {
		cfg = drainer.ledgerConfig(at, log)
	}
	cfg.Closing = true
	l := ledger.New(cfg)
	defer l.Close()
	resume, err := l.TakeOver(ctx)
	switch {
	case err != nil || resume.Closed || input.Rows == "" || m.abandoned(input.Name):
	case drainer != nil:
		err = errors.Join((&runner{Engine: drainer, ledger: l}).run(ctx), ctx.Err())
	default:
		if err = m.checkDrained(ctx, at, resume.Positions[input.Name]); err != nil {
			_, overtaken := l.TakeOver(ctx) // Another process may have taken the rows meanwhile.
			err = cmp.Or(overtaken, err)
		}
	}
	if err != nil {
		return ledger.Standing{}, err
	}
	return l.Seal(ctx)
}

// abandoned reports whether nothing is left in the topology that an old input's rows were for.
func (m *move) abandoned(name string) bool {
	input := m.from.Inputs[inputIndex(m.from.Inputs, name)]
	kept := func(s *state) bool { _, written := input.States[s.name]; return written }
	return m.division.segment(name) == nil && !slices.ContainsFunc(m.program.states, kept) &&
		!slices.ContainsFunc(input.Sends, func(to string) bool { return !m.abandoned(to) })
}

// drainer makes an engine that takes an old topic's rows where they were meant to go, and nowhere new. It is nil if the
// topology has changed too much for that.
func (m *move) drainer(at ledger.Place, log states.Store) *Engine {
	d, old := m.division, m.from.Inputs[at.Input]
	sameRows := func(topic string) bool {
		return d.wires[topic] != nil && d.wires[topic].rows == m.from.Inputs[inputIndex(m.from.Inputs, topic)].Rows
	}
	if old.Rows == "" || !sameRows(old.Name) {
		return nil
	}
	lane, now := d.share(at, d.segment(old.Name), true), d.inputs[inputIndex(d.inputs, old.Name)]
	lane.omitted = func(n *plan.Node) bool {
		switch name := n.State.Settings().Name; n.Op {
		case plan.Persist, plan.Dedupe:
			routing, written := old.States[name]
			return !written || !reflect.DeepEqual(routing, now.States[name])
		case plan.Send:
			return !slices.Contains(old.Sends, n.Name) || !sameRows(n.Name)
		}
		return n.Op == plan.Publish && log != m.log
	}
	e, err := m.engineOf(lane)
	if err != nil || len(e.program.states) != len(m.laneConfig(at, log).States) {
		return nil
	}
	for _, to := range old.Sends {
		if !m.abandoned(to) && !slices.ContainsFunc(e.program.all(plan.Send), func(n *node) bool { return n.Name == to }) {
			return nil
		}
	}
	e.monitor, e.committed = newMonitor(d.plan, nil), new(atomic.Int64)
	return e
}

// checkDrained fails if a lane has rows left to read.
func (m *move) checkDrained(ctx context.Context, at ledger.Place, from spouts.Positions) error {
	input := m.from.Inputs[at.Input]
	spout := m.division.group.TopicOf(m.from.Group, input.Name).Receive(at.Partition, true)
	source, err := spout.Open(ctx, spouts.Span{From: from, Logger: m.cfg.Logger})
	if err != nil {
		return err
	}
	defer source.Close()
	out := spouts.Emitter{Columns: tuple.SchemaOf(groups.Message).Columns()}
	out.Flush = func(int, func(int) string) error {
		defer out.Columns[0].Reset()
		for _, message := range tuple.Values[[]byte](out.Columns[0]) {
			if h, err := parseHeader(message); err != nil {
				return err
			} else if h.layout == tagOf(m.from) && h.rows > 0 {
				return fmt.Errorf("%w: topic %q still has rows %s, which this topology would handle otherwise: "+
					"run the former program once, with a group that has no name, and then this one", ledger.ErrIncompatible, input.Name, input.Rows)
			}
		}
		return nil
	}
	for {
		piece, err := source.Next(ctx, spouts.ChunkRows)
		if err == io.EOF { //nolint:errorlint // A wrapped one is a connection that was cut.
			return nil
		}
		if err == nil && piece.Emit != nil {
			err = piece.Emit(ctx, &out)
		}
		if release(m.cfg.Logger, piece); err != nil {
			return err
		}
	}
}
