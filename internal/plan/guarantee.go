package plan

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// guarantee says what a state or a sink promises, given its spout, its kind of state and its store.
func (n *Node) guarantee() string {
	switch {
	case slices.ContainsFunc(n.sources(), func(s *Node) bool { return s.Spout.Info().Kind == spouts.NonTransactional }):
		return "no promise"
	case n.Op == Publish:
		return "exactly once"
	case !n.State.Store().Info().Atomic && n.State.Settings().Kind == states.NonTransactional:
		return "at least once, unless a write lands late"
	case n.State.Settings().Kind == states.NonTransactional:
		return "at least once"
	case !n.State.Store().Info().Atomic:
		return "exactly once, unless a write lands late"
	}
	return "exactly once"
}

// checkStates chooses the log's store, and refuses every state that could lose or double data in silence.
func (p *Plan) checkStates(g *Graph) (found mistakes) {
	var valid []*Node
	named := map[string]*Node{}
	for _, n := range g.Nodes {
		if n.Op != Persist && n.Op != Dedupe {
			continue
		}
		name := n.State.Settings().Name
		if err := n.State.Validate(); err != nil {
			found.add(n.Site, "%w", err)
			continue
		}
		for _, name := range []string{name, n.IndexName()} {
			if first := named[name]; first != nil && name != "" {
				found.add(n.Site, "state %q is already written at %s: give each PersistAggregate a state of its own", name, first.Site)
			}
			named[name] = n
		}
		if valid = append(valid, n); n.Stored() != nil {
			if _, err := n.State.Codec(n.Stored()); err != nil {
				found.add(n.Site, "%w", err)
			}
		}
		for _, source := range n.sources() {
			p.checkSpout(source, n, &found)
		}
	}
	p.Log = g.logOfSinks(&found)
	for _, store := range []states.Store{g.Log, p.Log} {
		if store == nil {
			continue
		}
		if err := states.NewMap(store, states.Opaque, "log").Validate(); err != nil {
			found.add(g.Site, "the store of the batch log: %w", err)
			return found
		}
	}
	home := g.Log
	if _, outbox := home.(states.Outbox); outbox {
		home = nil // Only its sessions can read it.
	}
	if p.Home = chooseLog(home, valid); p.Log == nil {
		p.Log = p.Home
	}
	for _, n := range valid {
		state, log := n.State.Store().Info(), p.Log.Info()
		switch name := n.State.Settings().Name; {
		case log.Durable && !state.Durable:
			found.add(n.Site, "state %q is in %s, but the batch log is in %s: a restart would resume without the state's counts; keep every state in a durable store",
				name, state.Name, log.Name)
		case state.Durable && !log.Durable:
			found.add(n.Site, "state %q is in %s, but the batch log is in %s: a restart would count the input again; keep the log in a durable store",
				name, state.Name, log.Name)
		}
	}
	return found
}

func (p *Plan) checkSpout(root, n *Node, found *mistakes) {
	state := n.State.Settings()
	switch kind := root.Spout.Info().Kind; {
	case kind == spouts.Opaque && state.Kind == states.Transactional:
		found.add(n.Site, "state %q is transactional, but the spout of stream %q is opaque and may replay a batch with other records: make the state opaque, or the spout transactional",
			state.Name, root.Name)
	case kind == spouts.NonTransactional && state.Kind != states.NonTransactional:
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s: state %q is %v, but the spout of stream %q is non-transactional, so a crash may lose or repeat records",
			n.Site, state.Name, state.Kind, root.Name))
	}
}

// logOfSinks is where the output goes, and so the log, since a batch has one commit point. It is nil if the log
// is in no outbox.
func (g *Graph) logOfSinks(found *mistakes) (first states.Store) {
	if _, outbox := g.Log.(states.Outbox); outbox {
		first = g.Log
	}
	for _, n := range g.Nodes {
		switch log := n.Sink.Log; {
		case log == nil || n.Sink.Err != nil:
		case first == nil:
			first = log
		case !reflect.ValueOf(log).Comparable() || first != states.Store(log):
			found.add(n.Site, "%s commits with a batch log of its own, but the log is elsewhere: make all sinks from one output, and drop WithLogStore", n.Sink.Name)
		}
	}
	return first
}

// chooseLog prefers a durable store, then an atomic one, then the first.
func chooseLog(chosen states.Store, persists []*Node) states.Store {
	if chosen != nil {
		return chosen
	}
	best := -1
	for _, n := range persists {
		info, rank := n.State.Store().Info(), 0
		if info.Durable {
			rank += 2
		}
		if info.Atomic {
			rank++
		}
		if rank > best {
			best, chosen = rank, n.State.Store()
		}
	}
	return chosen
}
