// Orders decodes JSON orders, prices them, keeps two totals for each customer and region, and reads one back with its
// types. It needs no server.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	raw      trident.Field[string] = "raw"
	customer trident.Field[string] = "customer"
	region   trident.Field[string] = "region"
	totals   trident.Field[Totals] = "totals"
)

// Order is what the job reads of an order. Money is in cents.
type Order struct {
	Customer  string `path:"customer.id"`
	Region    string `json:"region"`
	Quantity  int64  `json:"quantity" default:"1"`
	UnitCents int64  `json:"unit_cents"`
}

// Item is the three fields that decide a price.
type Item struct {
	Region    string
	Quantity  int64
	UnitCents int64
}

// Totals is the price of one order, and the sum of many.
type Totals struct {
	Net int64 `json:"net"`
	Tax int64 `json:"tax"`
}

// Account is the state's key.
type Account struct{ Customer, Region string }

func price(item Item) (Totals, error) {
	percent, known := map[string]int64{"eu": 20, "us": 8}[item.Region]
	if !known {
		return Totals{}, ops.Reject(fmt.Errorf("no tax rate for region %q", item.Region))
	}
	if item.Quantity < 1 || item.Quantity > 1e6 || item.UnitCents < 0 || item.UnitCents > 1e9 {
		return Totals{}, ops.Reject(fmt.Errorf("%d at %d cents is out of range", item.Quantity, item.UnitCents))
	}
	net := item.Quantity * item.UnitCents
	return Totals{Net: net, Tax: (net*percent + 50) / 100}, nil
}

func add(a, b Totals) (Totals, error) {
	if a.Net > math.MaxInt64-b.Net {
		return a, ops.ErrOverflow
	}
	return Totals{a.Net + b.Net, a.Tax + b.Tax}, nil
}

func main() {
	sample := spouts.Fixed(raw,
		[]string{
			`{"customer": {"id": "ada"}, "region": "eu", "quantity": 3, "unit_cents": 1250}`,
			`{"customer": {"id": "ada"}, "region": "us", "quantity": 2, "unit_cents": 999}`,
			`{"customer": {"id": "bo"}, "region": "eu", "quantity": "10", "unit_cents": 40, "note": "gift"}`,
		},
		[]string{`{"customer": {"id": "ada"}, "region": "eu", "unit_cents": 4999}`},
	)
	if err := run(context.Background(), os.Stdout, sample); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, orders spouts.Spout) error {
	state := new(states.Memory).Opaque("totals")

	top := trident.NewTopology("orders")
	top.NewStream("orders", orders).
		Each(ops.JSON[Order](raw)).
		Each(ops.Func(price)).
		GroupBy(customer, region).
		PersistAggregate(state, ops.CombineFunc(totals, func(t Totals) (Totals, error) { return t, nil }, add))
	if err := top.Run(ctx, trident.WithLogger(nil)); err != nil {
		return err
	}

	reader, err := trident.NewReader[Account, Totals](state)
	if err != nil {
		return err
	}
	sum, _, err := reader.Get(ctx, Account{"ada", "eu"})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "ada in eu: net %d cents, tax %d cents\n", sum.Net, sum.Tax)
	return err
}
