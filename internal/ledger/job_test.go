package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestJobStopsAtAValueThatItCannotHaveWritten(t *testing.T) {
	const word trident.Field[string] = "word"
	for value, want := range map[string]string{
		"[9,5,4]":      `key "counts:a": it was written by txid 9, which is after the current one, 2`,
		"5":            `key "counts:a": it holds "5", but a state that is opaque stores [txid,value,previous]`,
		`[1,"x",null]`: `key "counts:a": its value "\"x\"" is no int64`,
	} {
		store, key := new(states.Memory), states.Key{Space: "counts", Name: "a"}
		run := func(batches ...[]string) error {
			top := trident.NewTopology("job")
			top.NewStream("in", spouts.Fixed(word, batches...)).GroupBy(word).PersistAggregate(store.Opaque("counts"), ops.Count("count"))
			return top.Run(t.Context(), trident.WithLogger(nil))
		}
		if err := errors.Join(run([]string{"a"}), store.Write(t.Context(), 0, nil, []states.Put{{Key: key, Value: []byte(value)}})); err != nil {
			t.Fatal(err)
		}
		if err := run([]string{"a"}, []string{"a"}); !errors.Is(err, trident.ErrIncompatible) || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s stored: got %v, want %s", value, err, want)
		}
		if got, err := store.Get(t.Context(), 0, []states.Key{key}); err != nil || string(got[0]) != value {
			t.Errorf("with %s stored: the key now holds %s, %v", value, got, err)
		}
	}
}
