package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

var sample = [][]string{{
	`{"id":"p1","card":"4242","at":"2026-05-04T12:00:05Z","cents":1999}`,
	`{"id":"p2","card":"5100","at":"2026-05-04T12:00:10Z","cents":350}`,
	`{"id":"p3","card":"5100","at":"2026-05-04T12:00:20Z","cents":420}`,
	`{"id":"p4","card":"4242","at":"2026-05-04T12:00:40Z","cents":100}`,
	`{"id":"p5","card":"5100","at":"2026-05-04T12:00:45Z","cents":899}`,
}, {
	`{"id":"p5","card":"5100","at":"2026-05-04T12:00:45Z","cents":899}`, // A copy: this card stays within the limit.
	`{"id":"p6","card":"4242","at":"2026-05-04T12:00:55Z","cents":100}`,
	`{"id":"p7","card":"4242","at":"2026-05-04T12:00:50Z","cents":100}`,
	`{"id":"p8","card":"4242","at":"2026-05-04T12:01:10Z","cents":49900}`,
	`{"id":"p9","card":"5100","at":"2026-05-04T11:58:00Z","cents":250}`,
}}

// printAlerts runs the rule in memory, where a state stands in for the topic.
func printAlerts(ctx context.Context, out io.Writer, r rule, payments ...[]string) error {
	top, store := trident.NewTopology("velocity"), new(states.Memory)
	raised := store.Opaque("alerts")
	r.watch(top, spouts.Fixed(raw, payments...), store).PersistAggregate(raised, ops.Collect[Alert]("alerts"))
	if err := top.Run(ctx, trident.WithLogger(nil)); err != nil {
		return err
	}

	reader, err := trident.NewReader[struct{}, []Alert](raised)
	if err != nil {
		return err
	}
	alerts, _, err := reader.Get(ctx, struct{}{})
	if err != nil {
		return err
	}
	slices.SortFunc(alerts, func(a, b Alert) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Card, b.Card)) })
	for _, a := range alerts {
		fmt.Fprintf(out, "%s to %s  card %s: %d payments, %d.%02d in all\n",
			clock(a.From), clock(a.To), a.Card, a.Spent.Payments, a.Spent.Cents/100, a.Spent.Cents%100)
	}
	for letter, err := range deadletter.List(ctx, letters(store), 0) {
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "not counted: %s: %s\n", letter.Place, letter.Error)
	}
	return nil
}

func clock(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.TimeOnly) }
