package kafkastate_test

import (
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

func Example() {
	brokers := []string{"localhost:9092"}
	rdb := redis.NewClient(&redis.Options{})
	defer rdb.Close()

	const card trident.Field[string] = "card"
	type Total struct {
		Card  string `json:"card"`
		Count int64  `json:"count"`
	}
	out := kafkastate.New(kafkastate.Config{Brokers: brokers, Compression: kafka.Lz4})

	top := trident.NewTopology("swipes")
	top.NewStream("cards", kafkaspout.Opaque(kafkaspout.Config{Brokers: brokers, Topics: []string{"swipes"}}, card)).
		GroupBy(card).
		PersistAggregate(redisstate.Opaque(rdb, "swipes"), ops.Count("count")).
		NewValuesStream().
		Publish(kafkastate.JSON[Total](out, "totals", kafkastate.Key(card)))

	job, err := top.Build()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(strings.Split(job.Explain(), "\n")[0])
	// Output: topology swipes, batch log in kafka
}
