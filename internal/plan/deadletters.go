package plan

import (
	"reflect"
	"slices"

	"github.com/gotrident/go-trident/tuple"
)

// The fields of the DeadLetters stream. Package trident describes them.
const (
	DeadStream tuple.Field[string]  = "stream"
	DeadPlace  tuple.Field[string]  = "place"
	DeadRecord tuple.Field[*[]byte] = "record"
	DeadError  tuple.Field[string]  = "error"
	DeadLate   tuple.Field[bool]    = "late"
)

func (n *Node) records() bool {
	switch n.Op {
	case Source:
		return true
	case Request, DeadLetters, Aggregate, Persist, Bolt, Join:
		return false
	}
	return n.GetsRecords()
}

// GetsRecords reports whether each row that reaches the node comes from one record of a spout.
func (n *Node) GetsRecords() bool {
	return !slices.ContainsFunc(n.Inputs(), func(input *Node) bool { return !input.Records })
}

// RecordFields are the fields of a Source that make up a dead letter's record. A spout that lends text as its
// first field hands on a message as it came, and its other fields are about that. Of any other, all fields count.
func (n *Node) RecordFields() tuple.Schema {
	info := n.Spout.Info()
	if info.Borrows && len(info.Fields) > 0 && IsText(info.Fields[0].Type) {
		return info.Fields[:1]
	}
	return info.Fields
}

// IsText reports whether t is a string or a byte slice, the only types whose values may point into a spout's buffer.
func IsText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// placeDeadLetters moves their stream behind every step that may add to it.
func (g *Graph) placeDeadLetters() {
	at := slices.IndexFunc(g.Nodes, is(DeadLetters))
	if at < 0 {
		return
	}
	letters := g.Nodes[at]
	var others, after []*Node
	for _, n := range g.Nodes {
		if n.Op == Source {
			letters.feeders = append(letters.feeders, n)
		}
		// A query of a state that the letters feed comes after it too.
		follows := func(up *Node) bool { return up.Op == DeadLetters || slices.Contains(after, up.Target) }
		if n.Root().Op != Request && slices.ContainsFunc(n.upstream(), follows) {
			after = append(after, n)
		} else {
			others = append(others, n)
		}
	}
	requests := slices.DeleteFunc(slices.Clone(others), func(n *Node) bool { return n.Root().Op != Request })
	g.Nodes = slices.Concat(slices.DeleteFunc(others, func(n *Node) bool { return n.Root().Op == Request }), after, requests)
}

func (g *Graph) checkDeadLetters() (found mistakes) {
	first := slices.IndexFunc(g.Nodes, is(DeadLetters))
	for i, n := range g.Nodes {
		switch {
		case n.Op == DeadLetters && i != first:
			found.add(n.Site, "the topology's dead letters are a stream already, at %s: branch from that one", g.Nodes[first].Site)
		case n.Timing.Late == RejectLate && first < 0:
			found.add(n.Site, "RejectLate has nowhere to send late records: call the topology's DeadLetters")
		case first >= 0 && i > first && n.Input != nil && n.Op == Query && n.Input.Records:
			found.add(n.Site, "this step could add to the dead letters, but waits for a state that they feed: query that state in a DRPC stream")
		}
	}
	return found
}
