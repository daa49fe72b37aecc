// Worker is the job that the chaos tests break. It keeps each word's count in the state "counts", and the sum of its
// lengths in the state "letters". The DRPC function "both" gives a row of the two for each word.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/groups/kafkagroup"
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
	broker  = flag.String("kafka", "", "the brokers' addresses, with commas between")
	topic   = flag.String("topic", "", "the topic to count")
	addrs   = flag.String("redis", "", "a server's address, or with commas those of a cluster's nodes or of the sentinels")
	master  = flag.String("master", "", "the name that the sentinels know the primary by")
	proxies = flag.String("proxies", "{}", "a JSON object of servers' addresses, and those to dial in their place")
	serve   = flag.String("drpc", "", "the address to serve DRPC on")
	pair    = flag.String("pair", "", "the kinds of spout and state, as SPOUT/STATE")
	batch   = flag.Int("batch", 1<<20, "the most records in a batch")
	cache   = flag.Bool("cache", true, "cache the states' values")
	group   = flag.String("group", "", "the group to join")
	lanes   = flag.Int("lanes", 0, "the group's lanes for each state, if not the default")
	session = flag.Duration("session", 0, "the group's session timeout, if not the default")
	tell    = flag.String("tell", "", "a UDP address that gets a datagram for each commit: the DRPC address, a space and the lane")
)

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
}

func run() error {
	dial, err := dialer()
	if err != nil {
		return err
	}
	// go-redis's retries stay on, as a user would leave them.
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: strings.Split(*addrs, ","), MasterName: *master, Dialer: dial})
	input := kafkaspout.Config{Brokers: strings.Split(*broker, ","), Topics: []string{*topic}, Transport: &kafka.Transport{Dial: dial}}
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
	words := top.NewStream("sentences", spout(input, sentence)).
		Each(ops.Split(sentence, word))
	counts := words.GroupBy(word).PersistAggregate(state("counts"), ops.Count(count))
	sums := words.Each(ops.Map(word, length, func(w string) int64 { return int64(len(w)) })).
		GroupBy(word).PersistAggregate(state("letters"), ops.Sum(length, letters))
	top.NewDRPCStream("both").
		Each(ops.Split(trident.Args, word)).
		StateQuery(counts, ops.MapGet(word, count)).
		StateQuery(sums, ops.MapGet(word, letters)).
		Project(word, count, letters)

	options := []trident.Option{trident.WithDRPC(*serve), trident.WithBatchSize(*batch)}
	if *group != "" {
		options = append(options, trident.WithGroup(kafkagroup.New(kafkagroup.Config{
			Brokers: input.Brokers, Transport: input.Transport, Name: *group, Lanes: *lanes, SessionTimeout: *session,
		})))
	}
	if *tell != "" {
		listener, err := net.Dial("udp", *tell)
		if err != nil {
			return fmt.Errorf("-tell: %w", err)
		}
		options = append(options, trident.WithHooks(trident.Hooks{Committed: func(b trident.Batch) { fmt.Fprint(listener, *serve+" "+b.Lane) }}))
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return top.Run(ctx, options...)
}

// Sentinels, clusters and brokers name their servers themselves, so only a dialer can put a proxy in between.
func dialer() (func(ctx context.Context, network, addr string) (net.Conn, error), error) {
	var proxyOf map[string]string
	if err := json.Unmarshal([]byte(*proxies), &proxyOf); err != nil {
		return nil, fmt.Errorf("-proxies: %w", err)
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if proxy, found := proxyOf[addr]; found {
			addr = proxy
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}, nil
}
