package tridenttest

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

var byValue = cmp.Options{cmpopts.EquateEmpty(), cmp.Exporter(func(reflect.Type) bool { return true })}

// State returns all of a state's committed entries. K and V are as for a [trident.Reader].
func State[K comparable, V any](t *T, state states.Map) map[K]V {
	t.Helper()
	reader, err := trident.NewReader[K, V](state)
	if err != nil {
		t.Fatal(err)
	}
	entries := map[K]V{}
	for entry, err := range reader.Scan(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		entries[entry.Key] = entry.Value
	}
	return entries
}

// WantState fails the test unless the state holds these entries and no other.
func WantState[K comparable, V any](t *T, state states.Map, want map[K]V) {
	t.Helper()
	if diff := cmp.Diff(want, State[K, V](t, state), byValue); diff != "" {
		t.Errorf("state %q (-want +got):\n%s", state.Settings().Name, diff)
	}
}

// Query calls a DRPC function, and returns its reply or its error.
func (t *T) Query(function, args string) (string, error) {
	t.Helper()
	if t.job == nil {
		t.Fatal("there is no job to query: call Start first")
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return t.job.Execute(ctx, function, args)
}

// WantReply fails the test unless a DRPC function replies with the rows of the JSON array want, in any order.
func (t *T) WantReply(function, args, want string) {
	t.Helper()
	wantRows, err := sortedRows(want)
	if err != nil {
		t.Fatalf("the wanted reply %s is no JSON array: %v", want, err)
	}
	got, err := t.Query(function, args)
	var gotRows []string
	if err == nil {
		gotRows, err = sortedRows(got)
	}
	if err != nil {
		t.Errorf("%s(%q) failed: %v", function, args, err)
	} else if !slices.Equal(gotRows, wantRows) {
		t.Errorf("%s(%q) = %s, want %s", function, args, got, want)
	}
}

func sortedRows(reply string) (rows []string, err error) {
	var compact bytes.Buffer
	var raw []json.RawMessage
	if err = json.Compact(&compact, []byte(reply)); err == nil {
		err = json.Unmarshal(compact.Bytes(), &raw)
	}
	for _, row := range raw {
		rows = append(rows, string(row))
	}
	slices.Sort(rows)
	return rows, err
}
