package plan

import (
	"slices"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// Timing is how an EventTime moves the watermark, and what it does with late rows that no Tap takes.
type Timing struct {
	Lateness, Idle, Leap time.Duration
	CloseAtEnd           bool
	Late                 LatePolicy
}

// A LatePolicy is what becomes of late rows.
type LatePolicy int

// The policies. Unchosen is a mistake.
const (
	Unchosen LatePolicy = iota
	DropLate
	TapLate
	RejectLate
)

// TimeField is the field of a node that is a clock.
func (n *Node) TimeField() tuple.Spec { return slices.Concat(n.Function.In, n.Function.Out)[0] }

func (n *Node) clock() *Node {
	switch n.Op {
	case EventTime, ProcessingTime, Number:
		return n
	case Persist:
		if at := slices.IndexFunc(n.upstream(), func(up *Node) bool { return up.Op == Each && up.Window != nil }); at >= 0 && n.Window != nil {
			return n.upstream()[at].Input.Clock
		}
	case Each, Query, Project, Shuffle, Dedupe, Merge, Partitioned, Send, Receive:
		first := n.Input.Clock
		other := func(input *Node) bool {
			c := input.Clock
			return c == nil || c.Op != first.Op || c.Name != first.Name || c.TimeField().Name != first.TimeField().Name
		}
		if first != nil && !slices.ContainsFunc(n.MoreInputs, other) && n.Function.Out.Index(first.TimeField().Name) < 0 {
			return first
		}
	}
	return nil
}

func (c checker) applyClock() tuple.Schema {
	if c.Op == Number && c.Name == "" {
		c.report("Number needs a name to store its counter under")
	}
	if c.Op != EventTime {
		return c.extend(c.Function)
	}
	if c.Timing.Late == Unchosen {
		c.report("EventTime must say what becomes of late records: call DropLate, SplitLate or RejectLate on it")
	}
	for up := c.Input; up.Op != Source && !c.unknown; up = up.Input {
		if up.Op != Each && up.Op != Project && up.Op != Partitioned && up.Op != ProcessingTime && (up.Op != Query || up.Static == nil) {
			c.report("EventTime follows each partition of a spout, so only Each, Project and static look-ups can come before it: move it ahead of the step at %s", up.Site)
			break
		}
	}
	schema := c.extend(c.Function)
	if at := schema.Index(c.TimeField().Name); at >= 0 {
		schema[at].Nullable = false
	}
	return schema
}

// inputClock reports a stream that has none.
func (c checker) inputClock(who string) *Node {
	if c.Input.Clock == nil && !c.unknown {
		c.report("%s needs a stream that has a time, and still has its field: call EventTime, ProcessingTime or Number on every stream before it", who)
	}
	c.unknown = c.unknown || c.Input.Clock == nil
	return c.Input.Clock
}

func (c checker) assignWindows() tuple.Schema {
	w, clock := c.Window, c.inputClock("Window")
	switch {
	case w.Err == nil && w.Gap <= 0 && (w.Start == nil || w.End == nil):
		c.report("the window is empty: make one with ops.Tumbling or the like")
	case clock == nil:
	case w.ByCount && clock.Op != Number:
		c.report("windows of %s need numbered rows: call Number before Window", w.Name)
	case !w.ByCount && clock.Op == Number:
		c.report("the stream's rows are numbered, so its windows are by count: use ops.TumblingCount or ops.SlidingCount")
	default:
		c.Function = assign(*w, clock.TimeField().Name)
		return c.apply(c.Function)
	}
	c.unknown = true
	return c.Input.Schema
}

func (c checker) checkWindows() {
	c.checkIndexed("windows")
	if c.Window.Gap > 0 && c.Combiner.Fold != nil {
		c.report("%s cannot join the values of two sessions: use a combiner", c.Combiner.Init.Name)
	}
}

func (c checker) checkIndexed(who string) {
	switch state := c.State.Settings(); {
	case c.State.Store() == nil:
	case state.Kind == states.NonTransactional:
		c.report("state %q is non-transactional, and could not undo a failed batch of %s: make it opaque", state.Name, who)
	case state.TTL > 0 || state.Inherit != nil:
		c.report("state %q is for %s, whose keys the job lists and expires itself: drop WithTTL and WithInheritedKeys", state.Name, who)
	}
}

func (c checker) dedupe() tuple.Schema {
	c.checkIndexed("Dedupe")
	if c.Keep < 0 {
		c.report("Dedupe cannot remember an id for %v: give a duration of 0 or more", c.Keep)
	}
	ids := plain(c.key("Dedupe"))
	switch clock := c.inputClock("Dedupe"); {
	case clock == nil:
	case clock.Op == Number:
		c.report("Dedupe is bounded in time, not in rows: call EventTime before it")
	default:
		c.Function = ops.Function{Name: "Dedupe", In: append(ids, c.find("Dedupe", tuple.Schema{clock.TimeField()})...), Shape: ops.Selects, Borrows: true}
	}
	return c.Input.Schema
}

// checkClocks reports clocks that would share their stored record.
func (g *Graph) checkClocks() (found mistakes) {
	timed, counters := map[*Node]*Node{}, map[string]*Node{}
	for _, n := range g.Nodes {
		switch {
		case n.Op == EventTime && timed[n.Root()] != nil:
			found.add(n.Site, "stream %q has an EventTime already, at %s: branch after that one", n.Root().Name, timed[n.Root()].Site)
		case n.Op == EventTime:
			timed[n.Root()] = n
		case n.Op == Number && counters[n.Name] != nil:
			found.add(n.Site, "the counter %q is taken by the Number at %s", n.Name, counters[n.Name].Site)
		case n.Op == Number:
			counters[n.Name] = n
		}
	}
	return found
}
