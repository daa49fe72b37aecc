// Worker is the job that the chaos tests break. It keeps each word's count in the state "counts", and the sum of its
// lengths in the state "letters". The DRPC function "both" gives a row of the two for each word.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const (
	sentence trident.Field[string] = "sentence"
	word     trident.Field[string] = "word"
	length   trident.Field[int64]  = "length"
	count    trident.Field[int64]  = "count"
	letters  trident.Field[int64]  = "letters"
)

var (
	broker  = flag.String("kafka", "", "the broker's address")
	topic   = flag.String("topic", "", "the topic to count")
	addrs   = flag.String("redis", "", "a server's address, or with commas those of a cluster's nodes or of the sentinels")
	master  = flag.String("master", "", "the name that the sentinels know the primary by")
	proxies = flag.String("proxies", "{}", "a JSON object of servers' addresses, and those to dial in their place")
	serve   = flag.String("drpc", "", "the address to serve DRPC on")
	pair    = flag.String("pair", "", "the kinds of spout and state, as SPOUT/STATE")
	batch   = flag.Int("batch", 1<<20, "the most records in a batch")
	cache   = flag.Bool("cache", true, "cache the states' values")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
}

func run() error {
	rdb, err := connect()
	if err != nil {
		return err
	}
	spoutKind, stateKind, _ := strings.Cut(*pair, "/")
	spout := kafkaspout.Opaque[string]
	if spoutKind == "transactional" {
		spout = kafkaspout.Transactional[string]
	}
	state := func(name string) states.Map {
		kinds := map[string]states.Kind{"opaque": states.Opaque, "transactional": states.Transactional, "non-transactional": states.NonTransactional}
		if *cache {
			return states.NewMap(redisstate.Store(rdb), kinds[stateKind], name)
		}
		return states.NewMap(redisstate.Store(rdb), kinds[stateKind], name, states.WithCache(0))
	}

	top := trident.NewTopology("chaos")
	words := top.NewStream("sentences", spout(kafkaspout.Config{Brokers: []string{*broker}, Topics: []string{*topic}}, sentence)).
		Each(ops.Split(sentence, word))
	counts := words.GroupBy(word).PersistAggregate(state("counts"), ops.Count(count))
	sums := words.Each(ops.Map(word, length, func(w string) int64 { return int64(len(w)) })).
		GroupBy(word).PersistAggregate(state("letters"), ops.Sum(length, letters))
	top.NewDRPCStream("both").
		Each(ops.Split(trident.Args, word)).
		StateQuery(counts, ops.MapGet(word, count)).
		StateQuery(sums, ops.MapGet(word, letters)).
		Project(word, count, letters)
	return top.Run(context.Background(), trident.WithDRPC(*serve), trident.WithBatchSize(*batch))
}

// connect leaves go-redis's retries on, as a user would. Sentinels and clusters name their servers themselves, so only
// a dialer can put a proxy in between.
func connect() (redis.UniversalClient, error) {
	var proxyOf map[string]string
	if err := json.Unmarshal([]byte(*proxies), &proxyOf); err != nil {
		return nil, fmt.Errorf("-proxies: %w", err)
	}
	return redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs: strings.Split(*addrs, ","), MasterName: *master,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if proxy, found := proxyOf[addr]; found {
				addr = proxy
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		},
	}), nil
}
