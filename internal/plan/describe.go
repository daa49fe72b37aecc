package plan

import (
	"fmt"
	"strings"
	"time"
)

// String says what the node does.
func (n *Node) String() string {
	by := ""
	if len(n.Fields) > 0 {
		by = " by " + strings.Join(n.Fields.Names(), ", ")
	}
	switch n.Op {
	case Source:
		info := n.Spout.Info()
		return fmt.Sprintf("stream %s from %s, %v", n.Name, info.Name, info.Kind)
	case Request:
		return "drpc " + n.Name
	case DeadLetters:
		return "dead letters"
	case Partitioned:
		return fmt.Sprintf("partitioned%s with %s, as declared", by, n.Partitioner)
	case Send:
		return fmt.Sprintf("send%s to topic %s", by, n.Name)
	case Receive:
		if n.Tasks == 1 {
			return fmt.Sprintf("topic %s, one lane", n.Name)
		}
		return fmt.Sprintf("topic %s, %d lanes", n.Name, n.Tasks)
	case Project:
		return "project"
	case Merge:
		return "merge"
	case Join:
		return "join"
	case Shuffle:
		return n.describeShuffle(by)
	case Bolt:
		return n.describeBolt()
	case Aggregate:
		init, part := n.Combiner.Init, [...]string{"", "partial ", "final "}[n.Part]
		if n.PerPartition {
			part = "in each partition "
		}
		return fmt.Sprintf("%s%s(%s)%s", part, init.Name, strings.Join(init.In.Names(), ", "), by)
	case Persist:
		return n.describeState()
	case Dedupe:
		return fmt.Sprintf("dedupe%s within %v, %s", by, n.Keep, n.describeState())
	case EventTime:
		late := [...]string{"", "dropped", "split off", "dead letters"}[n.Timing.Late]
		return fmt.Sprintf("event time %s, lateness %v, late records are %s", n.TimeField().Name, n.Timing.Lateness, late)
	case ProcessingTime:
		return "processing time"
	case Number:
		return "number rows from the counter " + n.Name
	case Tap:
		return [...]string{NewValues: "new values", Closed: "closed windows", Late: "late records"}[n.Port]
	case Publish:
		return fmt.Sprintf("publish (%s) to %s: %s", strings.Join(n.Sink.In.Names(), ", "), n.Sink.Name, n.guarantee())
	}
	call := fmt.Sprintf("%s(%s)", n.Function.Name, strings.Join(n.Function.In.Names(), ", "))
	switch {
	case n.Static != nil:
		return call + " in " + n.Static.Name
	case n.Op == Query:
		return call + " in " + n.Target.State.Settings().Name
	case n.Window != nil:
		return "windows: " + n.Window.Name
	}
	return call
}

func (n *Node) describeShuffle(by string) string {
	text := "shuffle" + [...]string{ByKey: by, Evenly: " evenly", ToAll: " to every partition", ByBatch: " by batch", ByNumber: by + " as a number", InPlace: ""}[n.Routing]
	switch {
	case n.Routing == InPlace:
		text = "hand on in place"
	case n.Routing == ByKey && by == "":
		text += " to one partition"
	}
	if n.Outer {
		text += ", outer"
	}
	return text
}

func (n *Node) describeState() string {
	state, kept := n.State.Settings(), ""
	if n.Op == Persist && n.Window != nil && n.Keep >= 0 {
		kept = fmt.Sprintf(", windows kept for %v", n.Keep)
		if n.Window.ByCount {
			kept = fmt.Sprintf(", windows kept for %d rows", n.Keep/time.Millisecond)
		}
	}
	return fmt.Sprintf("state %s, %v in %s%s: %s", state.Name, state.Kind, n.State.Store().Info().Name, kept, n.guarantee())
}
