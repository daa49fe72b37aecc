package trident_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// This keeps the stock of each item from two streams.
func ExampleTopology_Merge() {
	type Move struct {
		Item  string
		Units int64
	}
	const item, units = trident.Field[string]("item"), trident.Field[int64]("units")

	top := trident.NewTopology("stock")
	received := top.NewStream("received", spouts.FixedRows([]Move{{"nut", 10}}))
	sold := top.NewStream("sold", spouts.FixedRows([]Move{{"nut", 7}})).
		Each(ops.Map(units, units, func(n int64) int64 { return -n }))
	stock := top.Merge(received, sold).GroupBy(item).PersistAggregate(new(states.Memory).Opaque("stock"), ops.Sum(units, units))
	top.NewDRPCStream("stock").StateQuery(stock, ops.MapGet(trident.Args, units)).Project(units)

	ctx := context.Background()
	job, err := top.Build(trident.WithLogger(nil))
	if err == nil {
		err = job.Run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(drpc.Query[int64](ctx, job, "stock", "nut"))
	// Output: [3] <nil>
}

func ExampleTopology_DeadLetters() {
	const text, number = trident.Field[string]("text"), trident.Field[int]("number")
	parse := func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		return n, ops.Reject(err)
	}
	top := trident.NewTopology("numbers")
	top.NewStream("texts", spouts.Fixed(text, []string{"1", "two", "3"})).
		Each(ops.TryMap(text, number, parse)).
		PersistAggregate(new(states.Memory).Opaque("sum"), ops.Sum(number, number))
	top.DeadLetters(0.01).Each(ops.Peek(trident.DeadRecord, func(record *[]byte) { fmt.Printf("bad: %s\n", *record) }))

	if err := top.Run(context.Background(), trident.WithLogger(nil)); err != nil {
		log.Fatal(err)
	}
	// Output: bad: two
}

type sale struct{ Cents int64 }

// A till adds up one attempt at a batch. A real one would write the sum and the txid to its database in one step.
type till struct{ txid, cents int64 }

func (t *till) Execute(_ context.Context, s sale, _ func(struct{})) error {
	t.cents += s.Cents
	return nil
}

func (t *till) Finish(context.Context, func(struct{})) error {
	fmt.Printf("txid %d: %d cents\n", t.txid, t.cents)
	return nil
}

func ExampleTopology_NewBolt() {
	top := trident.NewTopology("takings")
	sales := top.NewStream("sales", spouts.FixedRows([]sale{{5}, {7}}, []sale{{30}}))
	newTill := func(task ops.Task) ops.BatchBolt[sale, struct{}] { return &till{txid: task.TxID} }
	top.NewBolt("till", 1, ops.Committer(newTill), sales.GlobalGrouping())

	if err := top.Run(context.Background(), trident.WithLogStore(new(states.Memory)), trident.WithLogger(nil)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// txid 1: 12 cents
	// txid 2: 30 cents
}

// The server's settings are checked with the topology. Nothing listens before Run.
func ExampleWithDRPC() {
	top := trident.NewTopology("echo")
	top.NewDRPCStream("echo")
	_, err := top.Build(trident.WithDRPC("127.0.0.1:3772", func(d *trident.DRPC) {
		d.HTTPAddr = "127.0.0.1:3774"
		d.MaxCalls = -1
	}))
	if mistake, ok := errors.AsType[*trident.Mistake](err); ok {
		fmt.Println(mistake.Err)
	}
	// Output: drpc: Server.MaxCalls is -1; make it positive, or zero for the default of 64
}

func ExampleJob_Status() {
	const word trident.Field[string] = "word"
	top := trident.NewTopology("words")
	top.NewStream("words", spouts.Fixed(word, []string{"a", "b"}, []string{"c"})).
		PersistAggregate(new(states.Memory).Opaque("total"), ops.Count("count"))

	ctx := context.Background()
	job, err := top.Build(trident.WithLogger(nil))
	if err == nil {
		err = job.Run(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	status := job.Status(ctx)
	fmt.Println(status.Totals.Records, "records, up to txid", status.Lanes[0].TxID)
	// Output: 3 records, up to txid 2
}
