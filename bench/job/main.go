// Job runs one of the benchmark's workloads, on the public API with default settings. KAFKA, REDIS and TOPIC in the
// environment name its servers and its input. If CPUPROFILE is set, it writes a profile of its first seconds there.
//
//	job words
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const (
	sentence trident.Field[string] = "sentence"
	word     trident.Field[string] = "word"
	count    trident.Field[int64]  = "count"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	broker, server, topic := os.Getenv("KAFKA"), os.Getenv("REDIS"), os.Getenv("TOPIC")
	if len(os.Args) != 2 || os.Args[1] != "words" || broker == "" || server == "" || topic == "" {
		return errors.New("usage: KAFKA=HOST:PORT REDIS=HOST:PORT TOPIC=NAME job words")
	}
	if path := os.Getenv("CPUPROFILE"); path != "" {
		if err := profile(path); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	rdb := redis.NewClient(&redis.Options{Addr: server})
	defer rdb.Close()

	top := trident.NewTopology("words")
	top.NewStream("sentences", kafkaspout.Opaque(kafkaspout.Config{Brokers: strings.Split(broker, ","), Topics: []string{topic}}, sentence)).
		Each(ops.Split(sentence, word)).
		GroupBy(word).
		PersistAggregate(redisstate.Opaque(rdb, "counts"), ops.Count(count))
	return top.Run(ctx)
}

// profile ends by itself, because the benchmark kills the job.
func profile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	time.AfterFunc(3*time.Second, func() {
		pprof.StopCPUProfile()
		file.Close()
	})
	return pprof.StartCPUProfile(file)
}
