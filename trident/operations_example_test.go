package trident_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/trident"
)

func ExampleTopology_Join() {
	const word, letters = trident.Field[string]("word"), trident.Field[int]("letters")
	top := trident.NewTopology("join")
	words := top.NewDRPCStream("describe").Each(ops.Split(trident.Args, word))

	counts := words.GroupBy(word).Aggregate(ops.Count("count"))
	long := words.Project(word).
		Each(ops.Map(word, letters, func(w string) int { return len(w) })).
		Each(ops.Filter(letters, func(n int) bool { return n > 3 }))
	top.Join(counts.On(word), long.On(word).Outer())

	job, err := top.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Execute(context.Background(), "describe", "the horse the"))
	// Output: [["the",2,null],["horse",1,5]] <nil>
}
