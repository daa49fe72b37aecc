package exec

import (
	"bytes"
	"fmt"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/rowcodec"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// A receive is the step that turns a topic's messages into rows, and notes their senders' watermarks.
type receive struct {
	worker  *worker
	node    *node
	lane    *share
	out     []*tuple.Column
	whences []whence
	trace   func(row int) whence
	next    fanout
}

func newReceive(w *worker, n *node, next fanout) *receive {
	r := &receive{worker: w, node: n, lane: w.program.lane, out: n.Schema.Columns(), next: next}
	if r.lane.inlet.traced {
		r.trace = func(row int) whence { return r.whences[row] }
	}
	return r
}

func (r *receive) push(in chunk) error {
	r.worker.emitted -= int64(in.rows) // It counts rows, not messages.
	for row, message := range tuple.Values[[]byte](in.columns[0]) {
		if err := r.read(message); err != nil {
			return r.node.failed(in.placeOf(row), err)
		}
	}
	return nil
}

func (r *receive) read(message []byte) error {
	h, err := parseHeader(message)
	if err != nil || h.layout != r.lane.tag {
		return err
	}
	if int64(h.sender) >= int64(r.lane.senders) {
		return fmt.Errorf("%w: a message is from sender %d, and the topic has %d", ledger.ErrIncompatible, h.sender, r.lane.senders)
	}
	rows := rowcodec.Reader{Rest: message[headerSize:]}
	for left := int(h.rows); left > 0; left -= spouts.ChunkRows {
		n := min(left, spouts.ChunkRows)
		if err := r.decode(&rows, n); err != nil {
			return fmt.Errorf("%w: a message does not hold %s: %w", ledger.ErrIncompatible, r.lane.inlet.rows, err)
		}
		if err := r.next.push(chunk{rows: n, columns: r.out, trace: r.trace}); err != nil {
			return err
		}
	}
	if len(rows.Rest) > 0 {
		return fmt.Errorf("%w: a message has %d bytes behind its rows %s", ledger.ErrIncompatible, len(rows.Rest), r.lane.inlet.rows)
	}
	r.worker.emitted += int64(h.rows)
	r.worker.memory.hear(h)
	return nil
}

func (r *receive) decode(rows *rowcodec.Reader, n int) error {
	for _, column := range r.out {
		column.Reset()
	}
	r.whences = r.whences[:0]
	for range n {
		if r.lane.inlet.Read(rows, r.out); rows.Err() != nil {
			break
		}
		if r.trace != nil {
			r.whences = append(r.whences, readWhence(rows))
		}
	}
	return rows.Err()
}

func readWhence(rows *rowcodec.Reader) whence {
	from := whence{stream: string(rows.Text()), place: string(rows.Text())}
	if rows.Flag() {
		from.record = bytes.Clone(rows.Text())
	}
	return from
}

// hear takes note of a message that the batch has.
func (m *memory) hear(h header) {
	if h.backlog {
		m.backlog.Store(true)
	}
	if h.mark != noMark {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.marks = append(m.marks, h)
	}
}
