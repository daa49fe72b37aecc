package exec

import (
	"slices"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/spouts"
)

// A share is one lane of a group, as its program sees it.
type share struct {
	ledger.Place
	segment *plan.Segment
	tag     uint64
	// only is the partition of a stream.
	only string
	// These are for a lane of a topic.
	spout   spouts.Spout
	inlet   *wire
	senders int

	outlets map[string]outlet
	// draining says that the lane ends with its input, so that it can be closed.
	draining bool
	// omitted, if not nil, names the stages to leave out, by their first nodes.
	omitted func(*plan.Node) bool
	// pulses is nil unless the lane reads a stream with event time.
	pulses *pulses
}

func (d *division) share(at ledger.Place, segment *plan.Segment, draining bool) *share {
	y, input := at.Layout, at.Layout.Inputs[at.Input]
	s := &share{Place: at, segment: segment, tag: tagOf(y), draining: draining, outlets: map[string]outlet{}}
	if input.Rows == "" {
		s.only = input.Partitions[at.Partition]
	} else {
		s.spout = d.group.TopicOf(y.Group, input.Name).Receive(at.Partition, draining)
		s.inlet, s.senders = d.wires[input.Name], sendersBefore(y, len(y.Inputs), input.Name)
	}
	for _, name := range input.Sends {
		s.outlets[name] = outlet{
			wire: d.wires[name], topic: d.group.TopicOf(y.Group, name),
			lanes: len(y.Inputs[inputIndex(y.Inputs, name)].Partitions), sender: sendersBefore(y, at.Input, name) + at.Partition,
		}
	}
	return s
}

// sendersBefore counts the lanes that send to a topic, of the layout's first so many inputs.
func sendersBefore(y *ledger.Layout, inputs int, topic string) (lanes int) {
	for _, input := range y.Inputs[:inputs] {
		if slices.Contains(input.Sends, topic) {
			lanes += len(input.Partitions)
		}
	}
	return lanes
}

func inputIndex(inputs []ledger.Input, name string) int {
	return slices.IndexFunc(inputs, func(input ledger.Input) bool { return input.Name == name })
}

// runs reports whether the lane runs a stage, given the nodes before it that it runs.
func (s *share) runs(first *plan.Node, earlier map[*plan.Node]*node) bool {
	if !slices.Contains(s.segment.Nodes, first) || s.omitted != nil && s.omitted(first) {
		return false
	}
	fed := slices.ContainsFunc(first.Inputs(), func(input *plan.Node) bool { return earlier[input] != nil })
	return fed || first == s.segment.Nodes[0] || first.Op == plan.DeadLetters
}

// lasts reports whether a lane goes on moving its watermark once its own input has ended.
func (s *share) lasts() bool { return s != nil && !s.draining }

// carried names the clock whose watermark the lane's senders give it, or is empty.
func (s *share) carried() string {
	if s == nil || s.segment.Nodes[0].Carries == nil {
		return ""
	}
	return clockName(s.segment.Nodes[0].Carries)
}
