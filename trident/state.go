package trident

import (
	"errors"

	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A State is one that a topology writes, or a static one, for [Stream.StateQuery] to read.
type State struct {
	stream *Stream
	static *ops.Static
}

// NewStaticState gives a state that the topology only reads.
func (t *Topology) NewStaticState(static ops.Static) *State {
	return &State{stream: &Stream{top: t}, static: &static}
}

// StateQuery adds to each row what the query finds in the state. Of a state that the topology writes, a DRPC stream
// sees one committed txid, and any other stream sees its own batch too.
func (s *Stream) StateQuery(state *State, q ops.Query) *Stream {
	n := &plan.Node{Op: plan.Query, Scans: q.Scans, Site: site(), Function: q.Function, Fields: q.Key, Value: tuple.Spec{Type: q.Value}}
	if state != nil {
		n.Target, n.Static = state.stream.node, state.static
	}
	return s.then(n)
}

// NewValuesStream has a row for each key that a batch writes: the key's fields, and its new value. A state with windows
// adds [ops.WindowEnd].
func (s *State) NewValuesStream() *Stream { return s.tap(site(), plan.NewValues) }

// Closed has a row for each key of each window, once, when the window closes: the key's fields, [ops.WindowStart], the
// final value and [ops.WindowEnd]. A large window comes over several batches.
func (s *State) Closed() *Stream { return s.tap(site(), plan.Closed) }

func (s *State) tap(at string, port plan.Port) *Stream {
	n := &plan.Node{Op: plan.Tap, Site: at, Port: port}
	if s.static != nil {
		n.Err = errors.New("a static state is only read, so it has no stream of values")
	}
	return s.stream.then(n)
}

// Publish sends the rows to a sink, such as a Kafka topic, as part of their batch's commit. The topology's batch log
// then lies in the sink's store.
func (s *Stream) Publish(sink states.Sink) {
	s.then(&plan.Node{Op: plan.Publish, Site: site(), Sink: sink})
}
