package plan_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// The golden plans and mistakes are in package trident, whose fluent calls build the graphs.

// A declared store can only describe itself, so any I/O of the planner would panic.
type declared struct {
	states.Store
	info states.StoreInfo
}

func (d declared) Info() states.StoreInfo { return d.info }

func store(name string, atomic, durable bool) states.Store {
	return declared{info: states.StoreInfo{Name: name, Shards: 1, Atomic: atomic, Durable: durable}}
}

// counting is a graph that counts a transactional spout into each state.
func counting(maps ...states.Map) plan.Graph {
	source := &plan.Node{Op: plan.Source, Name: "words", Spout: spouts.Fixed(tuple.Field[string]("word"))}
	graph := plan.Graph{Name: "counting", Nodes: []*plan.Node{source}}
	for _, state := range maps {
		shuffle := &plan.Node{Op: plan.Shuffle, Input: source}
		aggregate := &plan.Node{Op: plan.Aggregate, Input: shuffle, Combiner: ops.Count("count"), FeedsState: true}
		graph.Nodes = append(graph.Nodes, shuffle, aggregate, &plan.Node{Op: plan.Persist, Input: aggregate, Combiner: aggregate.Combiner, State: state})
	}
	return graph
}

func build(t *testing.T, graph plan.Graph) *plan.Plan {
	t.Helper()
	p, err := plan.Build(graph, plan.AllRules)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAStoreThatCannotFenceWeakensTheGuarantee(t *testing.T) {
	for kind, want := range map[states.Kind]string{
		states.NonTransactional: "state s, non-transactional in cache: at least once, unless a write lands late",
		states.Transactional:    "state s, transactional in cache: exactly once, unless a write lands late",
		states.Opaque:           "state s, opaque in cache: exactly once, unless a write lands late",
	} {
		p := build(t, counting(states.NewMap(store("cache", false, true), kind, "s")))
		if diff := cmp.Diff(want, p.Starts(plan.Persist)[0].String()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTheLogGoesToTheMostCapableStore(t *testing.T) {
	cache, first, second := store("cache", false, true), store("first", true, true), store("second", true, true)
	for name, c := range map[string]struct{ a, b, chosen, want states.Store }{
		"an atomic one":     {a: cache, b: second, want: second},
		"the first of two":  {a: first, b: second, want: first},
		"the user's choice": {a: first, b: cache, chosen: second, want: second},
	} {
		graph := counting(states.NewMap(c.a, states.Opaque, "a"), states.NewMap(c.b, states.Opaque, "b"))
		graph.Log = c.chosen
		if got := build(t, graph).Log; got != c.want {
			t.Errorf("%s: the log is in %s, want %s", name, got.Info().Name, c.want.Info().Name)
		}
	}
}

func TestAMistakeKeepsItsCause(t *testing.T) {
	cause := errors.New("no address")
	graph := counting(states.NewMap(store("first", true, true), states.Opaque, "s"))
	graph.Site, graph.Log = "main.go:7", declared{info: states.StoreInfo{Err: cause}}
	_, err := plan.Build(graph, plan.AllRules)
	if mistake, ok := errors.AsType[*report.Mistake](err); !ok || mistake.Site != graph.Site || !errors.Is(mistake, cause) {
		t.Errorf("got %v, want a mistake at %s that wraps %q", err, graph.Site, cause)
	}
}
