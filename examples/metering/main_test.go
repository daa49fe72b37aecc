package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestSample(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, flags{meter: defaults}); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, want := range []string{
		`ada [["2026-03","0.3"],["2026-04","4"]]`,
		`bob [["2026-03","7"],["2026-04","12.25"]]`,
		"1  batch 1, record 4: ", `"1,5" is not a decimal number`, sample[0][3],
		"2  batch 2, record 4: late: ", sample[1][3],
		"With -feed-back 2:",
		`ada [["2026-03","0.3"],["2026-04","4"]]`,
		`bob [["2026-03","7"],["2026-04","13.75"]]`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%s is not in its place in:\n%s", want, &out)
		}
	}
}

func event(id, at, quantity string) string {
	return fmt.Sprintf(`{"id":%q,"customer":"ada","at":%q,"quantity":%s}`, id, at, quantity)
}

func TestUsage(t *testing.T) {
	const noon = "2026-06-15T12:00:00Z"
	for name, c := range map[string]struct {
		zone    string
		events  []string
		want    string
		letters int64
	}{
		"no event":          {"UTC", nil, `[]`, 0},
		"beyond any float":  {"UTC", []string{event("a", noon, "9007199254740993"), event("b", noon, "0.000000001")}, `[["2026-06","9007199254740993.000000001"]]`, 0},
		"sent three times":  {"UTC", []string{event("a", noon, "2"), event("a", noon, "2"), event("a", noon, "2")}, `[["2026-06","2"]]`, 0},
		"west of Greenwich": {"America/New_York", []string{event("a", "2026-07-01T03:59:59Z", "1"), event("b", "2026-07-01T04:00:00Z", "2")}, `[["2026-06","1"],["2026-07","2"]]`, 0},
		"negative":          {"UTC", []string{event("a", noon, "-1"), event("b", noon, "0")}, `[["2026-06","0"]]`, 1},
		"absurd":            {"UTC", []string{event("a", noon, "9e63"), event("b", noon, "9e63")}, `[]`, 2},
		"repaired copies":   {"UTC", []string{event("a", noon, `"0,5"`), event("a", noon, `"0,5"`), event("b", noon, "1")}, `[["2026-06","1.5"]]`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			m, store := defaults, new(states.Memory)
			m.zone = c.zone
			var job *trident.Job
			for _, m.feedBack = range []int64{0, c.letters} {
				var err error
				if job, err = m.build(spouts.Fixed(raw, c.events), store, trident.WithLogger(nil)); err != nil {
					t.Fatal(err)
				}
				if err := job.Run(t.Context()); err != nil {
					t.Fatal(err)
				}
				if n, err := printLetters(t.Context(), io.Discard, store, 0); m.feedBack == 0 && n != c.letters || err != nil {
					t.Errorf("there are %d letters (%v), want %d", n, err, c.letters)
				}
			}
			got, err := job.Execute(t.Context(), "usage", `{"customer":"ada","from":"2026-01-01T00:00:00Z","to":"2027-01-01T00:00:00Z"}`)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnUnknownZoneIsNamed(t *testing.T) {
	f := flags{meter: defaults}
	f.zone = "Mars/Olympus"
	if err := run(t.Context(), io.Discard, f); err == nil || !strings.Contains(err.Error(), "-zone: unknown time zone Mars/Olympus") {
		t.Errorf("got %v", err)
	}
}
