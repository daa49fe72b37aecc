package main

import (
	"context"
	"fmt"
	"io"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

var sample = [][]string{{
	`{"id":"e1","customer":"ada","at":"2026-03-30T09:00:00Z","quantity":0.1}`,
	`{"id":"e2","customer":"ada","at":"2026-03-31T21:59:59Z","quantity":0.2}`,
	`{"id":"e3","customer":"ada","at":"2026-03-31T22:00:00Z","quantity":4}`, // It is April in Berlin.
	`{"id":"e4","customer":"bob","at":"2026-04-01T08:00:00Z","quantity":"1,5"}`,
}, {
	`{"id":"e3","customer":"ada","at":"2026-03-31T22:00:00Z","quantity":4}`,
	`{"id":"e5","customer":"bob","at":"2026-04-01T10:00:00Z","quantity":"12.25"}`,
	`{"id":"e6","customer":"bob","at":"2026-03-31T12:00:00Z","quantity":7}`,
	`{"id":"e7","customer":"bob","at":"2026-02-14T12:00:00Z","quantity":3}`,
}}

// runSample runs the job twice on one store, as an operator would: the second time to feed the letters back.
func runSample(ctx context.Context, out io.Writer, m meter) error {
	store := new(states.Memory)
	if err := printUsage(ctx, out, m, store); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nDead letters:")
	var err error
	if m.feedBack, err = printLetters(ctx, out, store, 0); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nWith -feed-back %d:\n", m.feedBack)
	return printUsage(ctx, out, m, store)
}

func printUsage(ctx context.Context, out io.Writer, m meter, store states.Store) error {
	job, err := m.build(spouts.Fixed(raw, sample...), store, trident.WithLogger(nil))
	if err != nil {
		return err
	}
	if err := job.Run(ctx); err != nil {
		return err
	}
	for _, name := range []string{"ada", "bob"} {
		months, err := job.Execute(ctx, "usage", `{"customer":"`+name+`","from":"2025-12-15T00:00:00Z","to":"2026-12-15T00:00:00Z"}`)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, name, months)
	}
	return nil
}
