package spouts_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/spouts"
)

// IDs gives the numbers below Max, four to a batch.
type IDs struct{ Max int }

type (
	Range struct{ From, To int }
	Row   struct{ ID int }
)

func (ids IDs) NextBatch(_ context.Context, previous Range) (Range, error) {
	if previous.To == ids.Max {
		return Range{}, io.EOF
	}
	return Range{previous.To, min(previous.To+4, ids.Max)}, nil
}

func (IDs) EmitBatch(_ context.Context, _ spouts.Attempt, batch Range, emitter, emitters int) (rows []Row, _ error) {
	for id := batch.From + emitter; id < batch.To; id += emitters {
		rows = append(rows, Row{id})
	}
	return rows, nil
}

func ExampleCoordinated() {
	printRecords(spouts.Coordinated("ids", 2, IDs{Max: 6}))
	// Output:
	// 0 from batch {"From":0,"To":4}, emitter 0, record 1
	// 2 from batch {"From":0,"To":4}, emitter 0, record 2
	// 1 from batch {"From":0,"To":4}, emitter 1, record 1
	// 3 from batch {"From":0,"To":4}, emitter 1, record 2
	// 4 from batch {"From":4,"To":6}, emitter 0, record 1
	// 5 from batch {"From":4,"To":6}, emitter 1, record 1
}

// Tills holds each till's sales. The metadata is the number that have been read.
type Tills map[string][]Sale

type Sale struct{ Item string }

func (t Tills) Partitions(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(t)), nil
}

func (t Tills) Read(_ context.Context, till string, last int) ([]Sale, int, error) {
	next := min(last+2, len(t[till]))
	if next == last {
		return nil, last, io.EOF // A till that is still open would say spouts.ErrNotReady.
	}
	return t[till][last:next], next, nil
}

func (t Tills) Reread(_ context.Context, till string, last, next int) ([]Sale, error) {
	return t[till][last:next], nil
}

func ExamplePartitioned() {
	printRecords(spouts.Partitioned("tills", Tills{"east": {{"tea"}, {"jam"}, {"rye"}}, "west": {{"oil"}}}))
	// Output:
	// tea from partition "east", step to 2, record 1
	// jam from partition "east", step to 2, record 2
	// oil from partition "west", step to 1, record 1
	// rye from partition "east", step to 3, record 1
}

// An opaque spout needs no Reread, and its partitions come in any order.
func ExampleOpaquePartitioned() {
	printRecords(spouts.OpaquePartitioned("tills", Tills{"east": {{"tea"}}, "west": {{"oil"}}}))
	// Unordered output:
	// tea from partition "east", step to 1, record 1
	// oil from partition "west", step to 1, record 1
}

func ExampleLines() {
	printRecords(spouts.Lines("line", "greeting", strings.NewReader("hello\r\nworld")))
	// Output:
	// hello from greeting:1
	// world from greeting:2
}

// printRecords stands in for a topology: it prints each record's first field, and its place.
func printRecords(spout spouts.Spout) {
	ctx := context.Background()
	source, err := spout.Open(ctx, spouts.Span{Logger: slog.Default()})
	if err != nil {
		panic(err)
	}
	defer source.Close()
	out := &spouts.Emitter{Columns: spout.Info().Fields.Columns()}
	out.Flush = func(rows int, place func(int) string) error {
		for row := range rows {
			fmt.Println(out.Columns[0].Value(row), "from", place(row))
		}
		out.Columns[0].Reset()
		return nil
	}
	for err == nil {
		var piece spouts.Piece
		if piece, err = source.Next(ctx, 1000); err == nil {
			err = piece.Emit(ctx, out)
		}
	}
	if !errors.Is(err, io.EOF) {
		panic(err)
	}
}
