package exec

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/internal/plan"
	"github.com/gotrident/go-trident/internal/rowcodec"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// A header starts each message between lanes. Its rows follow.
type header struct {
	// layout tells the messages of this layout from those of any other job that has used the topic.
	layout uint64
	// sender is the lane's number among all that send to the topic.
	sender uint32
	rows   uint32
	// mark is the sender's watermark, which holds for all that it sends later, or noMark.
	mark int64
	// backlog says that the sender has more input waiting, so the receiver's batch is worth keeping open.
	backlog bool
}

const (
	messageFormat = 1
	headerSize    = 26
	noMark        = math.MinInt64
)

func tagOf(y *ledger.Layout) uint64 { return xxhash.Sum64String(y.ID) }

func (h header) put(message []byte) {
	if message[0], message[1] = messageFormat, 0; h.backlog {
		message[1] = 1
	}
	binary.LittleEndian.PutUint64(message[2:], h.layout)
	binary.LittleEndian.PutUint32(message[10:], h.sender)
	binary.LittleEndian.PutUint32(message[14:], h.rows)
	binary.LittleEndian.PutUint64(message[18:], uint64(h.mark))
}

func parseHeader(message []byte) (header, error) {
	if len(message) > 0 && message[0] != messageFormat {
		return header{}, fmt.Errorf("%w: the message %.30q has the format %d, and this version of go-trident knows only %d: "+
			"upgrade it, and let nothing else write to the topic", ledger.ErrIncompatible, message, message[0], messageFormat)
	}
	if len(message) < headerSize {
		return header{}, fmt.Errorf("%w: the message %q is cut short: let nothing else write to the topic", ledger.ErrIncompatible, message)
	}
	e := binary.LittleEndian
	return header{e.Uint64(message[2:]), e.Uint32(message[10:]), e.Uint32(message[14:]), int64(e.Uint64(message[18:])), message[1]&1 != 0}, nil
}

// A wire is the form of one topic's rows.
type wire struct {
	*rowcodec.Codec
	// traced says that each row is followed by its record, for dead letters.
	traced bool
	// rows describes the form, and what the rows are for.
	rows string
}

func newWire(p *plan.Plan, send *plan.Node) (*wire, error) {
	codec, err := rowcodec.New(send.Schema, func(field tuple.Spec) (*states.Codec, error) {
		if to := send.Target; to.Op == plan.Persist && to.Combiner.Fold == nil && field.Name == to.Combiner.Stored().Name {
			return to.State.Codec(field.Type)
		}
		return states.Map{}.Codec(field.Type)
	})
	if err != nil {
		return nil, &report.Mistake{Site: send.Site, Err: fmt.Errorf("in a group this step's rows go through a topic, which cannot carry %w", err)}
	}
	w := &wire{Codec: codec, traced: send.Records && len(p.Starts(plan.DeadLetters)) > 0}
	w.rows = fmt.Sprintf("(%v) by %v", codec, send.Fields.Names())
	if w.traced {
		w.rows += " with records"
	}
	if send.Carries != nil {
		w.rows += " in " + clockName(send.Carries) + " time"
	}
	return w, nil
}
