package redisstate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

// The second run finds its position in Redis, and counts nothing again.
func ExampleOpaque() {
	server, err := miniredis.Run() // It stands in for your Redis.
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	ctx, rdb := context.Background(), redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()

	const word trident.Field[string] = "word"
	top := trident.NewTopology("words")
	top.NewStream("words", spouts.Fixed(word, []string{"cat", "cat"}, []string{"cat"})).
		GroupBy(word).
		PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count("count"))
	for range 2 {
		err := top.Run(ctx, trident.WithLogger(nil))
		fmt.Println(rdb.Get(ctx, "counts:cat").Val(), err)
	}
	// Output:
	// [2,3,2] <nil>
	// [2,3,2] <nil>
}
