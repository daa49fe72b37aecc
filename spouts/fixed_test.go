package spouts_test

import (
	"testing"

	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

type order struct {
	Customer string
	Units    *int64
}

func TestFixedGivesEachSliceAsABatch(t *testing.T) {
	batches := [][]string{{"a", "b"}, {}, {"c"}, nil}
	d := mustRead(t, spouts.Fixed(line, batches...), nil, nil)
	equal(t, "batches", d.batches, batches)
	equal(t, "places", d.places, []string{"batch 1, record 1", "batch 1, record 2", "batch 3, record 1"})
}

func TestRowsHaveAFieldForEachMember(t *testing.T) {
	rows := []order{{"ann", new(int64(2))}, {"bob", nil}}
	sent := make(chan order, 2)
	sent <- rows[0]
	sent <- rows[1]
	for _, spout := range []spouts.Spout{spouts.FixedRows(rows), spouts.ChannelRows(sent)} {
		equal(t, "fields", spout.Info().Fields.String(), "(customer string, units int64?)")
		piece, err := mustOpen(t, spout, nil).source.Next(t.Context(), noLimit)
		if err != nil {
			t.Fatal(err)
		}
		binding, _ := tuple.BindStruct[order]()
		out := &spouts.Emitter{Columns: spout.Info().Fields.Columns()}
		var got []order
		out.Flush = func(n int, _ func(int) string) error {
			got = binding.Load(out.Columns, n, new([]order))
			return nil
		}
		if err := piece.Emit(t.Context(), out); err != nil {
			t.Fatal(err)
		}
		equal(t, "rows", got, rows)
	}
}

func TestMistakesInSettings(t *testing.T) {
	failsWith(t, spouts.FixedRows([]int{1}).Info().Err, "int is not a struct")
	failsWith(t, spouts.ChannelRows(make(chan int)).Info().Err, "int is not a struct")
	failsWith(t, spouts.Channel(line, nil).Info().Err, "channel is nil")
	failsWith(t, spouts.Lines(line, "stdin", nil).Info().Err, "reader is nil")
	failsWith(t, spouts.Files(line).Info().Err, "at least one path")
}

func TestFixedRefusesAPositionThatItCannotHave(t *testing.T) {
	at := mustRead(t, spouts.Fixed(line, []string{"a"}, []string{"b"}), nil, nil).at
	_, err := read(t, spouts.Fixed(line, []string{"a"}), at, nil)
	failsWith(t, err, "has read 2", "only 1")
	_, err = read(t, spouts.Fixed(line), spouts.Positions{"fixed": []byte(`{"offset":3}`)}, nil)
	failsWith(t, err, `{"offset":3}`, "not one of this spout's")
}
