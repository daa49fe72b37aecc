package ops_test

import (
	"context"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/trident"
)

const region trident.Field[string] = "region"

func ExampleStaticMap() {
	top, sales := newSales()
	regions := top.NewStaticState(ops.StaticMap("regions", map[string]string{"oslo": "north"}))
	located := sales.StateQuery(regions, ops.MapGet(shop, region))
	located.Each(ops.FilterNull(region)).Aggregate(ops.Count("n")).Each(ops.Peek("n", func(n int64) { fmt.Println(n) }))
	run(top, "")
	// Output: 2
}

func ExampleStaticFunc() {
	fetchRegions := func(_ context.Context, shops []string) (map[string]string, error) {
		fmt.Println("fetching", shops)
		return map[string]string{"oslo": "north"}, nil
	}
	top := trident.NewTopology("regions")
	regions := top.NewStaticState(ops.StaticFunc("regions", fetchRegions, ops.WithMaxAge(10*time.Second)))
	top.NewDRPCStream("regions").Each(ops.Split(trident.Args, shop)).StateQuery(regions, ops.MapGet(shop, region)).Project(region)
	run(top, "oslo rome oslo", "regions")
	// Output:
	// fetching [oslo rome]
	// [["north"],[null],["north"]] <nil>
}
