package ops_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/trident"
)

// Map and Filter take functions of one field.
func ExampleMap() {
	const word trident.Field[string] = "word"
	top := trident.NewTopology("shout")
	top.NewDRPCStream("shout").
		Each(ops.Split(trident.Args, word)).
		Each(ops.Filter(word, func(w string) bool { return len(w) > 3 })).
		Each(ops.Map(word, word, strings.ToUpper)).
		Project(word)
	job, err := top.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Execute(context.Background(), "shout", "the moon is high"))
	// Output: [["MOON"],["HIGH"]] <nil>
}

// The members of the structs name the fields that a Func reads and adds.
func ExampleFunc() {
	type Line struct{ Quantity, UnitCents int64 }
	type Priced struct{ Cents int64 }
	price := func(l Line) (Priced, error) {
		if l.Quantity < 1 {
			return Priced{}, ops.Reject(fmt.Errorf("the quantity is %d", l.Quantity))
		}
		return Priced{Cents: l.Quantity * l.UnitCents}, nil
	}
	top := trident.NewTopology("prices")
	top.NewDRPCStream("price").Each(ops.JSON[Line](trident.Args)).Each(ops.Func(price)).Project(trident.Field[int64]("cents"))
	job, err := top.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Execute(context.Background(), "price", `{"quantity": 3, "unit_cents": 250}`))
	// Output: [[750]] <nil>
}
