// Job runs one of the benchmark's workloads, on the public API with default settings. KAFKA, REDIS and TOPIC in the
// environment name its servers and its input, and GROUP, if set, a group to join. If CPUPROFILE is set, it writes a profile
// of its first seconds there.
//
//	job WORKLOAD
package main

import (
	"context"
	"errors"
	"log"
	"maps"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/trident"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	broker, server, topic := os.Getenv("KAFKA"), os.Getenv("REDIS"), os.Getenv("TOPIC")
	name := strings.Join(os.Args[1:], " ")
	build := workloads()[name]
	if build == nil || broker == "" || server == "" || topic == "" {
		return errors.New("usage: KAFKA=HOST:PORT REDIS=HOST:PORT TOPIC=NAME job " + strings.Join(slices.Sorted(maps.Keys(workloads())), "|"))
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

	top := trident.NewTopology(name)
	kafka := kafkaspout.Config{Brokers: strings.Split(broker, ","), Topics: []string{topic}}
	build(top, top.NewStream("input", kafkaspout.Opaque(kafka, value)), rdb)
	if group := os.Getenv("GROUP"); group != "" {
		return top.Run(ctx, trident.WithGroup(kafkagroup.New(kafkagroup.Config{Brokers: kafka.Brokers, Name: group})))
	}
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
