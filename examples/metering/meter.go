package main

import (
	"fmt"
	"regexp"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/decimal"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

// An Event says that a customer has used so much. One that is sent again has the same id and time.
type Event struct {
	ID       string
	Customer string
	At       time.Time
	Quantity decimal.Decimal
}

// A Query is the argument of the DRPC function "usage", which gives the months that start from one time and before another.
type Query struct {
	Customer string
	From, To time.Time
}

const (
	raw      trident.Field[string]          = "raw"
	id       trident.Field[string]          = "id"
	customer trident.Field[string]          = "customer"
	month    trident.Field[string]          = "month"
	total    trident.Field[decimal.Decimal] = "total"
)

type meter struct {
	zone     string
	lateness time.Duration
	maxBad   float64
	feedBack int64
}

var defaults = meter{zone: "Europe/Berlin", lateness: 72 * time.Hour, maxBad: 0.05}

func (m meter) build(events spouts.Spout, store states.Store, options ...trident.Option) (*trident.Job, error) {
	zone, err := time.LoadLocation(m.zone)
	if err != nil {
		return nil, fmt.Errorf("-zone: %w", err)
	}
	top := trident.NewTopology("metering")

	usage := top.NewStream(deadletter.FeedBack("events", events, letters(store), m.feedBack, repair)).
		Each(ops.JSON[Event](raw)).
		Each(ops.FilterFunc(valid)). // Before Dedupe, which would take the repaired event for a copy.
		EventTime("at", m.lateness).RejectLate().
		Dedupe(states.NewMap(store, states.Opaque, "usage-ids"), 0, id).
		GroupBy(customer).
		Window(ops.Months(m.zone)).
		PersistAggregate(states.NewMap(store, states.Opaque, "usage"), decimal.Sum("quantity", total))

	deadletter.Keep(top.DeadLetters(m.maxBad), letters(store))

	top.NewDRPCStream("usage").
		Each(ops.JSON[Query](trident.Args)).
		StateQuery(usage, ops.WindowsGet[time.Time]("from", "to", total, customer)).
		Each(ops.Map(ops.WindowStart, month, func(start int64) string { return time.UnixMilli(start).In(zone).Format("2006-01") })).
		Project(month, total)

	return top.Build(options...)
}

func letters(store states.Store) states.Map {
	return states.NewMap(store, states.Opaque, "usage-letters", states.WithTTL(90*24*time.Hour))
}

// maxQuantity is far above any real one. Without it, two absurd events would overflow a sum, which stops the job.
const maxQuantity = 1e18

func valid(e Event) (bool, error) {
	if e.Quantity.Cmp(decimal.FromInt(0)) < 0 || e.Quantity.Cmp(decimal.FromInt(maxQuantity)) > 0 {
		return false, ops.Reject(fmt.Errorf("%v is no quantity", e.Quantity))
	}
	return true, nil
}

var decimalComma = regexp.MustCompile(`("quantity": *"\d+),(\d+")`)

// repair mends the events of a sender that wrote 1,5 for 1.5. A late event would only be late again.
func repair(letter deadletter.Letter) (record []byte, feed bool) {
	return decimalComma.ReplaceAll(letter.Record, []byte("$1.$2")), !letter.Late
}
