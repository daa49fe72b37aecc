package trident

import (
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/internal/plan"
)

// The fields of the stream of dead letters.
const (
	// DeadStream is the name of the stream that the record came from.
	DeadStream Field[string] = plan.DeadStream
	// DeadPlace is where it lies in its source, such as "orders.json:12".
	DeadPlace Field[string] = plan.DeadPlace
	// DeadRecord is a Kafka value, a line, or whatever text is the spout's only field. For other spouts it is a JSON
	// object of all their fields. It is null for a tombstone.
	DeadRecord Field[*[]byte] = plan.DeadRecord
	// DeadError names the operator and the cause.
	DeadError Field[string] = plan.DeadError
	// DeadLate says that the record was late, and not bad.
	DeadLate Field[bool] = plan.DeadLate
)

// SkipBadRecords makes the job count a bad record and go on without it, where by default it stops. It still stops, with
// [ErrTooManyBad], if more than maxShare of its recent records are bad: at most 1, and of at least 1,000.
//
// A row is taken out at the step that rejects it. Other records are not touched, nor are the same record's other rows,
// from a FlatMap or in another branch. After an aggregate, a join or a bolt, rows are no longer records, and a bad one
// stops the job.
func (t *Topology) SkipBadRecords(maxShare float64) { t.tolerate(site(), maxShare) }

// DeadLetters is [Topology.SkipBadRecords] with a stream of the records that were skipped, which commits with their
// batch. A bad row in that stream stops the job.
func (t *Topology) DeadLetters(maxShare float64) *Stream {
	at := site()
	t.tolerate(at, maxShare)
	return t.add(&plan.Node{Op: plan.DeadLetters, Site: at, Name: "dead letters"})
}

func (t *Topology) tolerate(at string, share float64) {
	if t.graph.BadShare = share; !(share > 0 && share <= 1) {
		t.err = errors.Join(t.err, &Mistake{Site: at, Err: fmt.Errorf("the share of bad records is %v: give more than 0 and at most 1, such as 0.01", share)})
	}
}
