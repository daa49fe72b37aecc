package ops_test

import (
	"context"
	"fmt"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

func ExampleJSON() {
	type Order struct {
		ID       int64  `json:"order_id"`
		City     string `path:"customer.address.city"`
		Quantity int    `default:"1"`
	}
	const value tuple.Field[string] = "value"

	decode := ops.JSON[Order](value) // In a topology: stream.Each(decode).
	fmt.Println(decode.Out)

	kernel := decode.New()
	for _, record := range []string{
		`{"order_id": "9007199254740993", "customer": {"address": {"city": "Oslo"}}}`,
		`{"order_id": 2, "quantity": 1.5}`,
	} {
		call := &ops.Call{Rows: 1, In: decode.In.Columns(), Out: decode.Out.Columns()}
		tuple.SetValues(call.In[0], []string{record})
		if err := kernel(context.Background(), call); err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(call.Out[0].Value(0), call.Out[1].Value(0), call.Out[2].Value(0))
	}
	// Output:
	// (order_id int64?, city string?, quantity int)
	// 9007199254740993 Oslo 1
	// bad record: field "quantity" (int), at byte 28 of "value": `1.5` is not a whole number
}
