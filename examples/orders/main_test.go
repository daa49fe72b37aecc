package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
)

func Example() {
	main()
	// Output: ada in eu: net 8749 cents, tax 1750 cents
}

// order is one of ada's, with more members.
func order(members string) string { return `{"customer": {"id": "ada"}, ` + members + `}` }

func TestTotals(t *testing.T) {
	for name, c := range map[string]struct {
		orders []string
		want   string
	}{
		"no order":                {nil, "net 0 cents, tax 0 cents"},
		"one by default":          {[]string{order(`"region": "eu", "unit_cents": 100`)}, "net 100 cents, tax 20 cents"},
		"numbers in strings":      {[]string{order(`"region": "eu", "quantity": "2", "unit_cents": "100"`)}, "net 200 cents, tax 40 cents"},
		"each order is rounded":   {slices.Repeat([]string{order(`"region": "eu", "unit_cents": 3`)}, 2), "net 6 cents, tax 2 cents"},
		"another region is apart": {[]string{order(`"region": "us", "unit_cents": 100`)}, "net 0 cents, tax 0 cents"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			if err := run(t.Context(), &out, spouts.Fixed(raw, c.orders)); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff("ada in eu: "+c.want+"\n", out.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestABadOrderIsNamed(t *testing.T) {
	for cause, bad := range map[string]string{
		`no tax rate for region "mars"`: order(`"region": "mars", "unit_cents": 1`),
		`"unit_cents" is null`:          order(`"region": "eu"`),
		"1.5":                           order(`"region": "eu", "unit_cents": 1.5`),
		"-1 at 5 cents":                 order(`"region": "eu", "quantity": -1, "unit_cents": 5`),
		"out of range":                  order(`"region": "eu", "quantity": 4, "unit_cents": 4611686018427387904`),
		"JSON":                          `{"customer":`,
	} {
		t.Run(cause, func(t *testing.T) {
			err := run(t.Context(), new(strings.Builder), spouts.Fixed(raw, []string{order(`"region": "eu", "unit_cents": 1`), bad}))
			if !errors.Is(err, ops.ErrBadRecord) || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "batch 1, record 2") {
				t.Errorf("got %v, want a bad record with its place and cause", err)
			}
		})
	}
}

func TestATotalThatOverflowsIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		largest := order(`"region": "eu", "quantity": 1000000, "unit_cents": 1000000000`)
		err := run(t.Context(), new(strings.Builder), spouts.Fixed(raw, slices.Repeat([]string{largest}, 9224)))
		if !errors.Is(err, ops.ErrOverflow) || !strings.Contains(err.Error(), "ada:eu") {
			t.Errorf("got %v, want an overflow that names the key", err)
		}
	})
}
