package ops_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/decimal"
	"github.com/gotrident/go-trident/ops/distinct"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

type Sale struct {
	Shop, Item string
	Cents      int64
	At         time.Time
}

const shop, item trident.Field[string] = "shop", "item"

// newSales is a topology with one batch of three sales.
func newSales() (*trident.Topology, *trident.Stream) {
	top := trident.NewTopology("sales")
	return top, top.NewStream("sales", spouts.FixedRows([]Sale{
		{"oslo", "tea", 300, time.Unix(20, 0).UTC()},
		{"oslo", "bun", 150, time.Unix(10, 0).UTC()},
		{"rome", "tea", 200, time.Unix(30, 0).UTC()},
	}))
}

// run commits all of a topology's input, and prints the replies of its DRPC functions.
func run(top *trident.Topology, args string, functions ...string) {
	job, err := top.Build(trident.WithLogger(nil))
	if err == nil {
		err = job.Run(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	for _, function := range functions {
		fmt.Println(job.Execute(context.Background(), function, args))
	}
}

func ExampleReduce() {
	top, sales := newSales()
	balance := ops.Reduce("balance",
		func() int64 { return 1000 },
		func(balance int64, s Sale) (int64, error) { return balance - s.Cents, nil })
	state := sales.PersistAggregate(new(states.Memory).Opaque("balance"), balance)
	top.NewDRPCStream("balance").StateQuery(state, ops.SnapshotGet[int64]("balance"))
	run(top, "", "balance")
	// Output: [["",350]] <nil>
}

func ExampleAggregate() {
	top, sales := newSales()
	type Repeat struct{ Item string }
	repeats := ops.Aggregate(
		func() map[string]int { return map[string]int{} },
		func(seen map[string]int, s Sale, emit func(Repeat)) (map[string]int, error) {
			if seen[s.Item]++; seen[s.Item] == 2 {
				emit(Repeat{s.Item})
			}
			return seen, nil
		}, nil)
	sales.Aggregate(repeats).Each(ops.Peek(item, func(item string) { fmt.Println(item) }))
	run(top, "")
	// Output: tea
}

func ExampleChain() {
	top, sales := newSales()
	overview := ops.Chain(ops.Count("sales"), ops.Max[int64]("cents", "most"))
	type Overview struct {
		Sales int64
		Most  int64 `default:"0"`
	}
	sales.Aggregate(overview).Each(ops.PeekFunc(func(o Overview) { fmt.Println(o.Sales, o.Most) }))
	run(top, "")
	// Output: 3 300
}

func ExampleChainAs() {
	top, sales := newSales()
	memory := new(states.Memory)
	type Totals struct {
		Sales int64              `json:"sales"`
		Cents ops.Average[int64] `json:"cents"`
	}
	const totals trident.Field[Totals] = "totals"
	state := sales.GroupBy(shop).PersistAggregate(memory.Opaque("totals"),
		ops.ChainAs(totals, ops.Count("sales"), ops.Mean[int64]("cents", "cents")))
	top.NewDRPCStream("totals").StateQuery(state, ops.MapGet(trident.Args, totals))
	run(top, "oslo", "totals")
	// Output: [["oslo",{"sales":2,"cents":{"sum":450,"count":2}}]] <nil>
}

func ExampleLatest() {
	top, sales := newSales()
	const last trident.Field[Sale] = "last"
	state := sales.GroupBy(shop).PersistAggregate(new(states.Memory).Opaque("last"), ops.Latest("at", last))
	top.NewDRPCStream("last").StateQuery(state, ops.MapGet(trident.Args, last))
	run(top, "oslo", "last")
	// Output: [["oslo",{"Shop":"oslo","Item":"tea","Cents":300,"At":"1970-01-01T00:00:20Z"}]] <nil>
}

func Example_decimals() {
	const value trident.Field[string] = "value"
	top, memory := trident.NewTopology("billing"), new(states.Memory)
	charges := top.NewStream("charges", spouts.Fixed(value,
		[]string{`{"amount":0.10}`, `{"amount":"0.2"}`}, []string{`{"amount":9007199254740993}`}))
	type Charge struct{ Amount decimal.Decimal }
	state := charges.Each(ops.JSON[Charge](value)).
		PersistAggregate(memory.Opaque("total"), decimal.Sum("amount", "total"))
	top.NewDRPCStream("total").StateQuery(state, ops.SnapshotGet[decimal.Decimal]("total"))
	run(top, "", "total")
	// Output: [["","9007199254740993.30"]] <nil>
}

func Example_sketches() {
	top, sales := newSales()
	memory := new(states.Memory)
	const items trident.Field[distinct.Sketch] = "items"
	state := sales.PersistAggregate(memory.Opaque("items"), distinct.Count(items, item))
	top.NewDRPCStream("items").
		StateQuery(state, ops.SnapshotGet(items)).
		Each(ops.FilterNull(items)).
		Each(ops.Map(items, "items", distinct.Sketch.Estimate))
	run(top, "", "items")
	// Output: [["",2]] <nil>
}
