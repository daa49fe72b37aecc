package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/internal/ledger"
)

type resetResult struct {
	Job string `json:"job"`
	// Keys has the number that were deleted of each state.
	Keys map[string]int `json:"keys"`
}

func (c *call) reset(ctx context.Context, args []string) error {
	s, err := c.connectAll(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	name := args[0]
	r, err := s.PlanReset(ctx, name, c.partial)
	if errors.Is(err, ledger.ErrPartial) {
		return fmt.Errorf("%w: give --redis for each Redis of the job, and its --kafka and --log-topic, or --partial if that part is gone for good", err)
	} else if err != nil {
		return s.locate(err)
	}
	if err := c.confirm(resetPlan(s, r), "To go on, type the job's name:", name); err != nil {
		return err
	}
	if err := r.Apply(ctx); err != nil {
		return fmt.Errorf("the reset did not finish, so run it again: %w", err)
	}
	result, keys := resetResult{name, map[string]int{}}, 0
	for _, state := range r.States {
		result.Keys[state.Name] += state.Keys
		keys += state.Keys
	}
	if c.json {
		return printJSON(c.out, result)
	}
	_, err = fmt.Fprintf(c.out, "Reset job %s, and deleted %s of %s.\n", shown(name), counted(keys, "key"), counted(len(r.States), "state"))
	return err
}

func resetPlan(s *servers, r *ledger.Reset) table {
	t := table{{fmt.Sprintf("This deletes job %s from %s: its positions in %s, and these states.",
		shown(r.Job.Topology), s.where, counted(len(r.Job.Lanes), "lane"))}, {}, {"STATE", "KEYS"}}
	for _, state := range r.States {
		t.add(shown(state.Name), fmt.Sprint(state.Keys))
	}
	t.add()
	for _, state := range r.States {
		if state.Inherited != "" {
			t.add(fmt.Sprintf("State %s inherited values %s. They are deleted with it.", shown(state.Name), harmless(state.Inherited)))
		}
	}
	for _, state := range r.Job.States {
		if !state.Found && !r.Job.Resetting {
			t.add(fmt.Sprintf("State %s is in no Redis that was given, and stays.", shown(state.Name)))
		}
	}
	t.add("A running copy stops. The next run starts where its spouts start, and publishes again what it reads.")
	t.add("Records that the input no longer has are lost from the states for good.")
	return t
}
