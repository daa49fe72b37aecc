package states_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// NewMap puts a state in any store, such as one of your own.
func ExampleNewMap() {
	var store states.Store = new(states.Memory)
	counts := states.NewMap(store, states.Opaque, "counts")

	const word trident.Field[string] = "word"
	top := trident.NewTopology("words")
	top.NewStream("words", spouts.Fixed(word, []string{"cat", "cat"}, []string{"cat"})).
		GroupBy(word).
		PersistAggregate(counts, ops.Count("count"))
	ctx := context.Background()
	if err := top.Run(ctx, trident.WithLogger(nil)); err != nil {
		log.Fatal(err)
	}

	stored, err := store.Get(ctx, 0, []states.Key{{Space: "counts", Name: "cat"}})
	fmt.Printf("%s %v\n", stored, err)
	// Output: [[2,3,2]] <nil>
}
