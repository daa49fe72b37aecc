package exec

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A division is a plan for a group, with all that laying it out needs worked out once.
type division struct {
	group groups.Group
	// plan has no segments if the topology cannot run in a group, and the job is only to leave one.
	plan  *plan.Plan
	wires map[string]*wire // by topic
	// inputs has one for each segment. Those of streams lack their partitions.
	inputs []ledger.Input
	aim    ledger.Aim
}

func newDivision(group groups.Group, p *plan.Plan, alone *program) (*division, error) {
	d := &division{group: group, plan: p, wires: map[string]*wire{}}
	for _, send := range p.Starts(plan.Send) {
		var err error
		if d.wires[send.Name], err = newWire(p, send); err != nil {
			return nil, err
		}
	}
	for _, s := range p.Segments {
		d.inputs = append(d.inputs, d.describe(s))
	}
	if p.Group != "" {
		// The order of the calls that built the topology does not matter, nor does any step that stores nothing.
		shapes, inputs := map[string]ledger.Shape{}, map[string]ledger.Input{}
		for _, s := range alone.states {
			shapes[s.name] = s.config.Shape
		}
		for _, input := range d.inputs {
			inputs[input.Name] = input
		}
		sum := sha256.Sum256(slices.Concat(mustJSON(p.Name), mustJSON(shapes), mustJSON(inputs)))
		d.aim = ledger.Aim{Group: p.Group, Plan: fmt.Sprintf("%x", sum[:8])}
	}
	return d, nil
}

func (d *division) describe(s *plan.Segment) ledger.Input {
	input := ledger.InputWithLog(s.Log)
	input.Name, input.States = s.Name(), map[string]ledger.Routing{}
	if s.Lanes > 0 {
		input.Rows = d.wires[input.Name].rows
	}
	for i := range s.Lanes {
		input.Partitions = append(input.Partitions, strconv.Itoa(i))
	}
	for _, n := range s.Nodes {
		switch n.Op {
		case plan.Send:
			input.Sends = append(input.Sends, n.Name)
		case plan.Persist, plan.Dedupe:
			routing, sessions := ledger.Routing{Fields: n.Route.Fields, By: n.Route.By}, ledger.Routing{By: n.Route.By}
			for _, place := range routing.Fields {
				sessions.Fields = append(sessions.Fields, place+1) // See listKey.
			}
			if len(routing.Fields) == len(n.Fields) && slices.IsSorted(routing.Fields) {
				routing.Fields = nil
			}
			if input.States[n.State.Settings().Name] = routing; n.IndexName() != "" {
				input.States[n.IndexName()] = sessions
			}
		}
	}
	slices.Sort(input.Sends)
	return input
}

func (d *division) segment(input string) *plan.Segment {
	if at := inputIndex(d.inputs, input); at >= 0 {
		return d.plan.Segments[at]
	}
	return nil
}

// list gives the inputs with the partitions that the streams have now, in the order of their numbers.
func (d *division) list(ctx context.Context) (_ []ledger.Input, err error) {
	defer catch(&err)
	inputs := slices.Clone(d.inputs)
	for i, s := range d.plan.Segments {
		divider, ok := s.Nodes[0].Spout.(spouts.Divider)
		if !ok {
			continue
		}
		partitions, err := divider.Partitions(ctx)
		if err == nil && len(partitions) == 0 {
			err = fmt.Errorf("%w: it has no partitions yet", spouts.ErrUnavailable)
		}
		if err == nil && slices.Contains(partitions, "") {
			err = errors.New("a partition with no name cannot be a lane: name it")
		}
		if err != nil {
			return nil, fmt.Errorf("stream %q: %w", s.Name(), err)
		}
		inputs[i].Partitions = slices.SortedFunc(slices.Values(partitions), func(a, b string) int {
			return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
		})
	}
	return inputs, nil
}

// A wish is the layout that a process wants. Its zero value is to run alone.
type wish struct {
	aim    ledger.Aim
	inputs []ledger.Input
}

// metBy reports whether the job can run as it is laid out. log is where it has its log when it runs alone.
func (w wish) metBy(y *ledger.Layout, log states.Store) bool {
	if y.Moving || y.Aim != w.aim {
		return false
	}
	if w.aim.Group == "" {
		return y.Inputs[0].Outbox == ledger.InputWithLog(log).Outbox
	}
	return !slices.ContainsFunc(w.inputs, func(input ledger.Input) bool {
		has := y.Inputs[inputIndex(y.Inputs, input.Name)].Partitions
		return slices.ContainsFunc(input.Partitions, func(p string) bool { return !slices.Contains(has, p) })
	})
}
