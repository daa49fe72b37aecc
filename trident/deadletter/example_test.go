package deadletter_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

type Order struct{ Cents int64 }

const (
	raw   trident.Field[string] = "raw"
	cents trident.Field[int64]  = "cents"
)

func Example() {
	ctx, store := context.Background(), new(states.Memory)
	orders := spouts.Fixed(raw, []string{`{"cents":100}`, `{'cents':20}`})
	letters, total := store.Opaque("letters"), store.Opaque("total")

	top := trident.NewTopology("orders")
	top.NewStream("orders", orders).
		Each(ops.JSON[Order](raw)).
		PersistAggregate(total, ops.Sum(cents, cents))
	deadletter.Keep(top.DeadLetters(0.01), letters)
	if err := top.Run(ctx, trident.WithLogger(nil)); err != nil {
		log.Fatal(err)
	}

	for letter, err := range deadletter.List(ctx, letters, 0) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d, from %s: %s\n", letter.Number, letter.Place, letter.Record)
	}

	fix := func(letter deadletter.Letter) (record []byte, feed bool) {
		return bytes.ReplaceAll(letter.Record, []byte(`'`), []byte(`"`)), !letter.Late
	}
	top = trident.NewTopology("orders")
	top.NewStream(deadletter.FeedBack("orders", orders, letters, 1, fix)).
		Each(ops.JSON[Order](raw)).
		PersistAggregate(total, ops.Sum(cents, cents))
	deadletter.Keep(top.DeadLetters(0.01), letters)

	reader, err := trident.NewReader[struct{}, int64](total)
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		if err := top.Run(ctx, trident.WithLogger(nil)); err != nil {
			log.Fatal(err)
		}
		fmt.Println(reader.Get(ctx, struct{}{}))
	}
	// Output:
	// 1, from batch 1, record 2: {'cents':20}
	// 120 true <nil>
	// 120 true <nil>
}
