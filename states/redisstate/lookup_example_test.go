package redisstate_test

import (
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

// This counts views by campaign, where another program keeps each ad's campaign at ads:<ad>.
func ExampleLookup() {
	const ad, campaign trident.Field[string] = "ad", "campaign"
	rdb := redis.NewClient(&redis.Options{Addr: "127.0.0.1:6379"})
	defer rdb.Close()

	top := trident.NewTopology("views")
	campaigns := top.NewStaticState(redisstate.Lookup[string, string](rdb, "ads"))
	top.NewStream("views", spouts.Fixed(ad, []string{"1", "2", "1"})).
		StateQuery(campaigns, ops.MapGet(ad, campaign)).
		Each(ops.FilterNull(campaign)).
		GroupBy(campaign).
		PersistAggregate(redisstate.Opaque(rdb, "views"), ops.Count("count"))
	if _, err := top.Build(); err != nil {
		log.Print(err)
	}
}
