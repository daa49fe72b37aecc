package exec

import (
	"fmt"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/rowcodec"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// An outlet is a topic as one lane sends to it.
type outlet struct {
	*wire
	topic  groups.Topic
	lanes  int
	sender int
}

// A send is the step that stages rows for the lanes that own their keys. The batch's commit publishes them.
type send struct {
	outlet
	worker            *worker
	node              *node
	places, keyPlaces []int
	columns           []*tuple.Column
	key               keyer
	messages          []message // by partition
}

type message struct {
	data []byte
	rows uint32
}

// messageSize is where a message ends: large enough to cost little, and small enough to keep one for each partition.
const messageSize = 64 << 10

func newSend(w *worker, n *node) *send {
	out := w.program.lane.outlets[n.Name]
	return &send{
		outlet: out, worker: w, node: n, places: n.places(n.Schema), keyPlaces: n.places(n.Fields), columns: make([]*tuple.Column, len(n.Schema)),
		key: newKeyer(n.Fields), messages: make([]message, out.lanes),
	}
}

func (s *send) push(in chunk) error {
	in.pick(s.key.columns, s.keyPlaces)
	keys, bad, err := s.key.stored(in.rows, "")
	if err != nil {
		return s.node.failed(in.placeOf(bad), err)
	}
	in.pick(s.columns, s.places)
	for row, key := range keys {
		to := ledger.Routing{}.Lane(key, s.lanes)
		if err := s.add(&s.messages[to], in, row); err != nil {
			return s.node.failed(keyPlace(key), ops.Reject(err))
		}
		if len(s.messages[to].data) >= messageSize {
			if err := s.flush(to, noMark); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *send) add(m *message, in chunk, row int) (err error) {
	defer catch(&err)
	if len(m.data) == 0 {
		m.data = append(m.data, make([]byte, headerSize)...)
	}
	before := len(m.data)
	if m.data, err = s.Append(m.data, s.columns, row); err != nil {
		return err
	}
	if s.traced {
		m.data = appendWhence(m.data, in.whence(row))
	}
	if size, most := len(m.data)-before, groups.MaxMessage-messageSize; size > most {
		return fmt.Errorf("the row has %d bytes, and a topic between lanes carries at most %d: send less, or use smaller batches", size, most)
	}
	m.rows++
	return nil
}

func appendWhence(dst []byte, from whence) []byte {
	dst = rowcodec.AppendText(rowcodec.AppendText(dst, from.stream), from.place)
	if from.record == nil {
		return append(dst, 0)
	}
	return rowcodec.AppendText(append(dst, 1), from.record)
}

// finish sends the rest, and behind it the watermark to every partition, if that has moved.
func (s *send) finish() error {
	if s.worker.partition < s.node.stage.width-1 {
		return nil
	}
	mark := int64(noMark)
	if s.node.Carries != nil {
		if clock := s.worker.memory.clocks[clockName(s.node.Carries)]; clock.after > clock.before {
			mark = clock.after
		}
	}
	for to, m := range s.messages {
		if m.rows == 0 && mark == noMark {
			continue
		}
		if err := s.flush(to, mark); err != nil {
			return err
		}
	}
	return nil
}

func (s *send) flush(to int, mark int64) error {
	w, m := s.worker, &s.messages[to]
	if len(m.data) == 0 {
		m.data = append(m.data, make([]byte, headerSize)...)
	}
	header{w.program.lane.tag, uint32(s.sender), m.rows, mark, w.memory.backlog.Load()}.put(m.data)
	err := s.topic.Send(w.ctx, w.ledger.Session(), to, m.data)
	m.data, m.rows = m.data[:0], 0
	return s.node.failed("", err)
}
