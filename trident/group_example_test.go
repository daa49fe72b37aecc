package trident_test

import (
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

// Every copy runs this program, and then calls job.Run. The plan has a topic that brings each word to one lane.
func ExampleWithGroup() {
	brokers, rdb := []string{"localhost:9092"}, redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	defer rdb.Close()

	const word trident.Field[string] = "word"
	top := trident.NewTopology("words")
	top.NewStream("words", kafkaspout.Opaque(kafkaspout.Config{Brokers: brokers, Topics: []string{"words"}}, word)).
		GroupBy(word).
		PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count("count"))

	group := kafkagroup.New(kafkagroup.Config{Brokers: brokers, Name: "words", Lanes: 4})
	job, err := top.Build(trident.WithGroup(group))
	if err != nil {
		fmt.Println(err)
		return
	}
	for line := range strings.Lines(job.Explain()) {
		if _, topic, found := strings.Cut(line, "  topic "); found {
			fmt.Print(topic)
		}
	}
	// Output: to-counts, 4 lanes -> (word string?, count int64)
}
