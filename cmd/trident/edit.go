package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/internal/ledger"
)

type edited struct {
	Job   string `json:"job"`
	State string `json:"state"`
	keyJSON
	Before json.RawMessage `json:"before"`
	// Damaged has what the key held, if that was no value of the state.
	Damaged string          `json:"damaged,omitempty"`
	After   json.RawMessage `json:"after"`
}

func (c *call) set(ctx context.Context, args []string) error {
	last := len(args) - 1
	return c.edit(ctx, args[0], args[1:last], &args[last])
}

func (c *call) delete(ctx context.Context, args []string) error {
	return c.edit(ctx, args[0], args[1:], nil)
}

// edit takes one key, or none for a state that is not grouped. With no value it deletes the key.
func (c *call) edit(ctx context.Context, name string, keys []string, text *string) error {
	planning, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.withState(planning, name, func(s *servers, state *ledger.Stored) (err error) {
		if keys, err = parseKeys(state, keys); err != nil {
			return err
		}
		var value []byte
		if text != nil {
			if value, err = parseValue(state.Shape, *text); err != nil {
				return misuse("the value does not fit state %q: %w", name, err)
			}
		}
		e, err := state.PlanEdit(planning, keys[0], value)
		if err != nil {
			return err
		}
		if e.Before == nil && e.After == nil && !e.Open {
			return c.printEdit(e, "Key %s has no value, so nothing was changed.\n")
		}
		if err := c.confirm(editPlan(s, e), "Go on? [y/N]", "y", "Y", "yes"); err != nil {
			return err
		}
		// The time that the reply took does not count.
		applying, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		if err := e.Apply(applying, c.yes); errors.Is(err, ledger.ErrChanged) && !c.yes {
			return fmt.Errorf("%w: try again, or with --yes change it whatever it holds", err)
		} else if err != nil {
			return err
		}
		if e.After == nil {
			return c.printEdit(e, "Deleted key %s.\n")
		}
		return c.printEdit(e, "Set key %s.\n")
	})
}

func editPlan(s *servers, e *ledger.Edit) table {
	t := table{
		{fmt.Sprintf("This changes state %s of job %s, in %s.", shown(e.Name), shown(e.Topology), s.where)},
		{},
		{keyHeading(e.Stored), "NOW", "AFTER"},
		{shown(e.Key), shownValue(e.Before), shownValue(e.After)},
		{},
	}
	if e.Damaged {
		t.add("The job cannot have written what the key holds now.")
	}
	if e.Open {
		t.add("A batch has written the key and has not committed. If it is replayed, its records are added to the new value.")
	}
	if e.After != nil && e.Shape.Value == "custom" {
		t.add("The value has a form of the job's own, and was not checked. If the job cannot read it, it stops.")
	}
	t.add("A running job goes on from the new value. Nothing that it has published or derived is corrected.")
	return t
}

func (c *call) printEdit(e *ledger.Edit, format string) error {
	if !c.json {
		_, err := fmt.Fprintf(c.out, format, shown(e.Key))
		return err
	}
	result := edited{Job: e.Topology, State: e.Name, keyJSON: newKeyJSON(e.Key), Before: e.Before, After: e.After}
	if e.Damaged || e.Before != nil && !json.Valid(e.Before) {
		result.Before, result.Damaged = nil, string(e.Before)
	}
	return printJSON(c.out, result)
}
