package main

import (
	"fmt"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

// A Payment that is sent again has the same id and time.
type Payment struct {
	ID    string
	Card  string
	At    time.Time
	Cents int64
}

// Spending is what a card has paid in one window.
type Spending struct {
	Payments int64 `json:"payments"`
	Cents    int64 `json:"cents"`
}

// An Alert is for a window, in Unix milliseconds, in which a card has paid too often.
type Alert struct {
	Card  string   `json:"card"`
	From  int64    `json:"from" trident:"window_start"`
	To    int64    `json:"to" trident:"window_end"`
	Spent Spending `json:"spent"`
}

const (
	raw   trident.Field[string]   = "raw"
	id    trident.Field[string]   = "id"
	card  trident.Field[string]   = "card"
	cents trident.Field[int64]    = "cents"
	spent trident.Field[Spending] = "spent"
)

type rule struct {
	limit                   int64
	window, slide, lateness time.Duration
}

var defaults = rule{limit: 3, window: time.Minute, slide: 30 * time.Second, lateness: 10 * time.Second}

// watch gives a stream with the fields of an [Alert].
func (r rule) watch(top *trident.Topology, payments spouts.Spout, store states.Store) *trident.Stream {
	deadletter.Keep(top.DeadLetters(0.05), letters(store))

	return top.NewStream("payments", payments).
		Each(ops.JSON[Payment](raw)).
		Each(ops.FilterFunc(valid)).
		EventTime("at", r.lateness, trident.CloseAtEnd()).RejectLate().
		Dedupe(states.NewMap(store, states.Opaque, "payment-ids"), 0, id).
		GroupBy(card).
		Window(ops.Sliding(r.window, r.slide)).KeepFor(10*r.window).
		PersistAggregate(states.NewMap(store, states.Opaque, "spending"), ops.ChainAs(spent, ops.Count("payments"), ops.Sum(cents, cents))).
		Closed().
		Each(ops.Filter(spent, func(s Spending) bool { return s.Payments > r.limit }))
}

func letters(store states.Store) states.Map {
	return states.NewMap(store, states.Opaque, "payment-letters", states.WithTTL(30*24*time.Hour))
}

// maxCents is far above any real payment. Without it, two absurd ones would overflow a sum, which stops the job.
const maxCents = 1e11

func valid(p Payment) (bool, error) {
	if p.Cents < 0 || p.Cents > maxCents {
		return false, ops.Reject(fmt.Errorf("no payment is of %d cents", p.Cents))
	}
	return true, nil
}
