package trident_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// This counts words in memory, and asks for the sum of some counts.
func Example() {
	const (
		line  trident.Field[string] = "line"
		word  trident.Field[string] = "word"
		count trident.Field[int64]  = "count"
	)
	top := trident.NewTopology("wordcount")
	counts := top.NewStream("lines", spouts.Fixed(line, []string{"the cat sat", "the dog ran"})).
		Each(ops.Split(line, word)).
		GroupBy(word).
		PersistAggregate(new(states.Memory).Opaque("counts"), ops.Count(count))
	top.NewDRPCStream("words").
		Each(ops.Split(trident.Args, word)).
		StateQuery(counts, ops.MapGet(word, count)).
		Each(ops.FilterNull(count)).
		Aggregate(ops.Sum(count, "sum"))

	ctx := context.Background()
	job, err := top.Build(trident.WithLogger(nil))
	if err != nil {
		log.Fatal(err)
	}
	if err := job.Run(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Execute(ctx, "words", "the cat bird"))
	// Output: [[3]] <nil>
}

func ExampleTopology_Build() {
	const line, word trident.Field[string] = "line", "word"
	top := trident.NewTopology("typo")
	top.NewStream("lines", spouts.Fixed(line)).Each(ops.Split("lines", word))

	_, err := top.Build()
	if mistake, ok := errors.AsType[*trident.Mistake](err); ok {
		fmt.Println(mistake.Err) // mistake.Site is the file and line.
	}
	// Output: Split reads the field "lines", but the stream has only (line string): use one of those, or add it with Each
}

func ExampleJob_Explain() {
	const word trident.Field[string] = "word"
	top := trident.NewTopology("words")
	top.NewStream("words", spouts.Fixed(word)).
		GroupBy(word).
		PersistAggregate(new(states.Memory).Opaque("counts"), ops.Count("count"))

	job, err := top.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(job.Explain())
	// Output:
	// topology words, batch log in memory
	// stage 1: parallel, partitioned as read
	//    1  stream words from fixed, transactional -> (word string)
	//    2  partial Count() by word -> (word string, count int64)
	//    3  shuffle by word
	// stage 2: parallel, partitioned by word
	//    4  final Count() by word -> (word string, count int64)
	// stage 3: ordered, partitioned by word
	//    5  state counts, opaque in memory: exactly once
}

// A key that the state lacks gives null, which the function takes as a default.
func ExampleStream_StateQuery() {
	const (
		user   trident.Field[string] = "user"
		visits trident.Field[int64]  = "visits"
	)
	type buyer struct {
		User   string
		Visits int64 `default:"0"`
	}
	top := trident.NewTopology("shop")
	seen := top.NewStream("visits", spouts.Fixed(user, []string{"ada", "ada"})).
		GroupBy(user).
		PersistAggregate(new(states.Memory).Opaque("visits"), ops.Count(visits))
	top.NewDRPCStream("greet").
		Each(ops.Split(trident.Args, user)).
		StateQuery(seen, ops.MapGet(user, visits)).
		Each(ops.Func(func(b buyer) (struct{ Greeting string }, error) {
			return struct{ Greeting string }{fmt.Sprintf("%s: %d visits", b.User, b.Visits)}, nil
		})).
		Project(trident.Field[string]("greeting"))

	ctx := context.Background()
	job, err := top.Build(trident.WithLogger(nil))
	if err != nil {
		log.Fatal(err)
	}
	if err := job.Run(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Execute(ctx, "greet", "ada bo"))
	// Output: [["ada: 2 visits"],["bo: 0 visits"]] <nil>
}

func ExampleNewReader() {
	type sale struct {
		Shop, Item string
		Cents      int64
	}
	const (
		shop, item trident.Field[string] = "shop", "item"
		cents      trident.Field[int64]  = "cents"
	)
	store := new(states.Memory)
	top := trident.NewTopology("sales")
	sales := top.NewStream("sales", spouts.FixedRows([]sale{{"north", "tea", 300}, {"south", "tea", 250}, {"north", "tea", 150}}))
	sales.GroupBy(shop, item).PersistAggregate(store.Opaque("takings"), ops.Sum(cents, cents))
	sales.PersistAggregate(store.Opaque("total"), ops.Sum(cents, cents))
	ctx := context.Background()
	if err := top.Run(ctx, trident.WithLogger(nil)); err != nil {
		log.Fatal(err)
	}

	type key struct{ Shop, Item string }
	takings, err := trident.NewReader[key, int64](store.Opaque("takings"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(takings.Get(ctx, key{"north", "tea"}))
	fmt.Println(takings.Get(ctx, key{"north", "jam"}))

	total, err := trident.NewReader[struct{}, int64](store.Opaque("total"))
	if err != nil {
		log.Fatal(err)
	}
	for entry, err := range total.Scan(ctx) {
		fmt.Println(entry.Value, err)
	}
	// Output:
	// 450 true <nil>
	// 0 false <nil>
	// 700 <nil>
}

func ExampleOperatorError() {
	const text trident.Field[string] = "text"
	parse := func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		return n, ops.Reject(err) // Trying again would not help.
	}
	top := trident.NewTopology("numbers")
	top.NewStream("numbers", spouts.Fixed(text, []string{"1", "two"})).
		Each(ops.TryMap(text, "n", parse)).
		PersistAggregate(new(states.Memory).Opaque("sum"), ops.Sum[int]("n", "sum"))

	err := top.Run(context.Background(), trident.WithLogger(nil))
	if failure, ok := errors.AsType[*trident.OperatorError](err); ok {
		fmt.Printf("%s at %s\n%v\n", failure.Operator, failure.Place, failure.Err)
	}
	// Output:
	// TryMap(text) at batch 1, record 2
	// bad record: strconv.Atoi: parsing "two": invalid syntax
}

func ExampleWithHooks() {
	const word trident.Field[string] = "word"
	top := trident.NewTopology("words")
	top.NewStream("words", spouts.Fixed(word, []string{"a", "b"}, []string{"c"})).
		PersistAggregate(new(states.Memory).Opaque("total"), ops.Count("count"))

	hooks := trident.Hooks{Committed: func(b trident.Batch) { fmt.Println("txid", b.TxID, "records", b.Records) }}
	if err := top.Run(context.Background(), trident.WithHooks(hooks), trident.WithLogger(nil)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// txid 1 records 2
	// txid 2 records 1
}
